"""A stored sweep resumes, grows, survives damage, and keeps to its own settings."""

import errno
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import snn_causal as sc
from snn_causal.support.provenance import REVISIONS
from snn_causal.sweeps import workers

GRID = {"correlation": [0.0, 0.3, 0.6], "weights[0]": [0, 12]}
pytestmark = pytest.mark.usefixtures("small_tasks")


def sweep(out=None, grid=GRID, **changes):
    return sc.sweep(**{"grid": grid, "duration": 10, "seed": 1, "threads": 1, "out": out, **changes})


def contents(folder):
    return {
        path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*")
    }


def points(computed):
    found = {point for point, _ in computed}
    computed.clear()
    return found


@pytest.fixture(scope="module")
def clean():
    return sweep()


def test_files_hold_the_results_and_a_second_run_computes_nothing(tmp_path, clean, computed):
    sweep(tmp_path)
    assert len(points(computed)) == 6
    xr.testing.assert_identical(sweep(tmp_path), clean)
    assert not computed
    xr.testing.assert_equal(xr.load_dataset(tmp_path / "results.nc"), clean)
    table = pd.read_csv(tmp_path / "results.csv")
    assert list(table)[:4] == [*GRID, "method", "neuron"]
    np.testing.assert_allclose(table.effect, clean.effect.values.ravel(), rtol=1e-12)


def test_new_values_compute_only_new_points(tmp_path, clean, computed):
    sweep(tmp_path, {"weights[0]": [12.0], "correlation": [0.6, 0]})
    computed.clear()
    xr.testing.assert_identical(sweep(tmp_path), clean)
    assert points(computed) == {0, 2, 3, 4}
    xr.testing.assert_identical(sweep(tmp_path, {**GRID, "correlation": [0.3]}), clean.sel(correlation=[0.3]))
    xr.testing.assert_identical(sweep(tmp_path), clean)
    assert not computed


def test_a_new_estimator_value_computes_only_that_estimator(tmp_path, computed):
    sweep(tmp_path, {"bandwidth": [0.2]})
    computed.clear()
    grown = sweep(tmp_path, {"bandwidth": [0.2, 0.4]})
    assert len(computed) == 1
    xr.testing.assert_identical(grown, sweep(grid={"bandwidth": [0.2, 0.4]}))


@pytest.mark.parametrize("damage", ["empty", "truncated", "flipped"])
def test_a_damaged_part_loses_only_its_points(tmp_path, clean, computed, damage):
    sweep(tmp_path)
    computed.clear()
    part = min(tmp_path.glob("parts/*.npz"))
    data = part.read_bytes()
    flipped = data[:100] + bytes([data[100] ^ 1]) + data[101:]
    part.write_bytes({"empty": b"", "truncated": data[:-40], "flipped": flipped}[damage])
    with pytest.warns(UserWarning, match="is damaged"):
        xr.testing.assert_identical(sweep(tmp_path), clean)
    assert len(points(computed)) == 2


@pytest.mark.parametrize("threads", [1, 2])
def test_a_failed_write_loses_only_the_work_in_flight(tmp_path, clean, computed, monkeypatch, threads):
    write = np.savez_compressed

    def until_full(path, **arrays):
        if len(list(tmp_path.glob("parts/*.npz"))) < 2:
            return write(path, **arrays)
        path.write_bytes(b"PK")
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(np, "savez_compressed", until_full)
        with pytest.raises(OSError, match="No space"):
            sweep(tmp_path, threads=threads)
    assert len(list(tmp_path.glob("parts/*"))) == 3  # two parts and the settings
    computed.clear()
    xr.testing.assert_identical(sweep(tmp_path), clean)
    assert len(points(computed)) == 2


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"seed": 2}, "seed is 1 there and 2 here"),
        ({"duration": 11}, "duration"),
        ({"replicates": 2}, "replicates"),
        ({"model": "adaptive"}, "model"),
        ({"settings": {"tau": 0.5}}, "tau is unset there"),
        ({"estimate": {"order": 0}}, "order"),
        ({"grid": {"correlation": [0.0]}}, "axes"),
        ({"pool": False}, "pool"),
        ({"neurons": [1]}, "neurons"),
        ({"precision": "float64"}, "precision"),
    ],
)
def test_other_settings_are_refused_and_the_folder_is_left(tmp_path, change, named):
    grid = {"correlation": [0.0], "weights[0]": [12]}
    sweep(tmp_path, grid)
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=f"holds other settings: {named}"):
        sweep(tmp_path, **{"grid": grid, **change})
    assert contents(tmp_path) == before


