import pickle

import brian2 as b2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import snn_causal as sc
from snn_causal.build.margin import margin
from snn_causal.model.expressions import run
from snn_causal.model.reward import evaluate_reward
from snn_causal.model.units import as_quantity

PAIR = sc.presets.two_neuron()


@pytest.mark.parametrize("window", [0.05, "50 ms", "50ms", "50*ms", "0.05 s", "0.05", 50 * b2.ms])
def test_times_in_any_spelling(window):
    assert PAIR.set(window=window) == sc.presets.two_neuron(window=0.05)


@pytest.mark.parametrize("text", ["-65 mV", "1.5 nS/mV", "3 Mohm", "200 pF", "2 mV/ms**0.5", "5 kHz"])
def test_units_match_brian2(text):
    expected = eval(text.replace(" ", "*"), vars(b2))
    found = as_quantity("value", text)
    assert found.value == pytest.approx(float(expected))
    assert found.dims == tuple(expected.dim._dims)


def test_settings_reach_their_place_and_leave_the_original():
    deep = sc.presets.deep()
    changed = deep.set(
        {
            "hidden.weights[1]": 3,
            "tau": "0.5 s",
            "output.tau[0]": 2,
            "forward.weights[2,3]": 7,
            "reward.target[0]": 1,
        }
    )
    hidden, output = changed.layers
    assert hidden.values["w"].value[:3].tolist() == [25, 3, 25]
    assert output.values["tau"].value[:2].tolist() == [2, 0.5]
    assert changed.projections[0].weights.value[2, 3] == 7
    assert changed.reward.constants["target"][0] == 1
    assert deep == sc.presets.deep() != changed
    assert PAIR.set(dt="0.3 ms", window="30 ms").steps == 100


@pytest.mark.parametrize("name", sc.presets.__all__)
def test_presets_pickle_and_print_their_equations(name):
    network = getattr(sc.presets, name)()
    assert pickle.loads(pickle.dumps(network)) == network
    assert "dv/dt = -v/tau" in str(network)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"correlation": 1.2}, "correlation is 1.2; it must be from 0 to 1"),
        ({"correlation": float("nan")}, "correlation is nan"),
        ({"correlation": [[1, 2], [2, 1]]}, "positive semi-definite"),
        ({"correlation": [[1, 0.2], [0.3, 1]]}, "symmetric"),
        ({"correlation": np.eye(3)}, "2 × 2"),
        ({"window": 0.0205}, "window is 20.5 ms; make it a whole number of steps"),
        ({"window": "20 mV"}, "wrong unit"),
        ({"window": "20 moons"}, "unknown unit 'moons'"),
        ({"window": -1}, "above 0"),
        ({"window": 1e-12}, "whole number of steps"),
        ({"refractory": "2.5 ms"}, "refractory is 2.5 ms"),
        ({"weights": [1, 2, 3]}, r"weights has shape \(3,\)"),
        ({"weights": [1, float("inf")]}, "finite"),
        ({"weights": "12 ms"}, "plain number"),
        ({"weights": "12 9"}, "give a number"),
        ({"window": "5-10"}, "give a number"),
        ({"weights": None}, "give a number"),
        ({"weights[2]": 1}, "outside the shape"),
        ({"tau": 0}, "above 0"),
        ({"corelation": 0.1}, "did you mean 'correlation'"),
        ({"goal": "maximise"}, "did you mean 'maximize'"),
        ({"reward": lambda traces, spikes: 0}, "did you mean 'trace'"),
        ({"reward": 3}, "give a function or an expression"),
        ({"size": 10**9}, "from 1 to"),
    ],
)
def test_bad_settings_get_one_line(settings, message):
    with pytest.raises((ValueError, TypeError), match=message) as error:
        PAIR.set(settings)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"equations": "dv/dt = -v/tua : 1"}, "'tau' is unknown.*tua"),
        ({"equations": "dv/dt = -v/tau + I : 1"}, "uses 'I', which has no value"),
        ({"equations": "dv/dt = -v/tau"}, "has no unit"),
        ({"equations": "dv/dt = -v/tau : mV"}, "declare volt"),
        ({"equations": "dv/dt = -v*tau : 1"}, "cell: .*[Ii]nconsistent units.*v"),
        ({"equations": "dv/dt = -v/tau + 9**9**9*Hz : 1"}, "power above"),
        ({"equations": "dv/dt = -v/tau : 1\nspike_count : 1"}, "'spike_count' is used twice or reserved"),
        ({"threshold": "v > 1*mV"}, "cell: .*units"),
        ({"equations": "dv/dt = -v/tau + 1/0*Hz : 1"}, "divides by zero"),
        ({"equations": "dv/dt = -v/tau + randn()*I*Hz : 1\nI = rand() : 1"}, "cell: .*constant over dt"),
        (
            {"equations": "dv/dt = -v/tau : 1\nn : integer", "parameters": {"tau": 1, "n": 0.5}},
            "declared integer",
        ),
        ({"threshold": "v == 1"}, "no margin"),
        ({"reset": "u = 0"}, "variable 'u' is unknown"),
        ({"reset": "v = 3*ms"}, "cell: .*expected unit"),
        ({"equations": "dv/dt = -v**2/tau : 1", "method": "exact"}, "method 'exact' can't"),
        ({"parameters": {"tau": "0 ms"}}, "no finite number with these values of .*tau"),
    ],
)
def test_bad_neurons_get_one_line(changes, message):
    fields = {
        "equations": "dv/dt = -v/tau : 1",
        "threshold": "v > 1",
        "parameters": {"tau": "1 s"},
        "method": "euler",
    }
    with pytest.raises(ValueError, match=message) as error:
        sc.simulate(sc.Network([sc.Layer("cell", 1, sc.Neuron(**fields | changes))], "0"), 0.1)
    assert "\n" not in str(error.value)


