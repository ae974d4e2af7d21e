import brian2 as b2
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from brian2 import ms

import snn_causal as sc
from tests.attaching.networks import WINDOW, counts, neurons, recorded, run


@pytest.fixture(scope="module")
def cache():
    return {}


@pytest.fixture
def plain(cache):
    """A recorder after one run of five windows."""
    if not cache:
        group = neurons()
        cache["recorder"] = sc.attach(group, 0.02)
        cache["network"] = run([group, cache["recorder"]], 5 * WINDOW)
    return cache["recorder"]


def test_spikes_at_a_windows_edges_and_their_trace():
    steps = np.array([0, 19, 20, 39])  # neuron i is above threshold at steps[i] alone
    group = neurons(4, "v : 1\nat : integer", threshold="v >= 1")
    group.at = steps
    group.run_regularly("v = int(t_in_timesteps == at)")
    trials = recorded(group, trace_tau=10 * ms)
    np.testing.assert_array_equal(trials.spikes[0], [[1, 1, 0, 0], [0, 0, 1, 1]])
    np.testing.assert_array_equal(trials.drive > 0, trials.spikes > 0)
    age = np.array([[19], [39]]) - steps
    np.testing.assert_allclose(trials.trace[0], (age >= 0) * np.exp(-age / 10) * (1 - np.exp(-0.1)) * 1000)


def test_split_runs_restores_and_a_last_partial_window_change_nothing(plain):
    group = neurons()
    recorder = sc.attach(group, "20 ms")
    network = b2.Network(group, recorder)
    network.store("start")
    group.v = 0.99
    network.run(45 * ms, namespace={})
    network.restore("start")
    network.run(33 * ms, namespace={})
    network.store("middle")
    group.v = 0.99
    network.run(30 * ms, namespace={})
    network.restore("middle")
    network.run(86 * ms, namespace={})
    xr.testing.assert_identical(recorder.trials(), plain.trials())


def test_a_late_start_keeps_the_whole_windows_after_it(plain):
    group = neurons()
    network = run([group], 27)
    recorder = sc.attach(group, 0.02)
    network.add(recorder)
    network.run(73 * ms, namespace={})
    trials = recorder.trials()
    assert (trials.start, trials.duration) == pytest.approx((0.04, 0.06))
    np.testing.assert_array_equal(trials.drive, plain.trials().drive[:, 2:])


def test_a_pause_is_refused():
    group = neurons()
    recorder = sc.attach(group, 0.02)
    network = b2.Network(group, recorder)
    for active in (True, False, True):
        recorder.active = active
        network.run(20 * ms, namespace={})
    with pytest.raises(ValueError, match="saw 40 of the 60 steps"):
        recorder.trials()


def test_some_neurons_of_a_subgroup_beside_a_second_recorder():
    group = neurons(
        8, "dv/dt = (gain - v) / (10*ms) : 1 (unless refractory)\ngain : 1 (linked)", refractory=5 * ms
    )
    gains = b2.NeuronGroup(2, "value : 1 (constant)")
    gains.value = [1.3, 2]
    group.gain = b2.linked_var(gains, "value", index=np.arange(8) % 2)
    synapses = b2.Synapses(group, group, on_pre="v += 0.2")
    synapses.connect(i=[0, 1, 5], j=[5, 7, 6])
    whole, spikes = sc.attach(group, 0.02), b2.SpikeMonitor(group)
    part = recorded(group, gains, synapses, whole, spikes, neurons=[7, 4, 5], steps=100)
    np.testing.assert_array_equal(part.spikes[0], counts(spikes, 5)[:, [7, 4, 5]])
    xr.testing.assert_equal(part, whole.trials().sel(neuron=[7, 4, 5]))


def test_a_subgroup_labels_its_own_neurons_first(plain):
    group, relay = neurons(), neurons(2)
    synapses = b2.Synapses(group[1:], relay, on_pre="v += 0.1")
    synapses.connect(i=[0, 2], j=[1, 0])
    recorder = sc.attach(group[2:], 0.02)
    run([group, relay, synapses, recorder], 100)
    trials = recorder.trials()
    np.testing.assert_array_equal(trials.drive, plain.trials().drive[..., 2:])
    assert trials.neuron.values.tolist() == [0, 1]
    assert trials.connections.values.tolist() == [[3, 5], [1, 4]]


