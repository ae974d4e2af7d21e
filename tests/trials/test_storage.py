import csv

import numpy as np
import pandas as pd
import pytest

import snn_causal as sc
from snn_causal.trials import save_csv, save_dataset


@pytest.fixture
def trials():
    drive = {"α": np.float32([0.5, np.nan]), "b": np.float32([1, 2])}
    table = sc.as_trials(drive=drive, reward=[1, 2], threshold=1, spikes=[[0, 0], [1, 1]])
    no_links = (("connection", "end"), np.zeros((0, 2), np.int32))
    return table.assign(connections=no_links, drive_problem=("neuron", ["", "feedback"]))


def test_a_round_trip_keeps_everything_and_overwrites_only_on_request(trials, tmp_path):
    path = tmp_path / "trials.nc"
    sc.save_trials(trials, path)
    loaded = sc.load_trials(path)
    assert loaded.identical(trials)
    assert (loaded.drive.dtype, loaded.spikes.dtype) == (np.float32, np.int16)
    with pytest.raises(FileExistsError):
        sc.save_trials(trials.isel(window=[0]), path)
    assert sc.load_trials(path).identical(trials)
    sc.save_trials(loaded.isel(window=[0]), path, overwrite=True)
    assert sc.load_trials(path).sizes["window"] == 1
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "version", "message"), [("other", 1, "format 'other'"), ("snn_causal.trials", 2, "version 2")]
)
def test_other_formats_are_named(trials, tmp_path, name, version, message):
    save_dataset(trials, tmp_path / "a.nc", name, version)
    with pytest.raises(ValueError, match=message):
        sc.load_trials(tmp_path / "a.nc")


@pytest.mark.parametrize("share", [0, 0.1, 0.9])
def test_a_truncated_file_is_named(trials, tmp_path, share):
    path = tmp_path / "a.nc"
    sc.save_trials(trials, path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match="damaged"):
        sc.load_trials(path)


def test_a_file_past_the_limit_is_refused(trials, tmp_path, monkeypatch):
    sc.save_trials(trials, tmp_path / "a.nc")
    monkeypatch.setattr("snn_causal.support.checks.free_memory", lambda: 10)
    with pytest.raises(ValueError, match="GB are free"):
        sc.load_trials(tmp_path / "a.nc")


def test_text_cannot_become_a_formula(tmp_path):
    texts = ["=1+1", "+a", "-a", "@a", " =a", "plain", "", "a\r=1"]
    table = pd.DataFrame({"=name": texts, "kind": pd.Categorical(texts), "effect": -1.5})
    save_csv(table, tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "kind", "effect"]
    assert rows == [
        [text, text, "-1.5"] for text in [*(f"'{text}" for text in texts[:5]), "plain", "", "a\n=1"]
    ]
    assert list(table["=name"]) == texts