def test_random_projections_have_their_density_and_no_autapses():
    synapses = sc.Projection("a", "a", 1.0, probability=0.1, spread=0.2).synapses(500, 500)
    assert len(synapses.weight) == pytest.approx(0.1 * 500 * 499, abs=4 * np.sqrt(22500))
    assert (synapses.source != synapses.target).all()
    assert synapses.weight.std() == pytest.approx(0.2, rel=0.02)


conditions = st.recursive(
    st.builds(
        "{} {} {}".format,
        st.sampled_from("ab"),
        st.sampled_from([">", ">=", "<", "<="]),
        st.sampled_from("bc1"),
    ),
    lambda inner: (
        st.builds("({}) {} ({})".format, inner, st.sampled_from(["and", "or"]), inner)
        | st.builds("not ({})".format, inner)
    ),
    max_leaves=5,
)


@given(conditions)
def test_a_margin_is_positive_exactly_when_its_condition_holds(condition):
    grid = dict(zip("abc", np.indices((3, 3, 3), float), strict=True))
    values = run([("holds", condition), ("margin", margin(condition))], {**grid, "inf": np.inf})
    assert ((values["margin"] > 0) == values["holds"]).all()


def test_conditions_add_up_as_numbers():
    silent = evaluate_reward(
        sc.Expression("(not spikes[0]) + (not spikes[1])"), {"spikes": np.zeros((1, 1, 2))}
    )
    assert silent.item() == 2


def test_selected_neurons_are_reckoned_in_float64():
    summaries = {"trace": np.float32([[[0, 0.1]]]), "spikes": np.int16([[[30_000, 1]]])}
    found = evaluate_reward(sc.Expression("trace[1]*trace[-1] + spikes[0]*sum(spikes[:1])"), summaries)
    assert found.item() == float(np.float32(0.1)) ** 2 + 9e8


def test_a_subscript_leaves_the_stimulus_a_whole_number():
    found = evaluate_reward(sc.Expression("stimulus[0] % stimulus[0]"), {"stimulus": np.zeros((1, 1), int)})
    assert found.item() == 0


def test_expressions_mean_what_numpy_means():
    random = np.random.default_rng(0)
    trace, labels, table = (
        random.normal(size=(2, 3, 3)),
        random.integers(0, 2, (2, 3)),
        random.normal(size=(2, 3)),
    )
    text = "sum((trace - table[stimulus])**2) - (trace[0] > 0)"
    text += " + trace[1:] @ U + mean(trace*stimulus) + U[stimulus]"
    found = evaluate_reward(sc.Expression(text, table=table, U=[2, 3]), {"trace": trace, "stimulus": labels})
    expected = ((trace - table[labels]) ** 2).sum(2) - (trace[..., 0] > 0) + trace[..., 1:] @ [2, 3]
    np.testing.assert_allclose(found, expected + trace.mean(2) * labels + 2 + labels)
