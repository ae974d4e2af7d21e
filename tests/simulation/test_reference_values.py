"""The two-neuron network against an independent scalar simulator (sampling error about 0.01), and theory."""

import numpy as np
import pytest

import snn_causal as sc
from tests.marks import cases

# correlation, window, share of windows with a spike, observed dependence, at_threshold, average
TABLE = [
    (0.01, 0.02, (0.209, 0.125), (4.84, -3.02), (5.56, -3.52), (5.15, -3.26)),
    (0.25, 0.02, (0.209, 0.125), (4.59, -2.42), (5.55, -3.56), (5.15, -3.26)),
    (0.5, 0.02, (0.209, 0.125), (4.28, -1.69), (5.53, -3.61), (5.15, -3.26)),
    (0.75, 0.02, (0.209, 0.125), (3.90, -0.79), (5.52, -3.67), (5.15, -3.26)),
    (0.99, 0.02, (0.209, 0.125), (3.57, 0.11), (5.56, -3.77), (5.15, -3.26)),
    (0.5, 0.05, (0.466, 0.300), (3.44, -1.17), (4.24, -2.88), (3.60, -2.40)),
]


def close(values, errors, expected, reference_error=0.01):
    return (np.abs(values - np.array(expected)) < 4 * np.hypot(errors, reference_error)).all()


@pytest.mark.parametrize(
    ("correlation", "window", "share", "observed", "at_threshold", "average"),
    cases(TABLE[0], TABLE[4], slow=TABLE),
)
def test_reference_table(correlation, window, share, observed, at_threshold, average):
    network = sc.presets.two_neuron(correlation=correlation, window=window)
    trials, truth = sc.simulate(network, 500, 64, seed=1), sc.true_effect(network, 500, 64, seed=1)
    spiked = trials.spikes > 0
    assert (spiked == (trials.drive > trials.threshold)).all()
    for values, expected, error in ((spiked, share, 5e-4), (trials.spikes / window, (10.57, 6.25), 0.012)):
        means = values.mean("window")
        assert close(means.mean("replicate"), means.std("replicate") / 8, expected, error)
    dependence, estimate = sc.estimate(trials, "observed"), sc.estimate(trials)
    assert close(dependence.effect, dependence.se, observed)
    assert close(truth.at_threshold, truth.at_threshold_se, at_threshold)
    assert close(truth.average, truth.average_se, average)
    assert close(estimate.effect, estimate.se, at_threshold)
    if correlation == 0.99:
        assert dependence.effect[1] > 0 > estimate.effect[1]


def free_layer(size, correlation, dt=0.001):
    """Membranes that never spike."""
    layer = sc.Layer("cells", size, sc.lif(floor=None), {"tau": 0.05, "theta": 1e3}, correlation)
    return sc.Network([layer], "0", dt=dt)


@pytest.mark.parametrize("correlation", [0, 0.5, 1, [[1, -0.6], [-0.6, 1]]])
def test_inputs_have_the_stated_correlation(correlation):
    v = sc.simulate(free_layer(2, correlation), 50, traces=True).v.values[0].astype(float)
    kicks = v[1:] - (1 - 0.001 / 0.05) * v[:-1]
    expected = np.broadcast_to(correlation, (2, 2))[0, 1]
    assert np.corrcoef(kicks.T)[0, 1] == pytest.approx(expected, abs=4 / np.sqrt(len(kicks)))
    assert kicks.std(axis=0) == pytest.approx(0.1, rel=4 / np.sqrt(2 * len(kicks)))


@pytest.mark.parametrize("dt", [0.001, 0.0002])
def test_membrane_variance_does_not_depend_on_the_step(dt):
    v = sc.simulate(free_layer(100, 0, dt), 5, traces=True).v.sel(time=slice(0.5, None))
    variances = (v**2).mean("time").values.ravel().astype(float)
    theory = 10**2 * 0.1 * 0.05 / 2 / (1 - dt / 0.1)  # w²σ²τ/2, with Euler's factor
    assert variances.mean() == pytest.approx(theory, abs=4 * variances.std() / 10)


@pytest.mark.slow
@pytest.mark.parametrize("shared", [0, 0.4, 1])
def test_poisson_inputs_keep_their_rate_and_share(shared):
    relay = sc.Layer("relay", 2, sc.lif(None), {"sigma": 0, "refractory": 0})
    wire = sc.Projection("input", "relay", 2 * np.eye(2), "delta")
    network = sc.Network([relay], "0", [wire], [sc.Poisson("input", 2, 2.0, shared)], window=1.0)
    trials = sc.simulate(network, 20_000)
    counts, tolerance = trials.spikes.values[0], 4 * np.sqrt(2 / 20_000)
    assert counts.mean(axis=0) == pytest.approx(2, abs=tolerance)
    assert np.corrcoef(counts.T)[0, 1] == pytest.approx(shared, abs=tolerance)
    assert trials.shared_spikes.mean() == pytest.approx(2 * shared, abs=tolerance)
