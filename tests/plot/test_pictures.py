import subprocess
import sys

import matplotlib as mpl
import numpy as np
import pytest
import xarray as xr
from matplotlib.figure import Figure

import snn_causal as sc
from tests.plot.results import line

TRUTH = xr.Dataset({"at_threshold": ("neuron", [5.53, -3.61])}, {"neuron": [0, 1]})


@pytest.fixture(scope="module")
def trials():
    return sc.simulate(sc.presets.two_neuron(), duration=40, replicates=4, seed=1, traces=True)


@pytest.mark.parametrize("options", [{}, {"order": 0, "kernel": "uniform", "bandwidth": (0.1, np.inf)}])
def test_the_drawn_gap_is_the_estimate(trials, ax, options):
    assert sc.plot.discontinuity(trials, 1, ax=ax, **options) is ax
    below, above = (
        each.get_xydata()[0] for each in ax.lines if each.get_color() == sc.plot.COLORS["discontinuity"]
    )
    assert (below[0], above[0]) == (1, 1)
    assert above[1] - below[1] == pytest.approx(sc.estimate(trials, **options).effect[1].item())


def test_a_withheld_estimate_shows_its_reason_and_no_fit(ax):
    silent = sc.as_trials(drive={"$\\x$": -np.arange(50.0)}, reward=np.arange(50), threshold=1)
    sc.plot.discontinuity(silent, ax=ax).figure.draw_without_rendering()
    assert "too few windows" in ax.get_title()
    assert all(each.get_color() != sc.plot.COLORS["discontinuity"] for each in ax.lines)
    with pytest.raises(ValueError, match="neuron 4 is unknown"):
        sc.plot.discontinuity(silent, 4, ax=ax)


def test_bandwidths(trials, ax):
    sc.plot.bandwidths(trials, 1, [0.3, 0.1], TRUTH, ax)
    wanted = [sc.estimate(trials, bandwidth=width).effect[1].item() for width in (0.1, 0.3)]
    assert list(line(ax, "discontinuity").get_ydata()) == wanted
    assert line(ax, "true effect").get_ydata()[0] == -3.61


def test_against_truth_pairs_neurons_by_label(trials, ax):
    observed = sc.estimate(trials, "observed")
    sc.plot.against_truth([sc.estimate(trials, pool=False), observed], TRUTH.isel(neuron=[1]), ax)
    assert line(ax, "observed dependence").get_xydata().tolist() == [[-3.61, observed.effect[1]]]
    assert list(line(ax, "discontinuity").get_xdata()) == [-3.61] * 4


def test_bias_variance(trials, ax):
    sc.plot.bias_variance(sc.bias_variance(trials, TRUTH, [0.2, 0.5]), ax=ax)
    total, bias, variance = (
        line(ax, name).get_ydata() for name in ("mean squared error", "bias²", "variance")
    )
    assert total == pytest.approx(bias + variance)


def test_traces_and_rasters_mark_the_spikes(trials, ax):
    spikes = trials.spike.isel(replicate=2)
    sc.plot.traces(trials, 1, replicate=2, stop=3, ax=ax)
    assert len(line(ax, "spike").get_xdata()) == spikes.sel(neuron=1, time=slice(3)).sum() > 0
    assert len(sc.plot.raster(trials, 2, ax=Figure().subplots()).lines[0].get_xdata()) == spikes.sum()
    coarse = sc.plot.raster(trials.drop_dims("time"), 2, ax=Figure().subplots())
    assert len(coarse.lines[0].get_xdata()) == (trials.spikes[2] > 0).sum()
    with pytest.raises(ValueError, match="traces=True"):
        sc.plot.traces(trials.drop_dims("time"), ax=ax)


def test_the_style_ends_with_its_block():
    usual = mpl.rcParams["font.size"]
    with sc.plot.style():
        assert mpl.rcParams["font.size"] != usual
    assert mpl.rcParams["font.size"] == usual


def test_given_axes_leave_pyplot_alone():
    code = (
        "import sys, numpy as np, snn_causal as sc; from matplotlib.figure import Figure;"
        "x = np.linspace(-1, 1, 500); trials = sc.as_trials(drive=x, reward=x > 0, threshold=0);"
        "sc.plot.discontinuity(trials, ax=Figure().subplots()); print('matplotlib.pyplot' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
