"""Compiled expressions against NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import snn_causal as sc
from snn_causal.engine.arithmetic import _native
from snn_causal.learning.formulas import compiled_reward
from snn_causal.model.reward import evaluate_reward
from snn_causal.support.native import Call

RANDOM = np.random.default_rng(0)
CONSTANTS = {"U": [2, -3, 0.5], "table": RANDOM.normal(size=(2, 3)), "half": 0.5}
SUMMARIES = {
    "trace": RANDOM.normal(size=(5, 7, 3)).astype(np.float32),
    "spikes": RANDOM.integers(0, 3, (5, 7, 3), np.int16),
    "stimulus": RANDOM.integers(0, 2, (5, 7)),
}


def compiled(text):
    return compiled_reward(sc.Expression(text, **CONSTANTS), 2, ("trace", 3), ("spikes", 3), ("stimulus", 1))


def agree(text):
    found = compiled(text).array({name: np.atleast_3d(a) for name, a in SUMMARIES.items()}, 5, Call.run)
    expected = evaluate_reward(sc.Expression(text, **CONSTANTS), SUMMARIES)
    np.testing.assert_allclose(found[..., 0], expected, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize(
    "text",
    [
        "sum((trace - table[stimulus])**2) + U[stimulus]*trace[-1] + trace[::-2] @ U[1:]",
        "(trace - mean(trace))[1]/max(spikes + 1) - sum(U)**3",
        "min(trace[0], spikes[1], half) + mean(trace[0], spikes[1]) + (not spikes[1]) + (not trace[0] > 0)",
        "max(sqrt(trace))",
        "(spikes[0] - 1) // 0.1 + (spikes[1] + 3) % 0.1 + trace[0] % -half + 1 // spikes[2]",
        "clip(trace[0], log(trace[1]), 50) + log(exp(-1000*trace[2]))",
        "sign(log(trace[0])) + clip(trace[0], -half, half)",
        "trace[0] % 0.3 + trace[0] // half + abs(trace[0])**1.5 + exp(trace[0]) + tanh(trace[0] == 1 or 0)",
    ],
)
def test_each_construct_means_what_it_does_in_numpy(text):
    agree(text)


terms = st.recursive(
    st.sampled_from(["trace", "spikes", "U", "stimulus", "trace[1]", "1.5"]),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from(["+", "-", "*", ">", "and"]), inner)
        | st.builds("{}(trace + {})".format, st.sampled_from(["sum", "min", "sin", "-"]), inner)
    ),
    max_leaves=5,
)


@settings(max_examples=12)
@given(terms)
def test_random_expressions(term):
    agree(f"mean(spikes + {term})")


def test_other_numbers_compile_nothing():
    agree("trace[0]**2 - 4*half")
    forms = _native.cache_info().currsize
    agree("trace[2]**3 - 1")
    assert _native.cache_info().currsize == forms


@pytest.mark.parametrize(
    "text",
    [
        "U[spikes[0]]",
        "sum(trace*table)",
        "trace[stimulus]",
        "U[:1][stimulus]",
        "trace[3]",
        "trace",
        "sum(trace[2:1])",
    ],
)
def test_what_could_reach_outside_an_array_is_left_to_numpy(text):
    assert compiled(text) is None
