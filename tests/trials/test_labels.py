"""Labelled inputs in any order give the trials that plain arrays in the right order give."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import snn_causal as sc
from snn_causal.trials import cluster_codes, stimulus_labels
from snn_causal.trials.table import arrays_of

RANDOM = np.random.default_rng(5)
CELLS, THRESHOLD = ["c", "a", "b"], np.array([0.3, -0.4, 0.1])
# Every axis has three entries, so that no shape gives away a wrong order.
DRIVE, REWARD = RANDOM.normal(size=(3, 3, 3)), RANDOM.normal(size=(3, 3))
PLAIN = {
    "drive": DRIVE,
    "reward": REWARD,
    "spikes": RANDOM.integers(5, size=(3, 3, 3)),
    "covariates": RANDOM.normal(size=(3, 3, 1)),
    "stimulus": np.arange(9).reshape(3, 3),
}
ROWS = {
    "numbers": pd.Index([7, 3, 12]),
    "default": pd.RangeIndex(3),
    "seconds": pd.Index([0.0, 0.5, 1.0]),
    "dates": pd.date_range("2020-01-01", periods=3),
    "levels": pd.MultiIndex.from_tuples([("x", 1), ("x", 2), ("y", 1)]),
}


def assert_holds(trials, replicates=slice(None)):
    for name, values in PLAIN.items():
        np.testing.assert_array_equal(trials[name], values[replicates], name)
    assert trials.threshold.values.tolist() == THRESHOLD.tolist()
    assert trials.neuron.values.tolist() == CELLS


def frames(index):
    """The first replicate, as pandas objects."""
    return {
        "drive": pd.DataFrame(DRIVE[0], index, CELLS),
        "spikes": pd.DataFrame(PLAIN["spikes"][0], index, CELLS),
        "covariates": pd.DataFrame(PLAIN["covariates"][0], index, ["pupil"]),
        "reward": pd.Series(REWARD[0], index),
        "stimulus": pd.Series(PLAIN["stimulus"][0], index),
        "threshold": pd.Series(THRESHOLD, CELLS),
    }


def rolled(given):
    given = given.iloc[[1, 2, 0]]
    return given.iloc[:, ::-1] if given.ndim == 2 else given


@pytest.mark.parametrize("rows", ROWS)
@pytest.mark.parametrize("form", [lambda given: given, dict, lambda given: given.to_dict()])
def test_pandas_and_dicts_in_any_order(rows, form):
    given = frames(ROWS[rows])
    others = {name: form(rolled(each)) for name, each in given.items() if name != "drive"}
    assert_holds(sc.as_trials(drive=given["drive"], **others), slice(1))


def test_a_dicts_columns_are_matched_to_each_other():
    given = frames(ROWS["numbers"])
    drive = {"c": given["drive"].c, "a": rolled(given["drive"].a), "b": DRIVE[0, :, 2]}
    assert_holds(sc.as_trials(**given | {"drive": drive}), slice(1))


@pytest.mark.parametrize("dims", [("replicate", "window", "neuron"), ("session", "time", "cell")])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
@pytest.mark.parametrize("as_dataset", [False, True])
def test_xarray_transposed_and_in_any_order(dims, order, as_dataset):
    coords = dict(zip(dims, (["y", "x", "z"], [0.1, 0.2, 0.3], CELLS), strict=True))
    table = xr.Dataset(
        {name: (dims[: values.squeeze().ndim], values.squeeze()) for name, values in PLAIN.items()}, coords
    ).assign(threshold=(dims[2], THRESHOLD))
    drive = table.drive.transpose(*(dims[axis] for axis in order))
    others = table.drop_vars("drive").isel(dict.fromkeys(dims, np.array([2, 0, 1]))).transpose()
    trials = sc.as_trials(drive=drive.to_dataset(dims[2]) if as_dataset else drive, **others)
    assert_holds(trials)
    assert trials.replicate.values.tolist() == ["y", "x", "z"]


def test_axes_with_unknown_names_are_told_apart_by_the_reward():
    drive = xr.DataArray(DRIVE[0].T, dims=("unit", "bin"))
    trials = sc.as_trials(drive=drive, reward=xr.DataArray(REWARD[0], dims="bin"), threshold=0)
    np.testing.assert_array_equal(trials.drive[0], DRIVE[0])
    one = xr.DataArray(REWARD, dims=("session", "bin"))
    np.testing.assert_array_equal(sc.as_trials(drive=one, reward=one.T, threshold=0).reward, REWARD)


def test_labels_may_leave_windows_out_or_have_some_to_spare():
    given = frames(ROWS["numbers"])
    fewer = sc.as_trials(**given | {"reward": given["reward"].loc[[12, 7]]})
    np.testing.assert_array_equal(fewer.reward[0], [REWARD[0, 0], np.nan, REWARD[0, 2]])
    more = sc.as_trials(**given | {"drive": given["drive"].loc[[3, 12], ["b"]]})
    assert more.reward.values.tolist() == [REWARD[0, 1:].tolist()]
    assert more.spikes.values.ravel().tolist() == PLAIN["spikes"][0, 1:, 2].tolist()
    assert more.threshold.item() == 0.1


def test_a_series_finds_its_own_threshold_and_spikes():
    given = frames(ROWS["default"])
    trials = sc.as_trials(**given | {"drive": given["drive"].a})
    assert trials.threshold.item() == -0.4
    assert trials.spikes.values.ravel().tolist() == PLAIN["spikes"][0, :, 1].tolist()


def test_xarray_names_that_are_no_index():
    drive = xr.DataArray(DRIVE[0], {"cell": ("n", CELLS)}, ("t", "n"))
    threshold = xr.DataArray(THRESHOLD, {"cell": ("n", CELLS)}, "n")[::-1]
    for chosen in (slice(None), 2):
        trials = sc.as_trials(drive=drive[:, chosen], reward=REWARD[0], threshold=threshold)
        np.testing.assert_array_equal(trials.threshold, THRESHOLD[chosen])


def test_what_only_order_can_match():
    assert_holds(sc.as_trials(**frames(pd.Index([0, 1, 0], name="replicate"))), slice(1))
    given = frames(ROWS["dates"])
    unlabelled = {"reward": pd.Series(REWARD[0]), "threshold": pd.Series(THRESHOLD)}
    assert_holds(sc.as_trials(**given | unlabelled | {"spikes": given["spikes"].add_prefix("n_")}), slice(1))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"reward": pd.Series(REWARD[0], [1, 2, 3])}, "reward lacks drive's window 0"),
        ({"reward": pd.Series(REWARD[0], [0, 1, 1])}, "reward has window 1 twice"),
        ({"reward": pd.Series(REWARD[0], ROWS["dates"][::-1])}, "reward lacks"),
        ({"drive": pd.DataFrame(DRIVE[0], [0, 1, 0], CELLS)}, "drive has window 0 twice"),
        ({"drive": pd.DataFrame(DRIVE[0], columns=["a", "a", "b"])}, "distinct names"),
        ({"drive": DRIVE[0]}, "threshold lacks drive's neuron 0"),
        ({"threshold": {"a": 1}}, "threshold lacks drive's neuron 'c'"),
        ({"threshold": {"x": 1, "y": 2, "z": 3}}, "threshold lacks"),
        ({"threshold": pd.Series([1, 2, 3, 4], ["a", *CELLS])}, "neuron 'a' twice"),
        ({"spikes": pd.DataFrame(0, range(3), ["a", "b", "d"])}, "spikes lacks drive's neuron 'c'"),
        ({"spikes": pd.DataFrame(0, CELLS, range(3))}, "spikes lacks"),
        ({"covariates": {"pupil": pd.Series(1.0, [2, 3, 4])}}, "covariates 'pupil' lacks"),
        ({"cluster": pd.Series("x", [5, 6, 7])}, "cluster lacks"),
        ({"reward": {"score": [1, 2, 3]}}, "reward has shape"),
        ({"cluster": ["x", "y"]}, "cluster has shape"),
        ({"reward": xr.DataArray(REWARD[0], dims="neuron")}, "reward has shape"),
    ],
)
def test_labels_that_cannot_be_matched(change, message):
    with pytest.raises(ValueError, match=message):
        sc.as_trials(**frames(ROWS["default"]) | change)


def test_spikes_that_are_numbered_in_another_order_are_refused():
    with pytest.raises(ValueError, match="spikes lacks drive's neuron 'vm1'"):
        sc.as_trials(drive={"vm1": [1], "vm2": [3]}, reward=[1], threshold=2, spikes={"n2": [1], "n1": [0]})


@pytest.mark.parametrize("dtype", ["category", "Int8", "Float64", "boolean", object])
def test_columns_of_any_type(dtype):
    column = pd.Series([1, 0, None], dtype="Int8").astype(dtype)
    given = dict.fromkeys(("drive", "reward", "spikes", "stimulus"), column)
    trials = sc.as_trials(**given, threshold=0.5, covariates=column.to_frame())
    for name in ("drive", "reward", "spikes", "covariates"):
        np.testing.assert_array_equal(trials[name].values.ravel(), [1, 0, np.nan])
    assert trials.stimulus.values.ravel().tolist() == [1, 0, 0]


@pytest.mark.parametrize("dtype", ["category", "string", object])
def test_text_labels(dtype, tmp_path):
    side = pd.Series(["up", "down", None, "left"], dtype=dtype, name="side")
    trials = sc.as_trials(drive=np.ones(4), reward=np.ones(4), threshold=0, stimulus=side, covariates=side)
    sc.save_trials(trials, tmp_path / "a.nc")
    trials = sc.load_trials(tmp_path / "a.nc")
    assert stimulus_labels(trials, arrays_of(trials)["stimulus"]).tolist() == [["up", "down", "", "left"]]
    np.testing.assert_array_equal(trials.reward[0], [1, 1, np.nan, 1])
    assert trials.covariate.values.tolist() == ["side=down", "side=left"]
    np.testing.assert_array_equal(trials.covariates[0].T, [[0, 1, np.nan, 0], [0, 0, np.nan, 1]])


@pytest.mark.parametrize(
    "labels",
    [
        ["mon", "tue", None, "mon"],
        [1, "1", np.nan, 1],
        [("rat", 1), ("rat", 2), None, ("rat", 1)],
        np.array(["mon", "tue", "", "mon"]),
        np.ma.masked_equal([2**60, 2**60 + 1, 0, 2**60], 0),
        pd.Categorical([0.5, 0.25, None, 0.5]),
        pd.Series(pd.to_datetime(["2020-01-02", "2020-01-01", None, "2020-01-02"])),
    ],
)
def test_clusters_take_any_labels(labels):
    trials = sc.as_trials(drive=np.ones(4), reward=[4, 5, 6, 7], threshold=0, cluster=labels)
    assert (trials.cluster.dims, trials.cluster.dtype) == (("replicate", "window"), np.int32)
    assert trials.cluster.values.tolist() == [[0, 1, 0, 0]]
    np.testing.assert_array_equal(trials.reward[0], [4, 5, np.nan, 7])
    assert cluster_codes(trials, labels).tolist() == [[0, 1, -1, 0]]


def test_clusters_of_existing_trials():
    trials = sc.as_trials(drive=DRIVE, reward=REWARD, threshold=0).assign_coords(
        rat=("replicate", list("xyx"))
    )
    assert cluster_codes(trials, "rat").tolist() == [[0] * 3, [1] * 3, [0] * 3]
    assert cluster_codes(trials, "window").tolist() == [[0, 1, 2]] * 3
    assert cluster_codes(trials.isel(replicate=1), "rat").tolist() == [[0] * 3]
    assert cluster_codes(trials, trials.rat[::-1].roll(replicate=1, roll_coords=True))[:, 0].tolist() == [
        0,
        1,
        0,
    ]
    with pytest.raises(ValueError, match="did you mean 'rat'"):
        cluster_codes(trials, "rats")
    with pytest.raises(ValueError, match="cluster has shape"):
        cluster_codes(trials, "neuron")


def test_clusters_follow_the_rows_of_a_sorted_table():
    table = pd.DataFrame({"z": [1.0, 2, 3], "day": ["mon", "mon", "tue"]}, [2, 0, 1])
    trials = sc.as_trials(drive=table.z, reward=table.z, threshold=0)
    assert cluster_codes(trials, table.day).tolist() == [[0, 0, 1]]
    assert cluster_codes(trials, table.day.sort_index()).tolist() == [[0, 0, 1]]
    assert cluster_codes(trials, "window").tolist() == [[0, 1, 2]]
