import numpy as np
import pandas as pd
import pytest

import snn_causal as sc

GOOD = {"drive": [0.5, 1.5, 0.9], "reward": [1, 2, 3], "threshold": 1}


def test_columns_name_neurons_and_covariates():
    frame = pd.DataFrame({"a": [0.5, None, 2], "b": [1, 2, None]}).convert_dtypes()
    trials = sc.as_trials(drive=frame, reward=[1, None, 3], threshold=[1, 2], covariates={"pupil": [4, 5, 6]})
    assert trials.drive.dims == ("replicate", "window", "neuron")
    np.testing.assert_array_equal(trials.drive.sel(neuron="b")[0], [1, 2, np.nan])
    assert trials.threshold.sel(neuron="b") == 2
    assert trials.covariates.sel(covariate="pupil").values.tolist() == [[4, 5, 6]]


def test_a_lag_is_undone_within_each_replicate():
    trials = sc.as_trials(drive=np.zeros((2, 3, 1)), reward=[[1, 2, 3], [4, 5, 6]], threshold=1, lag=1)
    np.testing.assert_array_equal(trials.reward, [[2, 3, np.nan], [5, 6, np.nan]])


def test_the_callers_arrays_are_left_alone():
    drive = np.array([0.5, 1.5, 0.9])
    trials = sc.as_trials(**{**GOOD, "drive": drive}, spikes=[0, np.nan, 0], stimulus=[np.nan, 1, 2])
    assert drive[1] == 1.5
    assert np.isnan(trials.drive[0, 1, 0])
    assert np.isnan(trials.reward[0, 0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"drive": [0, np.inf, 1]}, r"drive\[1\] is infinite"),
        ({"reward": [0, 1, -np.inf]}, r"reward\[2\] is infinite"),
        ({"covariates": [0, np.inf, 1]}, "covariates.* is infinite"),
        ({"drive": []}, "not empty"),
        ({"drive": ["a", "b", "c"]}, "real numbers"),
        ({"drive": [1j, 1, 2]}, "real numbers"),
        ({"drive": [[1, 2], [3]]}, "rectangular"),
        ({"drive": {"a": [1, 2, 3], "b": [1]}}, "make them equal"),
        ({"drive": np.zeros((2, 3))}, r"reward has shape \(3,\)"),
        ({"reward": np.zeros((3, 2))}, "reward has shape"),
        ({"threshold": np.nan}, "threshold is nan"),
        ({"threshold": [1, 2]}, "one a neuron"),
        ({"spikes": [0, -1, 0]}, "spikes holds -1"),
        ({"spikes": [0, 0.5, 0]}, "spikes holds 0.5"),
        ({"spikes": np.zeros((3, 2))}, "spikes has shape"),
        ({"stimulus": [0, 0.5, 0]}, "stimulus holds 0.5"),
        ({"lag": 3}, "lag is 3"),
        ({"lag": -1}, "lag is -1"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises((ValueError, TypeError), match=message) as raised:
        sc.as_trials(**GOOD | change)
    assert "\n" not in str(raised.value)
