import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import xarray as xr

import snn_causal as sc
from snn_causal.estimators import Options, estimate_arrays
from snn_causal.trials.table import arrays_of


@pytest.fixture(scope="module")
def trials():
    random = np.random.default_rng(0)
    drive = random.standard_normal((6, 9001, 5), np.float32)
    spikes = drive > 0.3
    spikes[1, :300, 2] = False
    reward = np.where(
        random.random((6, 9001)) < 0.01, np.nan, spikes @ np.arange(5.0) + random.normal(size=(6, 9001))
    )
    table = sc.as_trials(
        drive=drive, reward=reward, threshold=0.3, spikes=spikes, stimulus=random.integers(3, size=(6, 9001))
    )
    noisy = table.spikes + random.normal(size=drive.shape)
    return table.assign(trace=noisy, eligibility=noisy, connections=(("connection", "end"), [[0, 1]]))


@pytest.mark.parametrize(
    "options",
    [{}, {"adjust": True}, {"method": "observed"}, {"method": "rstdp"}, {"bandwidth": 0.2, "check": False}],
)
def test_a_runs_bits_depend_on_neither_the_batch_nor_the_threads(trials, options):
    together = sc.estimate(trials, pool=False, threads=3, **options)
    for replicate in (0, 1, 5):
        alone = sc.estimate(trials.isel(replicate=replicate), threads=1, **options)
        xr.testing.assert_equal(alone, together.isel(replicate=replicate, drop=True))
    pairs = estimate_arrays(arrays_of(trials), Options(**options), group=2)
    for name, values in sc.estimate(trials.isel(replicate=[2, 3]), **options).items():
        np.testing.assert_array_equal(pairs[name][1], values)


def test_neither_other_neurons_nor_checks_change_an_estimate(trials):
    alone = sc.estimate(trials.isel(neuron=3).transpose("window", ...), check=False)
    assert alone.neuron == 3
    assert alone.effect.item() == sc.estimate(trials).effect.sel(neuron=3).item()


def test_effects_for_each_stimulus(design):
    drive, reward, random = design(12_000)
    stimulus = random.choice([3, 8], 12_000)
    table = sc.as_trials(drive=drive, reward=reward + stimulus * (drive > 0), threshold=0, stimulus=stimulus)
    found = sc.estimate(table, by_stimulus=True, pool=False)
    assert found.effect.dims == ("stimulus", "replicate", "neuron")
    assert (abs(found.effect - (2 + found.stimulus)) < 3.5 * found.se).all()
    assert (found.n_missing == 0).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "observd"}, "did you mean 'observed'"),
        ({"order": 3}, "order is 3"),
        ({"order": True}, "order is True"),
        ({"kernel": "gaussian"}, "kernel 'gaussian' is unknown"),
        ({"bandwidth": 0}, "must be positive"),
        ({"bandwidth": np.nan}, "must be positive"),
        ({"bandwidth": np.inf}, "finite on at least one side"),
        ({"bandwidth": (1, 2, 3)}, "pair"),
        ({"bandwidth": "0.1"}, "give a number"),
        ({"adjust": "no"}, "True or False"),
        ({"adjust": True, "method": "observed"}, "only the discontinuity"),
        ({"method": "rstdp"}, "needs trials with an eligibility"),
        ({"by_stimulus": True}, "no stimulus"),
    ],
)
def test_bad_settings(trials, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sc.estimate(trials[["drive", "reward", "threshold"]], **options)


def test_bias_and_variance_of_a_known_case():
    # The mean within h of a unit slope is off by h/2 on each side; n h / 2 windows lie on each.
    random, runs = np.random.default_rng(1), 300
    drive = random.uniform(-1, 1, (runs, 2000, 1))
    reward = (2 * (drive > 0) + drive)[..., 0] + random.normal(size=(runs, 2000))
    table = sc.as_trials(drive=drive, reward=reward, threshold=0)
    found = sc.bias_variance(table, [2.0], [0.1, 0.5], windows=[500, 2000], kernel="uniform").squeeze()
    constant, variance = found.sel(order=0), 4 / (found.windows * found.bandwidth)
    assert (abs(constant.bias - constant.bandwidth) < 3.5 * np.sqrt(variance / runs)).all()
    assert (abs(constant.variance / variance - 1) < 3.5 * np.sqrt(2 / runs)).all()
    errors = sc.estimate(table, kernel="uniform", pool=False, check=False).effect - 2
    assert found.auto_mse.sel(order=1, windows=2000) == pytest.approx(float((errors**2).mean()))
    with pytest.raises(ValueError, match="at least 2"):
        sc.bias_variance(table.isel(replicate=[0]), [2.0])


def test_memory_is_a_few_copies_of_one_neuron(design):
    drive, reward, _ = design(500_000)
    table = sc.as_trials(drive=drive, reward=reward, threshold=0)
    sc.estimate(table.isel(window=slice(1000)))
    tracemalloc.start()
    sc.estimate(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * drive.nbytes


def test_estimating_imports_no_simulator():
    code = (
        "import sys, numpy as np, snn_causal as sc; x = np.linspace(-1, 1, 500);"
        "sc.estimate(sc.as_trials(drive=x, reward=x > 0, threshold=0), adjust=True);"
        "print(sorted({'brian2', 'snn_causal.model', 'snn_causal.engine', 'scipy.stats'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
