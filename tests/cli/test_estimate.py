import csv
import gzip
import io
import json
import sys
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import snn_causal as sc
from snn_causal.cli import main
from snn_causal.trials.reading import Request, read_trials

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


def by_numpy(table, names=" ", **options):
    text = io.StringIO()
    np.savetxt(text, table.astype(float), header="Reward and z1\n" + names.join(table), **options)
    return text.getvalue()


def by_r(table, separator=" ", quoting=csv.QUOTE_NONNUMERIC):
    """As `write.table` does: the header has no cell for the row names."""
    named = table.rename(index=lambda row: str(row + 1))
    text = named.to_csv(sep=separator, quoting=quoting, na_rep="NA", index_label=False)
    return text.replace('"NA"', "NA").replace("True", "TRUE").replace("False", "FALSE")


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
    "separated by spaces": lambda table: "z1 and reward by day\n" + rewritten(table, " ", na_rep="NA"),
    "aligned": lambda table: table.to_string(index=False),
    "aligned, with an index": lambda table: table.to_string(),
    "savetxt": lambda table: by_numpy(table, footer="the end"),
    "savetxt with commas": lambda table: by_numpy(table, ",", delimiter=","),
    "savetxt with commas in the header only": lambda table: by_numpy(table, ", "),
    "savetxt with commas in the rows only": lambda table: by_numpy(table, delimiter=","),
    "write.table": by_r,
    "write.table with tabs and no quotes": lambda table: by_r(table, "\t", csv.QUOTE_MINIMAL),
    "write.table with commas": lambda table: by_r(table, ","),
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
        (b"z1 cue reward\n1 2 3\n1  3\n", "line 3 has fewer cells"),
        (b"z1,reward\n0.5,1,7\n1.5,2,8\n", "line 2 has more cells"),
        (b"z1,reward\n0,5,1\n0,7,2\n", "line 2 has more cells"),
        (b"PK\3\4\0\0z1,reward", "a binary .csv file"),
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


def write_workbook(path, **sheets):
    with pd.ExcelWriter(path) as book:
        for name, table in sheets.items():
            table.to_excel(book, sheet_name=name, startrow=2, startcol=1, index=False)


def arrays(table):
    return {name: column.to_numpy() for name, column in table.items()}


WRITERS = {
    "utf-16.txt": lambda table, path: table.to_csv(path, sep="\t", encoding="utf-16"),
    "windows.csv": lambda table, path: table.to_csv(path, sep=";", decimal=",", encoding="cp1252"),
    "a.csv": pd.DataFrame.to_csv,
    "a.csv.gz": pd.DataFrame.to_csv,
    "a.csv.bz2": pd.DataFrame.to_csv,
    "a.csv.xz": pd.DataFrame.to_csv,
    "a.xlsx": lambda table, path: write_workbook(path, notes=table[["z2", "cue"]][:3], data=table),
    "rows.mat": lambda table, path: savemat(path, arrays(table)),
    "struct.mat": lambda table, path: savemat(
        path, {"s": arrays(table)}, do_compression=True, oned_as="column"
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_ordinary_files(run, table, tmp_path, name):
    drive = "z1" if name.endswith(".mat") else "é (µV)"
    WRITERS[name](table.rename(columns={"z1": drive}), tmp_path / name)
    printed = run(tmp_path / name, "--drive", f"*{drive}", "--reward", "*reward", "--threshold", 1, "--json")
    wanted = sc.estimate(sc.as_trials(drive=table.z1, reward=table.reward, threshold=1))
    assert effects(printed) == pytest.approx(wanted.effect.values, abs=1e-10)
    if not name.endswith((".txt", ".csv")):
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:300])
        assert "damaged" in run(tmp_path / name, *COLUMNS)