@pytest.mark.parametrize("place", ["model", "settings"])
def test_another_python_reward_is_refused(tmp_path, computed, place):
    def scaled(factor):
        def cost(trace):
            return factor * trace[:, 0]

        return {place: sc.presets.two_neuron(reward=cost) if place == "model" else {"reward": cost}}

    assert '"reward": "cost (' in sweep(tmp_path, {}, **scaled(2)).settings
    computed.clear()
    sweep(tmp_path, {}, **scaled(2))
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=r"reward is 'cost \(\w+\)' there and 'cost \(\w+\)' here"):
        sweep(tmp_path, {}, **scaled(3))
    assert contents(tmp_path) == before
    assert not computed


def test_rewards_on_an_axis_are_known_by_what_they_do(tmp_path):
    first, second = (lambda trace: trace[:, 0]), (lambda trace: trace[:, 1])
    sweep(tmp_path, {"reward": [first]})
    xr.testing.assert_identical(*(sweep(out, {"reward": [second, first]}) for out in (tmp_path, None)))


def test_someone_elses_results_are_not_replaced(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(ValueError, match=r"holds a results\.csv"):
        sweep(tmp_path)
    with pytest.raises(ValueError, match="no folder"):
        sweep(tmp_path / "results.csv" / "inside")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_two_sweeps_can_share_a_folder(tmp_path, clean):
    with ThreadPoolExecutor(2) as pool:
        for results in [*pool.map(sweep, [tmp_path] * 2), sweep(tmp_path)]:
            xr.testing.assert_identical(results, clean)


def test_of_two_different_sweeps_in_an_empty_folder_the_slower_is_refused(tmp_path, clean, monkeypatch):
    compute = workers.compute

    def overtaken(*arguments):
        monkeypatch.setattr(workers, "compute", compute)
        sweep(tmp_path)
        return compute(*arguments)

    monkeypatch.setattr(workers, "compute", overtaken)
    with pytest.raises(ValueError, match="seed is 1 there and 2 here"):
        sweep(tmp_path, seed=2)
    xr.testing.assert_identical(sweep(tmp_path), clean)


def test_text_cannot_become_a_formula(tmp_path):
    sweep(tmp_path, {"reward": ["-trace[0]", "+trace[1]"]})
    assert set(pd.read_csv(tmp_path / "results.csv").reward) == {"'-trace[0]", "'+trace[1]"}


def test_other_versions_keep_the_points_and_are_named(tmp_path, clean, computed, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("snn_causal.sweeps.origins.versions", lambda: '{"numpy": "1.0"}')
        sweep(tmp_path, {**GRID, "correlation": [0.0]})
    computed.clear()
    results = sweep(tmp_path)
    assert points(computed) == {2, 3, 4, 5}
    xr.testing.assert_identical(results.drop_vars("made_by"), clean.drop_vars("made_by"))
    assert ((results.made_by == "numpy 1.0") == (results.correlation == 0)).all()


@pytest.mark.parametrize(("model", "again"), [("two_neuron", 0), (sc.presets.two_neuron(), 4)])
def test_a_changed_simulation_outdates_all_that_rests_on_it(tmp_path, computed, monkeypatch, model, again):
    sweep(tmp_path, {}, model=model)
    monkeypatch.setitem(REVISIONS, "simulation of other models", 99)
    computed.clear()
    sweep(tmp_path, {}, model=model, refresh=True)
    assert len(computed) == again  # the activity, the truth and two estimators


@pytest.mark.filterwarnings("ignore:replay is costly")
def test_a_truth_stored_for_another_sample_of_neurons_is_kept_until_a_refresh(tmp_path, monkeypatch):
    def sampling(neuron, **changes):
        monkeypatch.setattr("snn_causal.sweeps.shapes.affordable_neurons", lambda *_: np.array([neuron]))
        return sweep(tmp_path, {}, **changes)

    first = sampling(1)
    with pytest.warns(UserWarning, match="`outdated` marks them"):
        xr.testing.assert_equal(sampling(0).at_threshold, first.at_threshold)
    for refresh in (True, False):
        assert sampling(0, refresh=refresh).at_threshold.notnull().values.tolist() == [True, False]
