"""What release 0.1.0 stored opens whole, and its unfinished work resumes. write.py made these files."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.figure import Figure

import snn_causal as sc

HERE = Path(__file__).parent
RELEASED = "snn_causal 0.1.0, brian2 2.9.0, numba 0.68.1, numpy 1.0.0"  # see the fixture `stored`
GRID = {"correlation": [0.0, 0.5, 0.7, 0.9]}  # the folder holds the first two


@pytest.fixture
def stored(tmp_path):
    """A copy of the files. Its sweeps name a NumPy that is not installed, as they will after an upgrade."""
    folder = Path(shutil.copytree(HERE, tmp_path / "stored"))
    for path in folder.glob("*/parts/settings.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"numpy version": "1.0.0"}))
    return folder


def plain(name):
    """A result's variables and attributes, as that release held them in memory."""
    with np.load(HERE / f"{name}.npz") as file:
        variables = {key: file[key] for key in file if not key.startswith("attribute ")}
        return variables, {key.split()[1]: file[key].item() for key in file if key not in variables}


def assert_holds(dataset, variables):
    for name, values in variables.items():
        np.testing.assert_array_equal(np.array(dataset[name].values.tolist()), values, err_msg=name)


@pytest.mark.parametrize(("name", "load"), [("trials", sc.load_trials), ("curves", sc.load_curves)])
def test_results_open_whole(name, load):
    opened, (variables, attributes) = load(HERE / f"{name}.nc"), plain(name)
    assert_holds(opened, variables)
    assert attributes.items() <= opened.attrs.items()


def test_opened_results_can_be_used():
    assert sc.estimate(sc.load_trials(HERE / "trials.nc"), "observed", check=False).effect.notnull().all()
    curves = sc.load_curves(HERE / "curves.nc")
    gains = sc.learned_network(sc.presets.banana(), curves, run=1).layers[0].values["w"].value
    np.testing.assert_array_equal(gains, curves.weights[1, -1])


def test_a_model_file_gives_the_same_description():
    """Checkpoints and sweeps know their network by this text, so a new field at its default stays out."""
    assert sc.load_network(HERE / "model.toml").json == (HERE / "model.json").read_text()


@pytest.mark.filterwarnings("ignore:.*was begun with bandwidth")
@pytest.mark.parametrize(
    ("checkpoint", "unbroken", "model", "arguments"),
    [
        ("checkpoint", "unbroken", "banana", {"duration": 4, "runs": 2}),
        ("checkpoint", "unbroken", "banana", {"duration": 4, "runs": 2, "bandwidth": 0.3}),
        pytest.param(
            "synapses", "synapses", "poisson", {"rule": "rstdp", "duration": 2}, marks=pytest.mark.slow
        ),
    ],
)
def test_a_checkpoint_resumes_to_that_releases_unbroken_run(stored, checkpoint, unbroken, model, arguments):
    network, path = getattr(sc.presets, model)(), stored / f"{checkpoint}.nc"
    with pytest.raises(ValueError, match="has reached"):  # so the file is read, not started afresh
        sc.learn(network, **{**arguments, "duration": 0.5}, seed=1, checkpoint=path)
    resumed = sc.learn(network, **arguments, seed=1, checkpoint=path)
    for name, values in plain(unbroken)[0].items():
        if values.dtype.kind == "f":  # another processor may round differently
            np.testing.assert_allclose(resumed[name], values, rtol=1e-4, atol=1e-7, err_msg=name)


def test_a_checkpoint_keeps_the_former_default_bandwidth_each_time_it_resumes(stored):
    network, arguments = sc.presets.banana(), {"runs": 2, "seed": 1, "checkpoint": stored / "checkpoint.nc"}
    for duration in (3, 4):
        with pytest.warns(UserWarning, match="begun with bandwidth=0.3"):
            resumed = sc.learn(network, duration=duration, **arguments)
    np.testing.assert_allclose(resumed.weights, plain("unbroken")[0]["weights"], rtol=1e-4)
    assert json.loads(resumed.options)["bandwidth"] == [0.3, 0.3]
    afresh = sc.learn(network, duration=4, resume=False, **arguments)
    assert json.loads(afresh.options)["bandwidth"] is None


def test_a_learning_sweep_goes_on_with_the_former_default_bandwidth(stored, computed):
    def sweep(rates, out=stored / "learning_sweep", **learn):
        return sc.sweep("banana", {"rate": rates}, 2, learn=learn, out=out)

    with pytest.warns(UserWarning, match="begun with bandwidth=0.3"):
        sweep([30, 60])
    sweep([30, 60, 90], bandwidth=0.3)
    with pytest.warns(UserWarning, match="begun with bandwidth=0.3"):
        resumed = sweep([30, 60, 90])
    assert [point for point, _ in computed] == [1, 2]
    assert not resumed.outdated.any()
    fixed, automatic = (sweep([30, 60, 90], None, bandwidth=given).final_weights for given in (0.3, None))
    np.testing.assert_allclose(resumed.final_weights, fixed, rtol=1e-6)
    assert not np.allclose(resumed.final_weights, automatic, rtol=1e-6)
    for other in ("auto", 0.2):
        with pytest.raises(ValueError, match="holds other settings: bandwidth"):
            sweep([30], bandwidth=other)


