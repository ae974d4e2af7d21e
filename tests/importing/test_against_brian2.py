"""Imported networks against the Brian2 networks that they came from."""

import numpy as np
import pytest

import snn_causal as sc
from snn_causal.build.model import Model
from snn_causal.simulation.batch import Batch
from snn_causal.simulation.run import Run
from snn_causal.support import brian
from tests.marks import cases

b2 = brian.brian2()
ms, Hz = b2.ms, b2.Hz
SPAN = 0.2
LEAKY = "dv/dt = (mu + g + {} - v)/(10*ms) : 1 (unless refractory)\ndg/dt = -g/(5*ms) : 1\nmu : 1\n"
TRACES = "da/dt = -a/(15*ms) : 1 (event-driven)\ndb/dt = -b/(15*ms) : 1 (event-driven)\n"


@pytest.fixture(autouse=True)
def without_a_compiler(monkeypatch):
    monkeypatch.setitem(b2.prefs, "codegen.target", "numpy")
    b2.seed(0)


def cells(extra="0", more="", size=8, name="cells", refractory=2 * ms, **options):
    options = {"threshold": "v > 1", "reset": "v = 0", "method": "euler", "dt": 0.5 * ms} | options
    group = b2.NeuronGroup(size, LEAKY.format(extra) + more, refractory=refractory, name=name, **options)
    group.mu = "1.13 + 0.117*i"
    return group


def joined(source, target, model="", name="joins", connect=None, **options):
    synapses = b2.Synapses(source, target, model, dt=0.5 * ms, name=name, **options)
    synapses.connect(**(connect or {"p": 0.6}))
    return synapses


def subgroups_and_delays():
    group = cells()
    exciting = joined(group[:5], group[2:], "w : 1", on_pre="g += w*(1 + 0.1*i - 0.2*j + 1/N_post)")
    exciting.w, exciting.delay = "0.3*rand()", "6*ms*rand()"
    return group, exciting, joined(group[5:], group, name="inhibiting", on_pre="v -= step", delay=3 * ms)


def several_pathways():
    group = cells()
    pulses = joined(group, group, on_pre={"up": "mu += step", "down": "mu -= step"}, on_post="g_pre -= 0.01")
    pulses.up.delay, pulses.down.delay = "ms*j", "ms*(j + 4)"
    return group, pulses


def stdp():
    group = cells()
    events = {"on_pre": "g += w; a += 0.01; w = clip(w + b, 0, 0.3)", "on_post": "b -= 0.01; w += a"}
    plastic = joined(group, group, TRACES + "w : 1", **events)
    plastic.w, plastic.delay = "0.2*rand()", "4*ms*rand()"
    return group, plastic


def gated_by_dopamine():
    group = cells()
    model = TRACES + "dtag/dt = -tag/(80*ms) : 1 (clock-driven)\ndd/dt = -d/(30*ms) : 1 (clock-driven)\n"
    model += "dw/dt = tag*d/(20*ms) : 1 (clock-driven)"
    events = {"on_pre": "g += w; a += 0.05; tag += b", "on_post": "b -= 0.04; tag += a"}
    plastic = joined(group, group, model, method="euler", **events)
    plastic.w = 0.05
    source = b2.SpikeGeneratorGroup(1, [0, 0], [70, 150] * ms, dt=0.5 * ms)
    return group, plastic, source, joined(source, plastic, name="gate", on_pre="d_post += step")


def gap_junctions():
    group = cells("gap", "gap : 1")
    return group, joined(group, group, "gap_post = step*(v_pre - v_post) : 1 (summed)")


def linked_variables():
    first = b2.NeuronGroup(2, "dx/dt = (0.3*i + 0.1 - x)/(40*ms) : 1", dt=0.5 * ms, name="a_source")
    last = b2.NeuronGroup(1, "dx/dt = (0.2 - x)/(9*ms) : 1", dt=0.5 * ms, name="z_source")
    group = cells("one + other", "one : 1 (linked)\nother : 1 (linked)")
    group.one, group.other = b2.linked_var(first, "x", index=np.arange(8) % 2), b2.linked_var(last, "x")
    return group, first, last


def timed_arrays():
    return (cells("ramp(t) + table(t - 5*ms, i)"),)


def regular_code():
    group = cells()
    group.run_regularly("mu += 0.03", dt=15 * ms)
    group[2:5].run_regularly("g += 0.02*i", dt=2 * ms, when="end")
    return (group,)


def repeating_spikes():
    group = cells()
    source = b2.SpikeGeneratorGroup(3, [0, 2, 1, 0], [1, 4.2, 9, 20] * ms, period=35 * ms, dt=0.5 * ms)
    return group, source, joined(source, group, on_pre="v += 3*step", delay=5 * ms)


def no_reset_and_time():
    model = "dv/dt = (1 + 2*sin((1 + 0.1*i)*t/(3*ms)) - v)/(10*ms) : 1"
    options = {"threshold": "v > 1", "refractory": "v > 1", "method": "euler", "dt": 0.5 * ms}
    return (b2.NeuronGroup(8, model, name="cells", **options),)


def quadratic():
    model = "dv/dt = (v**2 + 0.5 + 0.21*i - u)/(3*ms) : 1\ndu/dt = -u/(30*ms) : 1"
    options = {"threshold": "v > 5", "reset": "v = -1; u += step", "method": "rk4", "dt": 0.5 * ms}
    return (b2.NeuronGroup(8, model, name="cells", **options),)


