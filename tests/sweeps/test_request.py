"""Bad input is refused before any work starts."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import snn_causal as sc
from snn_causal.sweeps.axes import make_axis

HUGE = {"from": 1, "to": 2, "count": 1000}
PAIR = {"tau": [1, 2], "sigma": [1, 1]}
REFUSED = [
    ({"grid": {"corelation": [0]}}, "axis 'corelation' is unknown; did you mean 'correlation'"),
    ({"grid": {"bandwith": [0.1]}}, "did you mean 'bandwidth'"),
    ({"grid": {"correlation": [0, 0.5, 1.5]}}, "at correlation = 1.5: .* from 0 to 1"),
    ({"grid": {"correlation": 0.5}}, "give a list"),
    ({"grid": {"correlation": []}}, "has 0 values"),
    ({"grid": {"correlation": [0, np.nan]}}, "finite"),
    ({"grid": {"window": ["20 ms", 0.02]}}, "comes 2 times"),
    ({"grid": {"window": ["20 ms", "2 mV"]}}, "wrong unit"),
    (
        {"grid": {"window": [0.02, 0.025], "dt": [0.001, 0.002]}, "settings": {"refractory": 0}},
        "window = 0.025, dt = 0.002",
    ),
    ({"grid": {"weights[2]": [1]}}, "outside the shape"),
    ({"grid": {"duration": [1, 0.001]}}, "one window"),
    ({"grid": {"kernel": ["uniform", "box"]}}, "kernel 'box' is unknown"),
    ({"grid": {"bandwidth": [0.1, -1]}}, "positive"),
    ({"grid": {"reward": ["trace[0]", "trace[2]"]}}, "does not fit"),
    ({"grid": {"seed": [1, 2]}}, "belong to the whole sweep"),
    ({"grid": {"tau": [1]}, "settings": {"tau": 1}}, "both an axis and a fixed setting"),
    ({"grid": {"tau": {"from": 1, "to": 2}}}, "either count or step"),
    ({"grid": {"tau": {"from": 1, "to": 2, "cont": 3}}}, "did you mean 'count'"),
    ({"grid": {"tau": {"from": 1, "to": 2, "step": 0.3}}}, "whole steps"),
    ({"grid": {"tau": {"from": 0, "to": 2, "count": 3, "scale": "log"}}}, "above 0"),
    ({"grid": {"tau": {"from": 1, "to": 2, "count": 1e12}}}, "count is"),
    ({"grid": dict.fromkeys(["tau", "weights", "sigma"], HUGE)}, "split the sweep"),
    ({"grid": PAIR, "together": ["tau", "sigmaa"]}, "did you mean 'sigma'"),
    ({"grid": PAIR, "together": "tau"}, "give a list of two or more axes"),
    ({"grid": PAIR, "together": [["tau", "sigma"], ["sigma", "tau"]]}, "names sigma twice"),
    ({"grid": PAIR, "together": ["sigma", "tau"]}, "first name an axis whose values differ"),
    ({"grid": {**PAIR, "sigma": [1]}, "together": ["tau", "sigma"]}, "equally many"),
    ({"grid": {"tau": [1, 2], "order": [0, 1]}, "together": ["tau", "order"]}, "cross them"),
    ({"grid": {"order": [0, 1]}, "together": ["order", "method"]}, "name method first"),
    ({"grid": {"tau": [1, 2], "sigm": [1, 2]}, "together": ["tau", "sigm"]}, "axis 'sigm' is unknown"),
    ({"grid": {"model": {"a": "two_neuron", "b": "deep"}, "weights": [9]}}, "at model = b, .* ambiguous"),
    ({"grid": [1, 2]}, "give a dictionary"),
    ({"estimate": {"kernal": "uniform"}}, "did you mean 'kernel'"),
    ({"estimate": {"method": "rstdp"}}, "needs spiking input"),
    ({"grid": {"horizon": [0.04], "window": [0.02, 0.025]}}, "at window = 0.025: horizon .* whole windows"),
    ({"grid": {"horizon": [[0.02, 0.04], 0.1]}}, "one time for each"),
    ({"grid": {"outcome": ["reward", "spikes"]}}, "differ in shape"),
    ({"estimate": {"outcome": "spike"}}, "did you mean 'spikes'"),
    ({"estimate": {"by_time": True}}, "has no episode"),
    ({"estimate": {"by_stimulus": "no"}}, "True or False"),
    ({"grid": {"by_time": [True, False]}}, "holds for the whole sweep"),
    ({"grid": {"model": ["two_neuron", "delayed_choice"]}}, "set by_stimulus to false"),
    ({"model": "delayed_choice", "grid": {"episode.delay": [0.2, 0.21]}}, "whole number of windows"),
    (
        {"model": "wide", "grid": {"tau": HUGE, "sigma": [1, 2, 3]}, "estimate": {"outcome": "spikes"}},
        "results would take",
    ),
    ({"settings": {"order": 0}}, "under estimate"),
    ({"replicates": 10**9, "pool": False}, "the results would take"),
    ({"neurons": [5]}, "neurons is"),
    ({"engine": "fast"}, "engine 'fast' is unknown"),
    ({"client": "tcp://127.0.0.1:8786"}, "give a dask.distributed.Client"),
    ({"learn": {"rule": "hebb"}}, "rule 'hebb' is unknown"),
    ({"learn": {"rat": 1}}, "did you mean 'rate'"),
    ({"learn": {}, "grid": {"rate": [1, -1]}}, "rate is -1"),
    ({"learn": {}, "grid": {"beta_rat": [0.1]}}, "did you mean 'beta_rate'"),
    ({"learn": {}, "estimate": {"order": 0}}, "can't use"),
]


@pytest.mark.parametrize(("arguments", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_refused(arguments, message, computed, tmp_path):
    with pytest.raises((ValueError, TypeError), match=message):
        sc.sweep(**arguments, out=tmp_path / "out")
    assert not computed
    assert not list(tmp_path.iterdir())


def test_ranges_give_the_values_that_a_list_would_spell():
    assert make_axis("c", {"from": -0.3, "to": 0.3, "step": 0.1}).values == (
        -0.3,
        -0.2,
        -0.1,
        0,
        0.1,
        0.2,
        0.3,
    )
    assert make_axis("size", {"from": 10, "to": 1000, "count": 3, "scale": "log"}).values == (10, 100, 1000)
    windows = make_axis("window", {"from": "10 ms", "to": "30 ms", "count": 3})
    assert windows.keys == make_axis("window", [0.01, "20 ms", "0.03 s"]).keys
    assert windows.coordinates["window"][2] == {"units": "s"}


@given(st.integers(-50, 50), st.integers(1, 50), st.integers(2, 30))
def test_a_finer_range_keeps_the_keys_of_a_coarser_one(start, span, count):
    ends = {"from": start / 10, "to": (start + span) / 10}
    coarse, fine = (make_axis("x", {**ends, "count": n}) for n in (count, 2 * count - 1))
    assert fine.keys[::2] == coarse.keys