def test_a_half_done_sweep_resumes_and_marks_the_earlier_estimates(stored, computed):
    with pytest.warns(UserWarning, match="2 of 4 points were stored by a release with another estimator"):
        results = sc.sweep("two_neuron", GRID, 40, seed=1, out=stored / "sweep")
    assert {point for point, _ in computed} == {2, 3}
    kept, added = results.isel(correlation=[0, 1]), results.isel(correlation=[2, 3])
    assert_holds(kept, plain("sweep")[0])
    assert kept.n_missing.isnull().all()  # that release did not store it
    assert kept.outdated.all()
    assert (kept.made_by == RELEASED).all()
    xr.testing.assert_equal(added, sc.sweep("two_neuron", {"correlation": [0.7, 0.9]}, 40, seed=1))
    assert not added.outdated.any()
    assert f"numpy {np.__version__}" in added.made_by.values[0, 0]
    assert results.outdated_points == 2

    table = pd.read_csv(stored / "sweep" / "results.csv")
    assert table.outdated.tolist() == (table.correlation <= 0.5).tolist()
    xr.testing.assert_equal(xr.load_dataset(stored / "sweep" / "results.nc"), results)
    ax = sc.plot.sweep(results, ax=Figure().add_subplot())
    crossed = [line.get_xdata().tolist() for line in ax.lines if line.get_label() == "outdated point"]
    assert crossed == [[0, 0.5]] * 2


@pytest.mark.filterwarnings("error::UserWarning")
def test_refresh_computes_only_what_is_outdated_and_removes_nothing(stored, computed):
    out, grid = stored / "sweep", {"correlation": [0.0, 0.5]}
    (earlier,) = out.glob("parts/*.npz")
    results = sc.sweep("two_neuron", grid, 40, seed=1, out=out, refresh=True)
    assert {json.loads(measure)["method"] for _, measure in computed} == {"discontinuity", "observed"}
    assert earlier.exists()
    assert not results.outdated.any()
    assert results.made_by.values[0, 0].endswith(f"; activity: {RELEASED}; truth: {RELEASED}")
    for name in ("0", "z"):  # whichever part is read first, the new numbers stand
        earlier = earlier.rename(earlier.with_name(f"{name * 33}.npz"))
        xr.testing.assert_identical(sc.sweep("two_neuron", grid, 40, seed=1, out=out), results)
    xr.testing.assert_equal(results.effect, sc.sweep("two_neuron", grid, 40, seed=1).effect)


@pytest.mark.filterwarnings("ignore:replay is costly", "ignore:1 of 2 points were stored")
def test_a_large_networks_sample_of_neurons_opens_whole_and_a_refresh_adds_the_others(stored, computed):
    def sweep(**changes):
        grid, out = {"correlation": [0.2, 0.4]}, stored / "sampled_sweep"
        return sc.sweep("recurrent", grid, 10, seed=1, settings={"size": 120}, out=out, **changes)

    results, variables = sweep(), plain("sampled_sweep")[0]
    assert {point for point, _ in computed} == {1}
    assert_holds(results.isel(correlation=[0]).sel(neuron=variables["neuron"]), variables)
    assert results.rate.count("neuron").values.tolist() == [83, 120]
    assert results.outdated.values.tolist() == [[True, True], [False, False]]
    computed.clear()
    refreshed = sweep(refresh=True)
    assert "truth" not in {measure for _, measure in computed}
    xr.testing.assert_equal(refreshed.at_threshold, results.at_threshold)
    assert refreshed.rate.notnull().all()
    xr.testing.assert_identical(sweep(), refreshed)


@pytest.mark.filterwarnings("ignore:.*were stored by a release", "ignore:.*was begun with bandwidth")
@pytest.mark.parametrize(
    ("folder", "arguments", "outdated"),
    [
        (
            "model_sweep",
            {"model": HERE / "model.toml", "grid": {"first.correlation": [0]}, "duration": 2},
            True,
        ),
        ("gain_sweep", {"model": "deep", "grid": {"w": [20]}, "duration": 1, "settings": {"size": 2}}, True),
        ("learning_sweep", {"model": "banana", "grid": {"rate": [30]}, "duration": 2, "learn": {}}, False),
    ],
)
def test_other_sweeps_keep_their_points(stored, computed, folder, arguments, outdated):
    for _ in range(2):  # the first opening rewrites the folder's settings
        results = sc.sweep(**arguments, truth=False, out=stored / folder)
        assert not computed
        assert results.mean_reward.notnull().all()
        assert (results.made_by == RELEASED).all()
        assert (results.outdated == outdated).all()
