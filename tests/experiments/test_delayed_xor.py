"""Fig S3's network and gradient, against the model's equations in plain NumPy."""

import numpy as np
import pytest

from experiments.paper import delayed_xor as xor

pytestmark = pytest.mark.slow  # the loops compile


def arrivals(batch):
    """Over (step, trial, source)."""
    dense = np.zeros(batch.spikes.sources.shape)
    for place, count in np.ndenumerate(batch.spikes.counts):
        dense[place][batch.spikes.sources[place][:count]] = 1
    return dense


def plain_loss(weights, batch, half_width):
    """The loss and the spikes. An imaginary part of the weights is carried along as a derivative."""
    inputs, noise = arrivals(batch)[..., 100:], batch.noise
    recurrent, w_in, w_out = weights[:100, :100] * (1 - np.eye(100)), weights[100:, :100], weights[:100, 100:]
    v = b = z = np.zeros((len(batch.answers), 100))
    output, entropy, last_spike, spikes = 0, 0, np.full(v.shape, -99), []
    for t in range(700):
        kicks = noise.common[t, :, None] + noise.pool[noise.starts[t, :, None] + np.arange(100)]
        output = np.exp(-1 / 20) * output + (1 - np.exp(-1 / 20)) * z @ w_out
        v = np.exp(-1 / 20) * v + inputs[t] @ w_in + z @ recurrent + kicks - 0.6 * z
        b = np.exp(-1 / 2000) * b + z
        y = (v - 0.6 - 0.0174 * (np.arange(100) >= 50) * b) / 0.6
        surrogate = 0.3 / half_width * np.maximum(0, 1 - abs(y.real) / half_width)
        z = ((y.real > 0) + 1j * surrogate * y.imag) * (t - last_spike > 5)
        last_spike[z.real > 0] = t
        spikes.append(z)
        if t >= 550:
            right = output[np.arange(len(output)), batch.answers]
            entropy += np.mean(np.log(np.exp(output).sum(axis=1)) - right) / 150
    return entropy + ((np.mean(spikes, axis=(0, 1)) - 0.01) ** 2).sum(), np.real(spikes)


@pytest.mark.parametrize("settings", [xor.Settings(0.56, 0, 0.01), xor.Settings(1.33, 0.9, 0.1)])
def test_spikes_and_gradient_match_the_equations(settings):
    random = np.random.default_rng(0)
    weights = xor.initial_weights(random)
    batch = xor.run(weights, settings, random, trials=3)
    gradient = xor.gradient(weights, batch)
    for block in (np.s_[:100, :100], np.s_[100:], np.s_[:100, 100:]):
        direction = np.zeros(weights.shape)
        direction[block] = random.normal(size=direction[block].shape)
        loss, spikes = plain_loss(weights + 1e-20j * direction, batch, settings.half_width)
        np.testing.assert_array_equal(arrivals(batch)[1:, :, :100], spikes)
        assert (gradient * direction).sum() == pytest.approx(loss.imag / 1e-20, rel=2e-3)


def test_trials_have_the_tasks_inputs_answers_and_noise():
    random = np.random.default_rng(0)
    batch = xor.run(xor.initial_weights(random), xor.Settings(1, 0.75, 0.1), random, trials=100)
    zero, one, recall, background = arrivals(batch)[:700, :, 100:].reshape(700, 100, 4, 10).sum(3).T
    bits = [one[:, start : start + 100].any(axis=1) for start in (50, 200)]
    np.testing.assert_array_equal(batch.answers, bits[0] != bits[1])
    expected = np.zeros((3, 700))  # spikes in one step, of ten inputs and 100 trials
    expected[0, 50:150] = expected[0, 200:300] = expected[1, 550:] = 40
    expected[2] = 10
    found = np.sum([zero + one, recall, background], axis=1)
    assert (abs(found - expected) <= 5 * np.sqrt(expected)).all()
    assert (abs((found - expected).sum(1)) < 4 * np.sqrt(expected.sum(1))).all()
    cells = [(batch.noise.common + batch.noise.pool[batch.noise.starts + cell]).ravel() for cell in (0, 1)]
    np.testing.assert_allclose(np.cov(cells), [[0.01, 0.0075], [0.0075, 0.01]], rtol=0.03)