def subexpressions_with_functions():
    more = "bar = 1 + 0.1*exp(-g) : 1\nwave = step*sin(t/(4*ms)) : 1 (shared)\nslow : 1"
    group = cells("wave + slow", more, threshold="v > bar")
    model = "block = 1/(1 + exp(-v_post)) : 1\nslow_post = step*block : 1 (summed)"
    return group, joined(group, group, model, on_pre="g += step*block")


def times_read_by_synapses():
    group = cells()
    kept = joined(group, group, TRACES, on_pre="a += 0.1; g += a*exp((lastupdate - t)/(9*ms)) + delay/second")
    kept.delay = "0.25*ms*(1 + 2*j)"  # halfway between steps
    by_hand = "x = 1 + (x - 1)*exp((lastupdate - t)/(30*ms)); g -= step*x; x *= 0.5; lastupdate = t"
    return group, kept, joined(group, group, "x : 1\nlastupdate : second", "own", on_pre=by_hand)


def normalised_weights():
    group = cells(more="total : 1")
    plastic = joined(
        group, group, "w : 1\ntotal_post = w : 1 (summed)", on_pre="g += w", on_post="w += 0.1*i"
    )
    plastic.w = 0.1
    plastic.run_regularly("w *= 0.5/total_post", dt=5 * ms, when="end")
    return group, plastic


def an_empty_sum():
    group = cells("gap", "gap : 1")
    group.gap = 1
    return group, joined(group, group, "gap_post = v_pre : 1 (summed)", connect={"p": 0})


MODELS = [subgroups_and_delays, several_pathways, stdp, gated_by_dopamine, gap_junctions, linked_variables]
MODELS += [timed_arrays, regular_code, repeating_spikes, no_reset_and_time, quadratic, an_empty_sum]
MODELS += [subexpressions_with_functions, times_read_by_synapses, normalised_weights]


def constants():
    table = np.random.default_rng(0).uniform(-0.3, 0.3, (30, 8))
    ramp = b2.TimedArray(np.arange(9) / 20, dt=17 * ms)
    return {"step": 0.07, "ramp": ramp, "table": b2.TimedArray(table, dt=3 * ms)}


def spikes_in_brian2(network, span):
    monitor, start = b2.SpikeMonitor(network["cells"]), network.t_
    network.add(monitor)
    network.run(span * b2.second, namespace=constants())
    return monitor.i[:], monitor.t_[:] - start


@pytest.mark.parametrize("start", [0, 0.0435])
@pytest.mark.parametrize("model", cases(stdp, regular_code, slow=MODELS))
def test_every_spike_falls_where_brian2_puts_it(model, start):
    network = b2.Network(*model())
    network.run(start * b2.second, namespace=constants())
    imported = sc.from_brian2(network, namespace=constants())
    trials = sc.simulate(imported, SPAN, precision="float64", spike_times=True, progress=False)
    neurons, times = spikes_in_brian2(network, SPAN)
    assert len(times) > 30
    np.testing.assert_array_equal(trials.spike_neuron, neurons)
    np.testing.assert_allclose(trials.spike_time, times, atol=1e-9)


@pytest.mark.parametrize("model", [stdp, gated_by_dopamine])
def test_plastic_weights_end_where_brian2s_do(model):
    network = b2.Network(*model())
    before = network["joins"].w[:].copy()
    built = Model(sc.from_brian2(network, namespace=constants()))
    run = Run([built], SPAN, 1, 0, precision="float64")
    batch = Batch(run, range(1), 1)
    batch.advance(range(run.windows), ["spikes"])
    network.run(SPAN * b2.second, namespace=constants())
    assert np.abs(network["joins"].w[:] - before).max() > 0.01
    np.testing.assert_allclose(batch.engine.read(("joins", "weight"))[0], network["joins"].w[:], atol=1e-12)


def poisson_input():
    group = cells(size=200)
    group.mu = 0.5
    return (
        group,
        b2.PoissonInput(group, "v", 20, 30 * Hz, 0.06),
        b2.PoissonInput(group[:50], "g", 900, 20 * Hz, "0.002"),
    )


def binomial_functions():
    draws = {"few": b2.BinomialFunction(10, 0.8), "many": b2.BinomialFunction(200, 0.3)}
    group = cells(size=200, namespace=draws)
    group.mu = 0
    group.run_regularly("v += 0.004*few() + 0.0005*many()")
    return (group,)


def changing_rates():
    group = cells(size=200)
    group.mu = 0.7
    source = b2.PoissonGroup(200, "(300 + i)*Hz*(1 + sin(t/(20*ms)))", dt=0.5 * ms)
    return group, source, joined(source, group, on_pre="v += 2*step", connect={"j": "i"})


def white_noise():
    group = cells("0.4*sqrt(10*ms)*xi", size=200)
    group.mu = 0.9
    return (group,)


@pytest.mark.slow
@pytest.mark.parametrize("model", [poisson_input, binomial_functions, changing_rates, white_noise])
def test_noisy_rates_agree_within_sampling_error(model):
    network = b2.Network(*model())
    trials = sc.simulate(sc.from_brian2(network, namespace=constants()), SPAN, replicates=40, progress=False)
    totals = trials.spikes.sum(["window", "neuron"]).values
    theirs = len(spikes_in_brian2(network, SPAN)[0])
    assert theirs > 500
    assert abs(theirs - totals.mean()) < 4 * totals.std()
