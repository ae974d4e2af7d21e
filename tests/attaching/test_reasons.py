"""Models whose drive can't be trusted get a reason, and no number."""

import brian2 as b2
import numpy as np
import pytest
from brian2 import Hz, ms

import snn_causal as sc
from tests.attaching.networks import neurons, recorded

GATED = "dv/dt = (1.5 - v) / (10*ms) : 1 (unless refractory)\npush : 1\nfired : integer"


def check_refused(trials, reason):
    effects = sc.estimate(trials.assign(reward=trials.trace.sum("neuron")))
    assert effects.effect.isnull().all()
    assert all(reason in problem for problem in effects.problem.values)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"threshold": "v > 0.5 + rand()"}, "the threshold calls rand()"),
        (
            {"model": "v : 1\nbar = randn() : 1 (constant over dt)\nup : boolean", "threshold": "up"},
            "no margin",
        ),
        ({"reset": None, "refractory": "v > 1"}, "the reset changes nothing"),
        ({"model": "dv/dt = 1/(9*ms) + v * xi / sqrt(second) : 1", "method": "heun"}, "noise on v depends"),
    ],
)
def test_no_usable_margin_or_noise(options, reason):
    check_refused(recorded(neurons(**options)), reason)


def test_spikes_are_recorded_without_a_margin():
    trials = recorded(neurons(threshold="rand() < 2"))
    assert (trials.spikes == 20).all()
    assert trials.drive.isnull().all()


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_adex_at_its_cut_off():
    model = """dv/dt = (-70.6 - v + 2 * exp((v + 50.4) / 2) + 33 - w) / (9.4*ms) : 1
        dw/dt = (0.13 * (v + 70.6) - w) / (144*ms) : 1"""
    group = neurons(3, model, threshold="v > -40.4", reset="v = -70.6; w += 2.7", dt=0.1 * ms)
    group.v = [-70, -65, -60]
    trials = recorded(group, steps=60)
    check_refused(trials, "runs away")
    assert np.isfinite(trials.drive).all()


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ({"on_pre": "v += 0.1 * (2 - v)"}, "depends on the neuron's own state"),
        ({"on_pre": "v += 0.1 * int(fired == 0)"}, "depends on the neuron's own state"),
        ({"on_pre": "v = 0.5"}, "depends on the neuron's own state"),
        ({"model": "w : 1", "on_pre": "v += w", "on_post": "w += 0.1"}, "depends on the neuron's own state"),
        ({"model": "push_post = 1 - v_post : 1 (summed)"}, "depends on the neuron's own state"),
        ({"on_pre": "v += 0.1 * rand()"}, "piles up"),
    ],
)
def test_input_that_cannot_be_followed_affects_its_targets_alone(code, reason):
    group = neurons(4, GATED.replace("1.5", "1.5 + push"), reset="v = 0; fired += 1", refractory=3 * ms)
    source = b2.PoissonGroup(2, 200 * Hz)
    synapses = b2.Synapses(source, group[2:], **code)
    synapses.connect()
    trials = recorded(group, source, synapses)
    check_refused(trials.sel(neuron=[2, 3]), reason)
    assert trials.drive_problem.values[:2].tolist() == ["", ""]


def test_a_spike_trace_that_changes_no_input_is_harmless():
    group, source = neurons(2, GATED, refractory=3 * ms), b2.PoissonGroup(2, 200 * Hz)
    synapses = b2.Synapses(source, group, "mark : 1", on_pre="v = v + 0.1", on_post="mark += 1")
    synapses.connect()
    assert set(recorded(group, source, synapses).drive_problem.values) == {""}


def test_a_monitor_among_the_synapses_never_sees_lifted_refractoriness():
    group, source = neurons(2, GATED, refractory=5 * ms), b2.PoissonGroup(2, 1000 * Hz)
    synapses = b2.Synapses(source, group, on_pre="v += 0.1")
    synapses.connect()
    monitor = b2.StateMonitor(group, "not_refractory", True, when="synapses", order=-2)
    check_refused(recorded(group, source, synapses, monitor), "piles up")
    assert not monitor.not_refractory.all()


@pytest.mark.parametrize(("period", "hidden"), [(1, True), (20, False), (40, False)])
def test_python_code_within_windows_hides_the_graph(period, hidden):
    trials = recorded(neurons(), b2.NetworkOperation(lambda: None, dt=period * ms))
    assert ("connections" not in trials) == hidden
    assert ("runs Python code" in trials.drive_problem.values[0]) == hidden


def test_a_drive_that_disagrees_with_spiking():
    group = neurons(model="v : 1")
    group.run_regularly(
        "v += 1.1 * int(t_in_timesteps == 19)", when="thresholds", name="a_kick_after_the_margin_is_read"
    )
    check_refused(recorded(group), "disagree")
