"""What users do with an imported network, and what is refused."""

import numpy as np
import pytest

import snn_causal as sc
from snn_causal.support import brian

b2 = brian.brian2()
ms = b2.ms
NAMES = {"tau": 10 * ms, "sigma": 0.4, "mu": 0.8}
QUIET = {"progress": False}


@pytest.fixture(autouse=True)
def without_a_compiler(monkeypatch):
    monkeypatch.setitem(b2.prefs, "codegen.target", "numpy")


def noisy(size=3, **options):
    model = "dv/dt = (mu + g*(3 - v) - v)/tau + sigma*xi/sqrt(tau) : 1\ndg/dt = -g/(5*ms) : 1"
    options = {"threshold": "v > 1", "reset": "v = 0", "method": "euler", "name": "cells"} | options
    return b2.NeuronGroup(size, model, dt=1 * ms, **options)


def plastic_network():
    group, source = noisy(), b2.PoissonGroup(5, "20*Hz + ramp(t)", dt=1 * ms, name="source")
    model = "w : 1\ndx/dt = (1 - x)/(50*ms) : 1 (event-driven)"
    loop = b2.Synapses(group, group, model, on_pre="g += w*x; x *= 0.5", on_post="x += 0.1", dt=1 * ms)
    feed = b2.Synapses(source, group, "w : 1", on_pre="g += w", dt=1 * ms, name="feed")
    loop.connect("i != j")
    feed.connect()
    loop.w, loop.delay, feed.w = 0.1, "(i + j)*ms", 0.05
    return b2.Network(group, source, loop, feed)


def imported(reward="2*clip(spikes[0], 0, 1)", **options):
    names = NAMES | {"ramp": b2.TimedArray([0, 5] * b2.Hz, dt=100 * ms)}
    return sc.from_brian2(plastic_network(), reward, namespace=names, **options)


@pytest.mark.slow
def test_a_planted_effect_is_recovered_through_plastic_feedback():
    network = imported("2*clip(spikes[0], 0, 1) - 3*clip(spikes[1], 0, 1)").set(correlation=0.8)
    found = sc.estimate(sc.simulate(network, 400, 4, **QUIET))
    truth = sc.true_effect(network, 200, 4, **QUIET)
    errors = (found.effect - truth.at_threshold) / np.hypot(found.se, truth.at_threshold_se)
    assert (abs(errors) < 3.5).all()
    assert found.se.max() < 0.3
    assert truth.at_threshold[0] > 1
    assert truth.at_threshold[1] < -2


def test_the_original_is_left_as_it_was():
    network = b2.Network(noisy())
    network["cells"].v = 0.3
    sc.simulate(sc.from_brian2(network, namespace=NAMES).set(mu=2), 0.1, **QUIET)
    assert network.t == 0 * ms
    assert [each.name for each in network.objects] == ["cells"]
    np.testing.assert_array_equal(network["cells"].v[:], 0.3)


def test_correlation_is_that_of_the_groups_noise():
    network = sc.from_brian2(b2.Network(noisy(threshold="v > 100")), namespace=NAMES).set(correlation=0.6)
    v = sc.simulate(network, 100, traces=True, **QUIET).v.values[0]
    assert np.corrcoef(v.T)[0, 1] == pytest.approx(0.6, abs=4 * 0.64 * np.sqrt(0.01 / 100))


def test_a_sweep_varies_a_constant(tmp_path):
    results = sc.sweep(imported(), {"mu": [0.5, 0.9]}, duration=20, out=tmp_path / "grid", **QUIET)
    assert results.sizes["mu"] == 2
    assert (results.rate.sel(mu=0.9) > 2 * results.rate.sel(mu=0.5)).all()


@pytest.mark.slow
@pytest.mark.parametrize("learning", [None, sc.Learning({"feed": (-0.2, 0.2)})])
def test_learning_raises_the_weights_onto_the_rewarded_neuron(learning):
    network = imported("spikes[0] - spikes[1]", learning=learning)
    learned = sc.learned_network(network, sc.learn(network, duration=100, **QUIET))
    rates = [
        sc.simulate(each, 20, **QUIET).spikes.sum(["replicate", "window"]) for each in (network, learned)
    ]
    assert rates[1][0] - rates[1][1] > rates[0][0] - rates[0][1] + 100


def test_a_saved_network_opens_whole(tmp_path):
    network = imported()
    sc.save_network(network, tmp_path / "net.npz")
    opened = sc.load_network(tmp_path / "net.npz")
    assert opened == network
    assert sc.simulate(opened, 1, **QUIET).equals(sc.simulate(network, 1, **QUIET))
    with pytest.raises(FileExistsError):
        sc.save_network(network, tmp_path / "net.npz")


