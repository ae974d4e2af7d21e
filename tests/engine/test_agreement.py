"""The fused engine against Brian2's own runtime."""

import numpy as np
import pytest
from scipy import sparse

import snn_causal as sc
from tests.marks import cases


def conductance():
    """Units, exponential Euler, a stimulus with rest, Poisson input, and delays for each synapse."""
    neuron = sc.Neuron(
        """
        dv/dt = (leak + ge*(Ee - v)/gl + drive)/tau : volt (unless refractory)
        leak = El - v : volt
        dge/dt = -ge/(5*ms) : siemens
        drive : volt
        """,
        threshold="v >= -50*mV",
        reset="v = El + rand()*mV",
        refractory="2 ms",
        parameters={"El": "-60 mV", "Ee": "0 mV", "gl": "10 nS", "tau": "10 ms", "v": "-55 mV"},
        method="exponential_euler",
    )
    delays = np.random.default_rng(0).integers(0, 6, (5, 7)) * 0.0005
    return sc.Network(
        [sc.Layer("cells", 5, neuron)],
        "sum(spikes) + stimulus + shared_spikes",
        [sc.Projection("input", "cells", "1 nS", "delta", "ge", delays, spread="0.3 nS")],
        [sc.Poisson("input", 7, 60, shared=0.3)],
        sc.Stimulus({"cells.drive": ["2 mV", "9 mV"], "input.rate": [90, 30]}, rest=True),
        dt="0.5 ms",
    )


def exact_and_mixed():
    """Exact integration, a correlation matrix, per-neuron values and a sparse recurrent projection."""
    neuron = sc.Neuron(
        "dv/dt = (g + level0 - v)/(20*ms) : 1 (unless refractory)\ndg/dt = -g/(5*ms) : 1",
        "v > 1 and g > -5",
        "v -= 1",
        [0.001, 0.002, 0.003],
        {"level0": [1.3, 0.9, 1.1]},
    )
    matrix = [[1, 0.8, -0.3], [0.8, 1, 0], [-0.3, 0, 1]]
    return sc.Network(
        [sc.Layer("noisy", 3, parameters={"w": 25}, correlation=matrix), sc.Layer("quiet", 3, neuron)],
        lambda trace: trace[:, 3:].sum(axis=1),
        [
            sc.Projection("noisy", "quiet", 1.5, "delta", "g"),
            sc.Projection("quiet", "quiet", sparse.csr_array(np.eye(3, k=1) * 0.2), "delta", delay=0.001),
        ],
    )


def dense_and_plastic():
    """Sizes that cut the vectors anywhere. One projection's synapses share a variable of their source."""
    pairing = sc.Plasticity(
        source="dpairing/dt = -pairing/(20*ms) : 1",
        synapse="uses : 1",
        on_pre="uses += 1; weight = weight*(1 - 0.01*uses**2/(1 + uses**2))",
        on_post="weight += 0.01*pairing_pre",
        source_reset="pairing += 1",
    )
    tiring = sc.Plasticity(source="spent : 1", on_pre="spent_pre += 1", on_post="weight += 1e-4*spent_pre")
    sizes = {"first": 7, "second": 19, "third": 6}
    return sc.Network(
        [sc.Layer(name, size, parameters={"w": 25}) for name, size in sizes.items()],
        "sum(trace)",
        [
            sc.Projection("first", "second", 0.05, "delta", spread=0.03, plasticity=pairing),
            sc.Projection("first", "third", 0.05, "delta", spread=0.03, delay=0.002),
            sc.Projection("second", "third", 0.02, "delta", spread=0.01, plasticity=tiring),
        ],
    )


def functions_of_time():
    equations = """
    dv/dt = (1.5 + sin(2*pi*10*Hz*t) + tanh(v) - exprel(v/5) + sign(v - 0.3)*0.1 + jitter - v**3)/(9*ms) : 1
    jitter = randn()*sqrt(1.0 + i/N) : 1 (constant over dt)
    """
    return sc.Network(
        [sc.Layer("cells", 3, sc.Neuron(equations, "v > 1", "v = 0", method="rk2"))], "trace[0]"
    )


def brian2_forms():
    """An Equations object, shared noise, a temporary in the reset, and two forms of refractoriness."""
    import brian2 as b2

    equations = b2.Equations(
        """dv/dt = (12*mV + 20*mV*z - v)/(10*ms) : volt
        z = randn() : 1 (shared, constant over dt)
        pause : second (constant)"""
    )
    timed = sc.Neuron(
        equations, "v >= 10*mV", "over = v - 10*mV; v = over", "pause", {"pause": "4 ms"}, method="linear"
    )
    held = sc.Neuron(equations, "v > 10*mV", None, "v > 8*mV")
    return sc.Network([sc.Layer("timed", 2, timed), sc.Layer("held", 2, held)], lambda s: s[:, 0])


