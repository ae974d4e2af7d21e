"""A planted effect, from `attach` through `estimate`."""

import brian2 as b2
import numpy as np
import pytest

import snn_causal as sc
from experiments.benchmarks.attach_models import MODELS
from tests.attaching.networks import run

pytestmark = pytest.mark.slow
WINDOWS = 250


@pytest.mark.parametrize(
    ("name", "size"), [("balanced", 4000), ("brunel", 1500), ("white_noise", 2000), ("adaptive", 1500)]
)
def test_a_planted_effect_is_recovered_under_a_shared_stimulus(name, size):
    b2.defaultclock.dt = 0.5 * b2.ms
    stimulus = np.random.default_rng(2).standard_normal(WINDOWS)
    group, others = MODELS[name](b2.TimedArray(stimulus, dt=20 * b2.ms), size)
    recorder = sc.attach(group, 0.02)
    run([group, others, recorder], 20 * WINDOWS)
    trials = recorder.trials().isel(replicate=0).transpose("neuron", ...)
    trusted = trials.sel(neuron=trials.drive_problem == "")
    assert trusted.sizes["neuron"] > size / 2
    reward = (trusted.spikes.values > 0) + stimulus
    pooled = sc.as_trials(drive=trusted.drive.values[..., None], reward=reward, threshold=0)
    effect, observed = sc.estimate(pooled), sc.estimate(pooled, method="observed")
    assert abs(effect.effect.item() - 1) < 3.5 * effect.se.item() < observed.effect.item() - 1