@pytest.mark.parametrize("kept", [0, 10, 500, -20])
def test_a_cut_file_is_named_as_damaged(tmp_path, kept):
    path = tmp_path / "net.npz"
    sc.save_network(sc.presets.deep(), path)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ValueError, match="damaged"):
        sc.load_network(path)


def test_a_pickle_in_a_file_is_not_opened(tmp_path):
    np.savez(tmp_path / "net.npz", fields=np.array([{}], object))
    with pytest.raises(ValueError, match="pickle"):
        sc.load_network(tmp_path / "net.npz")


def test_what_the_engine_cannot_run_is_refused_by_name():
    operation = b2.NetworkOperation(lambda: None, name="stopper")
    with pytest.raises(ValueError, match=r"stopper.*NetworkOperation.*attach"):
        sc.from_brian2(b2.Network(noisy(), operation), namespace=NAMES)
    own = b2.check_units(x=1, result=1)(lambda x: x)
    with pytest.raises(ValueError, match=r"cells.*own\(\).*attach"):
        sc.from_brian2(b2.Network(noisy(reset="v = own(0)")), namespace=NAMES | {"own": own})
    with pytest.raises(ValueError, match=r"'mu'.*namespace="):
        sc.from_brian2(b2.Network(noisy()), namespace={"tau": ms, "sigma": 1})


def test_a_neuron_with_no_hard_threshold_gets_an_average_and_a_reason():
    model = "dv/dt = (v**2 - 0.1)/(2*ms) + 0.5*xi/sqrt(2*ms) : 1"
    group = b2.NeuronGroup(2, model, threshold="v > 10", reset="v = -1", method="euler", dt=0.1 * ms)
    network = sc.from_brian2(b2.Network(group), "3*clip(spikes[0], 0, 1)", "5 ms")
    assert sc.estimate(sc.simulate(network, 20, **QUIET)).effect.isnull().all()
    np.testing.assert_allclose(sc.true_effect(network, 5, **QUIET).average, [3, 0], atol=1e-6)


def test_attach_takes_a_network_with_run_at():
    group = noisy()
    group.run_at("g += 0.1", [7, 51] * ms)
    recorder = sc.attach(group, window=20 * ms)
    b2.Network(group, recorder).run(200 * ms, namespace=NAMES)
    assert recorder.trials(reward=np.zeros(10)).sizes["window"] == 10


def linked(reset="v = 0", index=None):
    source = noisy(name="source")
    group = b2.NeuronGroup(3, "v : 1\ny : 1 (linked)\nwhich : integer", threshold="v > y", reset=reset, dt=ms)
    group.y = b2.linked_var(source, "g", index=index)
    return group, source


def joined(source, target, model="", **options):
    synapses = b2.Synapses(source, target, model, dt=ms, **options)
    synapses.connect()
    return synapses


def written_by_a_synapse():
    group, source = linked()
    return group, source, joined(source, group, on_pre="y += 1")


def linked_in_synapses():
    group, level = noisy(), b2.NeuronGroup(1, "x : 1", dt=ms)
    synapses = joined(group, group, "y : 1 (linked)", on_pre="g += y")
    synapses.y = b2.linked_var(level, "x")
    return group, level, synapses


def post_before_pre():
    group = noisy()
    synapses = joined(group, group, "w : 1", on_pre="g += w", on_post="w += 1")
    synapses.post.order = -2
    return group, synapses


def partly_summed():
    group = b2.NeuronGroup(4, "v : 1\ntotal : 1", threshold="v > total", reset="v = 0", dt=ms)
    group.total = 1
    return group, joined(group, group[:2], "total_post = v_pre : 1 (summed)")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: linked("y += 1"), "writes to y"),
        (lambda: linked("which = 1", "which"), "writes to which"),
        (written_by_a_synapse, "writes to y"),
        (linked_in_synapses, "linked variable y"),
        (post_before_pre, "out of the usual order"),
        (partly_summed, "part of total"),
    ],
)
def test_what_would_run_differently_is_refused(make, cause):
    with pytest.raises(ValueError, match=cause):
        sc.from_brian2(b2.Network(*make()), namespace=NAMES)


def test_a_constant_in_a_compound_unit_is_saved(tmp_path):
    group = noisy(reset="v = calcium/mmolar")
    network = sc.from_brian2(b2.Network(group), namespace=NAMES | {"calcium": 0.1 * b2.mmolar})
    sc.save_network(network, tmp_path / "net.npz")
    assert sc.load_network(tmp_path / "net.npz") == network
