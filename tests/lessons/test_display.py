import numpy as np
import pandas as pd
import pytest
import xarray as xr

import snn_causal as sc
from snn_causal.lessons.display import Verdict, View, panels


@pytest.fixture(scope="module")
def trials():
    """Neuron 0 has an effect of exactly −2, and neuron 1 is silent."""
    drive = np.random.default_rng(0).uniform(0, [2, 0.5], (4000, 2))
    return sc.as_trials(drive=drive, reward=drive[:, 0] - 2 * (drive[:, 0] > 1), threshold=1)


def test_the_table_sets_estimates_beside_the_truth_and_gives_reasons(trials):
    truth = xr.Dataset({"at_threshold": ("neuron", [-2.0])}, {"neuron": [0]})
    table = sc.plot.table(sc.estimate(trials, bandwidth=0.5), sc.estimate(trials, "observed"), truth=truth)
    assert table.iloc[0].tolist() == [0, "discontinuity", "−2.00", "−2.00 to −2.00", "−2.00", ""]
    assert table.iloc[1].tolist()[:5] == [1, "discontinuity", "none", "none", "none"]
    assert "too few windows" in table["withheld because"][1]
    assert table.estimator[2] == "observed dependence"


def test_the_table_takes_one_neuron_or_each_replicate(trials):
    assert len(sc.plot.table(sc.estimate(trials, "observed").sel(neuron=0))) == 1
    assert list(sc.plot.table(sc.estimate(trials, "observed", pool=False)))[:2] == ["replicate", "neuron"]


def test_the_table_names_a_wrong_argument(trials):
    with pytest.raises(TypeError, match="results of estimate"):
        sc.plot.table(trials)
    with pytest.raises(TypeError, match="result of true_effect"):
        sc.plot.table(sc.estimate(trials, "observed"), truth=3)


def test_text_stays_text_in_a_view():
    table, settings = pd.DataFrame({"<b>": ["<i>"]}), {'"<s>': "<q>"}
    html = View(panels(1)[0], table, '"<u>', settings, Verdict("<a>", "<em>"))._repr_html_()
    assert not any(tag in html for tag in ("<b>", "<i>", "<u>", "<s>", "<q>", "<a>", "<em>"))
    assert "&lt;i&gt;" in html


def test_a_view_names_its_settings():
    view = View(panels(1)[0], pd.DataFrame({"n": [1]}), "", {"Windows": np.int64(5000), "Fault": "a twin"})
    assert "Windows = 5,000 · Fault = a twin" in view._repr_html_()