def test_shared_noise_is_shared_and_any_variable_can_be_traced():
    trials = sc.simulate(brian2_forms(), 1, traces=["z"]).isel(replicate=0)
    assert (trials.spike[:, 0] == trials.spike[:, 1]).all()
    assert (trials.z[:, 0] == trials.z[:, 1]).all()
    assert abs(np.corrcoef(trials.z[:, 0], trials.z[:, 2])[0, 1]) < 4 / np.sqrt(1000)
    assert trials.threshold[0] == pytest.approx(0.01)


NETWORKS = {
    **{name: getattr(sc.presets, name) for name in sc.presets.__all__ if "banana" not in name},
    **{
        make.__name__: make
        for make in (conductance, exact_and_mixed, dense_and_plastic, functions_of_time, brian2_forms)
    },
}


@pytest.mark.parametrize("name", cases("two_neuron", "poisson", "conductance", slow=NETWORKS))
def test_spike_for_spike_in_float64(name):
    network = NETWORKS[name]()
    duration = 1.0 if name in ("xor", "delayed_choice") else 0.4
    fused, brian2 = (
        sc.simulate(network, duration, 2, 5, engine, traces=True, precision="float64")
        for engine in ("fused", "brian2")
    )
    assert fused.spike.sum() > 5
    assert (fused.spike == brian2.spike).all()
    for variable in {"drive", "trace", "reward", "v", "u", "eligibility", "common_noise"} & set(fused):
        np.testing.assert_allclose(fused[variable], brian2[variable], rtol=1e-8, atol=1e-10)
    assert ((fused.drive > fused.threshold) == (fused.spikes > 0)).all()


@pytest.mark.slow
def test_replays_agree_through_delays_and_cycles():
    pair = sc.Projection("pair", "pair", [[0, 0.3], [0.5, 0]], "delta", delay=0.004)
    network = sc.Network([sc.Layer("pair", 2, parameters={"w": 25})], "trace[1]", [pair], window=0.01)
    fused, brian2 = (
        sc.true_effect(network, 0.3, 2, 1, engine, neurons=[0], band=0.3, precision="float64")
        for engine in ("fused", "brian2")
    )
    assert fused.n_at_threshold > 3
    assert fused.average != 0
    for name in ("at_threshold", "average"):
        np.testing.assert_allclose(fused[name], brian2[name])


@pytest.mark.slow
def test_float32_keeps_the_refractory_period_and_rate_late_in_a_long_run():
    single, double = (
        sc.simulate(sc.presets.two_neuron(), 500, 16, precision=p).isel(window=slice(-5000, None))
        for p in ("float32", "float64")
    )
    assert single.drive.dtype == np.float32
    rates = [trials.spikes.mean("window") for trials in (single, double)]
    assert (abs((rates[0] - rates[1]).mean("replicate")) < 3 * rates[1].std("replicate") / 4).all()
    driven = sc.simulate(sc.presets.two_neuron(x=1000, window=0.03), 500)
    assert (driven.spikes == 10).all()  # one spike in three steps


def test_a_slow_variable_is_kept_in_float64():
    neuron = sc.Neuron("dv/dt = -v/tau : 1", "v > 2", parameters={"tau": "1e5 s", "v": 1})
    trials = sc.simulate(sc.Network([sc.Layer("cell", 1, neuron)], "0"), 10)
    assert trials.precision == "float64"
    assert trials.drive.values[0, -1, 0] == pytest.approx(np.exp(-9.981 / 1e5), abs=1e-10)


def test_brian2s_own_draws_leave_numpys_generator_alone():
    neuron = sc.Neuron("dv/dt = 100*Hz : 1", "v > 1", "v = -poisson(1)")
    network = sc.Network([sc.Layer("cell", 1, neuron)], "0")
    state = np.random.get_state()[1].copy()
    assert sc.simulate(network, 0.1, engine="brian2").spikes.sum() > 1
    assert (np.random.get_state()[1] == state).all()


@pytest.mark.parametrize("make", [sc.presets.deep, conductance, exact_and_mixed])
@pytest.mark.slow
def test_an_exported_network_fires_at_the_same_rate(make, monkeypatch):
    import brian2 as b2

    monkeypatch.setitem(b2.prefs, "codegen.target", "numpy")
    b2.seed(1)
    network = make()
    exported = network.to_brian2()
    monitor = b2.SpikeMonitor(exported[network.layers[-1].name], record=False)
    exported.add(monitor)
    exported.run(2 * b2.second, namespace={})
    counts = sc.simulate(network, 2, 100, neurons=network.layers[-1].name).spikes.sum(("window", "neuron"))
    assert abs(monitor.num_spikes - counts.mean()) < 4 * counts.std() < counts.mean()