def test_the_magic_network_and_names_from_the_script(plain):
    b2.start_scope()
    tau = 10 * ms  # noqa: F841
    group = neurons(4, "dv/dt = (1.2 - v) / tau : 1")
    recorder = sc.attach(group, 0.02)
    b2.run(100 * ms)
    np.testing.assert_allclose(recorder.trials().drive, plain.trials().drive)


def test_a_window_spent_refractory_has_no_drive():
    trials = recorded(neurons(1, "dv/dt = 0.3 / ms : 1", refractory=50 * ms), steps=60)
    np.testing.assert_array_equal(np.isnan(trials.drive[0, :, 0]), [False, True, False])


def test_memory_follows_windows_not_steps():
    def stored(window):
        group = neurons()
        recorder = sc.attach(group, window * ms)
        state = run([group, recorder], 3 * window)._full_state()
        return sum(
            np.size(value[0]) for name in state if recorder.name in name for value in state[name].values()
        )

    assert stored(100) == stored(5)


def test_labelled_rewards_go_by_their_labels(plain):
    reward = pd.Series([5.0, 1, 4, 2, 3], index=0.02 * np.arange(5))
    for given in (reward.sort_values(), reward.sort_values().to_xarray(), reward.set_axis(list("edcba"))):
        np.testing.assert_array_equal(plain.trials(given).reward, [reward])


def test_reward_stimulus_and_lag(plain, tmp_path):
    assert plain.trials().reward.isnull().all()
    np.testing.assert_array_equal(plain.trials([1, 2, 3, 4, 5], lag=2).reward, [[3, 4, 5, np.nan, np.nan]])
    trials = plain.trials(lambda spikes, stimulus: spikes[:, 1] + 10 * stimulus, stimulus=[0, 1, 0, 2, 0])
    np.testing.assert_array_equal(trials.reward, trials.spikes[..., 1] + 10 * trials.stimulus)
    sc.save_trials(trials, tmp_path / "trials.nc")
    xr.testing.assert_equal(sc.load_trials(tmp_path / "trials.nc"), trials)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"reward": [1, 2]}, "each of the 5 whole windows from 0 s to 0.1 s"),
        ({"reward": ["a"] * 5}, "real numbers"),
        ({"reward": lambda trace: trace}, "one number a window"),
        ({"reward": lambda stimulus: stimulus}, "reads stimulus"),
        ({"stimulus": [0.5] * 5}, "whole-number label"),
        ({"stimulus": [np.nan] * 5}, "whole-number label"),
        ({"lag": -1}, "lag is -1"),
    ],
)
def test_bad_trials_arguments(plain, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        plain.trials(**arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"window": 0.0205}, "whole number of steps"),
        ({"window": 2 * b2.mV}, "wrong unit"),
        ({"trace_tau": 0}, "trace_tau is 0"),
        ({"neurons": [4]}, "from 0 to 3"),
        ({"neurons": [1, 1]}, "distinct"),
        ({"neurons": []}, "one or more"),
        ({"neurons": [0.5]}, "indices"),
        ({"group": lambda: "cells"}, "give a Brian2 NeuronGroup"),
        ({"group": lambda: neurons(threshold=None, reset=None)}, "never spikes"),
        ({"group": lambda: neurons(method="gsl_rk4")}, "GSL"),
    ],
)
def test_bad_attach_arguments(arguments, message):
    group = arguments.get("group", neurons)()
    with pytest.raises((TypeError, ValueError), match=message):
        sc.attach(**{"window": 0.02, **arguments, "group": group})


def test_too_early():
    group = neurons()
    recorder = sc.attach(group, 0.02)
    with pytest.raises(ValueError, match="has not run"):
        recorder.trials()
    run([group, recorder], 5)
    with pytest.raises(ValueError, match="no whole window"):
        recorder.trials()


@pytest.mark.parametrize(
    "change",
    [
        lambda group: group.event_codes.update(spike=""),
        lambda group: group.run_regularly("v = clip(v, 0, 2)"),
        lambda group: group.set_event_schedule("spike", "end"),
        lambda group: setattr(group.clock, "dt", 0.5 * ms),
    ],
)
def test_a_change_after_attach_is_refused(change):
    group = neurons()
    recorder = sc.attach(group, 0.02)
    change(group)
    with pytest.raises(b2.BrianObjectException) as caught:
        run([group, recorder], 1)
    assert "changed after attach" in str(caught.value.__cause__)
