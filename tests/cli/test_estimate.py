import json
import sys

import numpy as np
import pandas as pd
import pytest

import snn_causal as sc
from snn_causal.cli import main

COLUMNS = ["--drive", "z1", "--reward", "reward", "--threshold", "1"]


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(1, 0.4, (900, 3)), columns=["z1", "z2", "pupil"]).round(5)
    frame["fired"], frame["cue"] = frame.z1 > 1, random.integers(2, size=900)
    frame["reward"] = (2 * frame.fired - (frame.z2 > 1) + frame.pupil + random.normal(0, 0.2, 900)).round(5)
    frame.loc[5, "reward"] = np.nan
    return frame


@pytest.fixture
def run(monkeypatch, capsys):
    """Gives what the command prints, or its error line."""

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["snn-causal", "estimate", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code or capsys.readouterr().out

    return command


def effects(printed):
    return [row["effect"] for row in json.loads(printed)]


def rewritten(table, separator=",", **options):
    return table.to_csv(index=False, sep=separator, lineterminator="\n", **options)


SAVED = {
    "clean": rewritten,
    "tabs": lambda table: rewritten(table, "\t"),
    "semicolons and decimal commas": lambda table: rewritten(table, ";", decimal=","),
    "quoted decimal commas": lambda table: rewritten(table, decimal=","),
    "byte-order mark": lambda table: "\ufeff" + rewritten(table),
    "capitals": lambda table: rewritten(table).upper(),
    "Windows lines": lambda table: rewritten(table).replace("\n", "\r\n"),
    "empty rows": lambda table: "\n" + rewritten(table).replace("\n", "\n,,,,,\n\n", 9),
    "title rows": lambda table: 'Reward, by 5" probe; day 2\nreward,,,,,\n' + rewritten(table),
    "spaces": lambda table: rewritten(table).replace(",", " , "),
    "trailing separators": lambda table: rewritten(table).replace("\n", ",\n"),
    "R's missing values": lambda table: rewritten(table, na_rep="NA"),
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_table_as_people_save_it(run, table, tmp_path, saved):
    (tmp_path / "a.csv").write_bytes(SAVED[saved](table).encode())
    (found,) = json.loads(run(tmp_path / "a.csv", *COLUMNS, "--spikes", "fired", "--json"))
    wanted = sc.estimate(sc.as_trials(drive=table.z1, reward=table.reward, threshold=1))
    assert found["effect"] == pytest.approx(wanted.effect.item(), abs=1e-10)
    assert (found["n_missing"], found["first_stage"]) == (1, 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no header row"),
        (b"z1,reward\n", "no rows"),
        (b"z1,rewards\n1,2\n", "did you mean 'rewards'"),
        (b"z1,z1,reward\n1,2,3\n", "names 2 columns"),
        (b"z1,reward\n1,2\n\n1,inf\n", "line 4 has 'inf' in column 'reward', which is infinite"),
        (b"z1,reward\n1,2\n3 mV,1\n", "line 3 has '3 mV' in column 'z1'"),
        (b"z1,reward\n1,2\n1,5,2\n", "line 3 has more cells"),
        (b"z1,reward\n0,5,1,5\n", "longer than its header"),
        (b"z1;reward\n1;1,234\n", "ambiguous"),
        (b"z1;reward\n0,5;1.234\n", "not a number with the decimal mark ','"),
        ("z1,reward\n1,2\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_table_gets_its_cause(run, tmp_path, content, message):
    (tmp_path / "a.csv").write_bytes(content)
    assert message in run(tmp_path / "a.csv", *COLUMNS)


def test_a_row_of_missing_values_is_counted(run, table, tmp_path):
    (tmp_path / "a.csv").write_text(rewritten(table[["z1", "reward"]]) + "NA,NA\n,\n")
    assert "up to 2 of 901" in run(tmp_path / "a.csv", *COLUMNS)


def test_every_format_gives_the_librarys_numbers(run, table, tmp_path):
    trials = sc.as_trials(drive=table[["z1", "z2"]], reward=table.reward, threshold=1, covariates=table.pupil)
    wanted = pytest.approx(sc.estimate(trials, adjust=True, bandwidth=(0.3, np.inf)).effect.values)
    options = ["--bandwidth", 0.3, "--bandwidth", "inf", "--json"]
    named = ["--reward", "reward", "--threshold", 1, "--covariates", "pupil", *options]
    table.to_csv(tmp_path / "a.tsv", sep="\t")
    np.savez(tmp_path / "a.npz", z=table[["z1", "z2"]], reward=table.reward, pupil=table.pupil)
    sc.save_trials(trials, tmp_path / "a.nc")
    for drives in (["--drive", "z*"], ["--drive", "z1,z2"], ["--drive", "z1", "--drive", "Z2"]):
        assert effects(run(tmp_path / "a.tsv", *drives, *named)) == wanted
    assert effects(run(tmp_path / "a.npz", "--drive", "z", *named)) == wanted
    assert effects(run(tmp_path / "a.nc", "--adjust", *options)) == wanted
    assert "--threshold does not apply" in run(tmp_path / "a.nc", "--threshold", 2)


def test_archives_hold_numbers_only(run, tmp_path):
    np.savez(tmp_path / "a.npz", z1=np.array([{}], object), reward=[1.0])
    assert "Python objects" in run(tmp_path / "a.npz", *COLUMNS)
    (tmp_path / "b.npz").write_bytes((tmp_path / "a.npz").read_bytes()[:100])
    assert "damaged" in run(tmp_path / "b.npz", *COLUMNS)


def test_reasons_stimuli_and_the_written_table(run, table, tmp_path):
    table.to_csv(tmp_path / "a.csv")
    arguments = [tmp_path / "a.csv", *COLUMNS, "--drive", "z2", "--threshold", 9, "--stimulus", "cue"]
    assert "No estimate for stimulus 1, neuron z2: too few" in run(*arguments, "--out", tmp_path / "b.csv")
    written = pd.read_csv(tmp_path / "b.csv")
    assert written.effect.isna().tolist() == [False, True, False, True]
    assert effects(run(*arguments, "--json")) == pytest.approx(
        [written.effect[0], None, written.effect[2], None]
    )
    assert "already exists" in run(*arguments, "--out", tmp_path / "b.csv")
    assert "--reward is missing" in run(tmp_path / "a.csv", "--drive", "z1")
    assert "one role" in run(tmp_path / "a.csv", *COLUMNS, "--covariates", "reward")