def test_sheets_with_the_same_columns_need_a_choice(run, table, tmp_path):
    table = table[["z1", "reward"]]
    write_workbook(tmp_path / "a.xlsx", monday=table[:9], friday=table)
    assert "sheets monday, friday; choose one with --sheet" in run(tmp_path / "a.xlsx", *COLUMNS)
    assert "up to 1 of 900" in run(tmp_path / "a.xlsx", *COLUMNS, "--sheet", "friday")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.parquet", b"PAR1", "a Parquet file"),
        ("a.XLS", b"", "Excel workbook (.xls)"),
        ("a.json.gz", b"", "a JSON file"),
        ("a.abf", bytes(range(256)), "a binary .abf file"),
        ("a.mat", b"MATLAB 7.3".ljust(124) + b"\0\2IM", "MATLAB 7.3"),
    ],
)
def test_other_formats_are_named(run, tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    assert message in run(tmp_path / name, *COLUMNS)


@pytest.mark.parametrize("name", ["a.csv.gz", "a.xlsx", "a.npz", "a.mat"])
def test_a_packed_file_past_the_limit_takes_no_memory(run, tmp_path, monkeypatch, name):
    path, zeros = tmp_path / name, np.zeros(2**21)
    if name == "a.csv.gz":
        path.write_bytes(gzip.compress(zeros.tobytes()))
    elif name == "a.mat":
        savemat(path, {"s": {"z1": zeros}}, do_compression=True)
    else:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("z1.npy", zeros.tobytes())
    monkeypatch.setattr("snn_causal.support.checks.free_memory", lambda: zeros.nbytes // 2)
    assert "GB are free" in run(path, *COLUMNS)  # and everything is imported
    tracemalloc.start()
    run(path, *COLUMNS)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < zeros.nbytes / 3


def test_text_labels_and_clusters_reach_the_trials(tmp_path):
    rows = [
        "z1,reward,day,cue,side",
        "1,4,1.1,tone a,L",
        "2,5,1.10,7,R",
        "3,6,,tone\xa0a,L",
        "4,7, 1.1 ,tone  a,R",
    ]
    (tmp_path / "a.csv").write_text("\n".join(rows), "utf-8")
    fields = {"drive": "z1", "reward": "reward", "cluster": "day", "stimulus": "cue", "covariates": "side"}
    columns = {field: [name] for field, name in fields.items()}
    trials = read_trials(tmp_path / "a.csv", Request(columns, [1], 0, None, None))
    assert trials.cluster.values.tolist() == [[0, 1, 0, 0]]
    np.testing.assert_array_equal(trials.reward[0], [4, 5, np.nan, 7])
    assert trials.stimulus.values.tolist() == [["tone a", "7", "tone a", "tone a"]]
    assert trials.covariates.sel(covariate="side=R").values.tolist() == [[0, 1, 0, 1]]
    sc.save_trials(trials, tmp_path / "a.nc")
    stored = read_trials(tmp_path / "a.nc", Request({"cluster": ["stimulus"]}, [], 0, None, None))
    assert stored.cluster.values.tolist() == [[0, 1, 0, 0]]


def test_the_command_takes_clusters(run, table, tmp_path):
    table = table.assign(day=[f"day {row // 15}" for row in range(len(table))])
    table.loc[:9, "day"] = None
    table.to_csv(tmp_path / "a.csv")
    trials = sc.as_trials(drive=table.z1, reward=table.reward, threshold=1, cluster=table.day)
    sc.save_trials(trials.rename(cluster="day"), tmp_path / "a.nc")
    for arguments in ([tmp_path / "a.csv", *COLUMNS], [tmp_path / "a.nc"]):
        (found,) = json.loads(run(*arguments, "--cluster", "day", "--json"))
        assert (found["se"], found["n_missing"]) == (pytest.approx(sc.estimate(trials).se.item()), 10)


@pytest.fixture(scope="module")
def session():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(1, 0.4, (3000, 3)), columns=["z1", "licks", "speed"]).round(5)
    table["fired"], table["trial"] = table.z1 > 1, [f"t{row // 3}" for row in range(3000)]
    table["licks"] += table.fired.shift(1, fill_value=False)
    table["reward"] = (table.fired + table.speed)[::3].reindex(table.index)  # given once, in the first row
    return table


@pytest.fixture
def rows_file(session, tmp_path):
    session.to_csv(tmp_path / "rows.csv", index=False)
    return tmp_path / "rows.csv"


def test_horizons_and_outcomes_give_what_python_gives(run, session, rows_file):
    asked = [
        "--window",
        "20 ms",
        "--horizon",
        "20ms",
        "--horizon",
        0.04,
        "--outcome",
        "licks,speed",
        "--per-spike",
    ]
    rows = pd.DataFrame(json.loads(run(rows_file, *COLUMNS, "--spikes", "fired", *asked, "--json")))
    trials = sc.as_trials(
        drive=session.z1, reward=session.reward, threshold=1, spikes=session.fired, window=0.02
    )
    expected = sc.estimate(trials, horizon=[0.02, 0.04], outcome=session[["licks", "speed"]], per_spike=True)
    np.testing.assert_allclose(rows.effect, expected.effect.values.ravel())
    assert (abs(rows.effect - [0, 0, 1, 0]) < 3.5 * rows.se).all()
    header = run(rows_file, *COLUMNS, *asked).splitlines()[0].split()
    assert header[:3] == ["horizon", "neuron", "target"]
    assert "net" in header


def test_episodes_get_an_estimate_for_each_time(run, rows_file):
    rows = pd.DataFrame(
        json.loads(run(rows_file, *COLUMNS, "--episode", "trial", "--window", 0.05, "--json"))
    )
    assert rows.time.tolist() == [0, 0.05, 0.1]
    assert (abs(rows.effect - [1, 0, 0]) < 3.5 * rows.se).all()
    assert len(json.loads(run(rows_file, *COLUMNS, "--episode", "trial", "--no-by-time", "--json"))) == 1


@pytest.mark.parametrize(
    "asked",
    [["--horizon", 2], ["--horizon", "1,3"], ["--outcome", "licks,speed"], ["--episode", "trial"]],
    ids=lambda asked: " ".join(map(str, asked)),
)
def test_each_kind_of_effect_has_a_picture(run, rows_file, tmp_path, asked):
    assert "effect" in run(rows_file, *COLUMNS, *asked, "--plot", tmp_path / "effect.png")
    assert (tmp_path / "effect.png").read_bytes().startswith(b"\x89PNG")


def test_stored_trials_name_their_outcome_and_keep_their_window(run, session, tmp_path):
    trials = sc.as_trials(
        drive=session.z1, reward=session.speed, threshold=1, spikes=session.fired, window=0.02
    )
    sc.save_trials(trials, tmp_path / "trials.nc")
    (row,) = json.loads(run(tmp_path / "trials.nc", "--outcome", "spikes", "--json"))
    assert (row["target"], row["effect"]) == (0, pytest.approx(1))
    assert "--window does not apply" in run(tmp_path / "trials.nc", "--window", "10 ms")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--horizon", "40 ms"], "the windows' length is unknown"),
        (["--horizon", "soon"], "horizon has 'soon'"),
        (["--outcome", "lick"], "did you mean 'licks'"),
    ],
)
def test_bad_horizons_and_outcomes(run, rows_file, arguments, message):
    assert message in run(rows_file, *COLUMNS, *arguments)
