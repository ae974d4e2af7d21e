"""The command that makes the figures, its verdicts, and the figures that are stored."""

import ast
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import image
from matplotlib.colors import to_rgb
from scipy import stats

import snn_causal as sc
from experiments.__main__ import main
from experiments.paper import ALL, folder, grids
from experiments.paper.claims import OURS, Claim, judge, tally, verdict
from experiments.paper.tables import percent_of, summary

ROOT = Path(__file__).parents[2]
FIGURES = ROOT / "figures"


def contents(path):
    return {file.name: file.read_bytes() for file in path.iterdir()}


@pytest.mark.parametrize(
    ("intervals", "expected"),
    [
        ([(1, 2), (3, 4)], "holds"),
        ([(-2, -1), (11, 12)], "does not hold"),
        ([(1, 2), (11, 12), (9, 11)], "holds in part"),
        ([(1, 2), (9, 11)], "undecided"),
        ([(-1, 1), (11, 12)], "undecided"),
        ([(-1, 11)], "undecided"),
        ([(1, 2), (np.nan, np.nan)], "undecided"),
        ([], "undecided"),
    ],
)
def test_a_verdict_follows_the_intervals(intervals, expected):
    cases = pd.DataFrame(intervals, columns=["low", "high"], dtype=float)
    assert verdict(cases.low, cases.high, 0, 10) == expected


@given(st.integers(0, 10**6), st.integers(2, 30), st.floats(-2, 2))
def test_a_one_sided_verdict_is_students_test(seed, runs, centre):
    values = np.random.default_rng(seed).normal(centre, 1, runs)
    test = stats.ttest_1samp(values, 0)
    expected = "undecided" if test.pvalue > 0.05 else "holds" if test.statistic > 0 else "does not hold"
    tables = {"gain": summary(xr.DataArray([*values, np.nan], dims="replicate"))}
    assert judge(Claim("1", "", "", "gain", "gain", above=0), tables)[-1] == expected


def test_our_claims_are_counted_apart_from_the_papers():
    tables = {"gain": pd.DataFrame({"mean": [1], "se": 0.01, "n": 10})}
    claims = [
        Claim("1", "", paper, "", "gain", above=bound) for paper, bound in (("1", 0), ("2", 2), (OURS, 0))
    ]
    counts = tally(pd.DataFrame([judge(claim, tables) for claim in claims], columns=folder.COLUMNS))
    assert counts.to_numpy().tolist() == [[1, 0, 1, 0], [1, 0, 0, 0]]


def test_a_ratio_of_means_has_the_bootstraps_standard_error():
    random = np.random.default_rng(0)
    reference = random.exponential(1, 1000)
    values = 3 * reference + random.normal(0, 1, 1000)
    found = summary(percent_of(*(xr.DataArray(each, dims="replicate") for each in (values, reference))))
    picks = random.integers(1000, size=(2000, 1000))
    resampled = 100 * values[picks].mean(axis=1) / reference[picks].mean(axis=1)
    assert found["mean"].item() == pytest.approx(100 * values.mean() / reference.mean())
    assert found.se.item() == pytest.approx(resampled.std(), rel=0.06)


def test_the_scripts_use_public_names_only():
    scripts = ROOT / "experiments"
    for path in [*scripts.glob("*.py"), *scripts.glob("paper/*.py"), *scripts.glob("digits/*.py")]:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert "snn_causal." not in ast.unparse(node), path
            elif isinstance(node, ast.Attribute) and ast.unparse(node.value) == "sc":
                assert node.attr in sc.__all__, path


def test_angles_are_not_folded_and_missing_estimates_count_as_worst():
    estimate = xr.DataArray([[-1, 1], [2, 0], [np.nan, 0]], dims=("w1", "neuron"))
    target = xr.DataArray([1, 0], dims="neuron")
    np.testing.assert_allclose(grids.angle(estimate, target), [135, 0, np.nan])
    errors = grids.relative_error(0.42 * estimate, target).expand_dims(["w2", "replicate"])
    shares = grids.histogram(errors).set_index("error").share
    assert shares[shares > 0].rename(lambda edge: round(edge, 2)).round().to_dict() == {0.15: 33, 1: 67}


@pytest.fixture(scope="module")
def made_once(tmp_path_factory):
    out = tmp_path_factory.mktemp("made")
    main(["fig1", "--out", str(out), "--pdf"])
    return out


@pytest.fixture
def made(made_once, tmp_path):
    return shutil.copytree(made_once, tmp_path / "made", ignore=shutil.ignore_patterns("*.pdf"))


def test_a_figure_has_its_closed_form_and_is_remade_alike(made, made_once):
    gap = folder.load(made / "fig1.csv")["gap"].set_index("case")
    assert (abs(gap["mean"] - pd.Series({"independent": 0, "confounded": 140})) < 4 * gap.se).all()
    assert (made_once / "fig1.pdf").read_bytes().startswith(b"%PDF")
    before = contents(made)
    main(["FIG1", "--out", str(made)])
    assert contents(made) == before


def test_other_results_are_replaced_only_on_request(made):
    before = contents(made)
    for options, reason in (
        (["fig1", "--seed", "1"], "seed 0; give another --out, or --overwrite"),
        (["fig1", "--quick", "--overwrite"], "--quick never replaces"),
        (["fig2", "--quick"], "--quick never replaces"),
        (["fig2", "--redraw"], "fig2.csv is missing"),
        (["fig33"], "'fig33' is unknown; choose from: .*fig3,"),
        (["fig1", "--seed", "-1"], "seed is -1"),
    ):
        with pytest.raises(SystemExit, match=reason):
            main([*options, "--out", str(made)])
    assert contents(made) == before
    main(["fig1", "--seed", "1", "--overwrite", "--out", str(made)])
    assert contents(made)["fig1.csv"] != before["fig1.csv"]


def test_numbers_that_a_script_has_outgrown_are_named_and_can_be_remade(made):
    stored = made / "fig1.csv"
    stored.write_text(stored.read_text().replace("\ndensity,", "\nolder,"))
    with pytest.raises(SystemExit, match="make fig1 again"):
        main(["fig1", "--redraw", "--out", str(made)])
    main(["fig1", "--out", str(made)])
    assert "density" in folder.load(stored)


@pytest.mark.parametrize("name", ["fig1.png", "fig1.csv", "claims.csv"])
def test_a_strangers_file_is_kept(tmp_path, name):
    (tmp_path / name).write_text("my,own\n1,2\n")
    with pytest.raises(SystemExit, match=name):
        main(["fig1", "--out", str(tmp_path)])
    assert contents(tmp_path) == {name: b"my,own\n1,2\n"}


def test_quick_mode_has_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    main(["fig1", "--quick"])
    assert list(Path("figures").iterdir()) == [Path("figures/quick")]


def test_redrawing_needs_no_simulation(tmp_path, monkeypatch):
    shutil.copy(FIGURES / "figS2.csv", tmp_path)
    monkeypatch.setattr(folder.script("figS2"), "measure", None)
    main(["figS2", "--redraw", "--out", str(tmp_path)])
    pixels = image.imread(tmp_path / "figS2.png")[..., :3]
    assert (
        np.isclose(pixels, to_rgb(sc.plot.shades(sc.plot.COLORS["observed"], 5)[0]), atol=0.01).all(2).any()
    )


def test_the_stored_verdicts_follow_from_the_stored_numbers_and_are_in_the_docs(tmp_path):
    for name in ALL:
        shutil.copy(FIGURES / f"{name}.csv", tmp_path)
    claims, page = folder.write_claims(tmp_path), (ROOT / "docs" / "paper.md").read_text("utf-8")
    pd.testing.assert_frame_equal(claims, pd.read_csv(FIGURES / "claims.csv"))
    for row in claims.itertuples(index=False):
        assert f"| {row.panel} | {row.claim} | {row.paper} | {row.measured} | **{row.verdict}** |" in page
    for source, counts in zip(("The paper's", "Ours"), tally(claims).to_numpy(), strict=True):
        assert f"| {source} | {' | '.join(map(str, counts))} |" in page
    assert sum(file.stat().st_size for file in FIGURES.glob("*.*")) < 10e6


def test_the_stored_effects_match_an_independent_simulator():
    """Its values, from 3 million windows, have a sampling error of 0.01."""
    effects = folder.load(FIGURES / "fig3.csv")["effect"]
    observed = effects.query("method == 'observed' and order == 0 and bandwidth == 1")
    assert (abs(observed["mean"] - [4.84, 4.59, 4.28, 3.90, 3.57]) < 4 * np.hypot(observed.se, 0.01)).all()


def test_panels_letter_their_capitals_and_graphs_name_an_unknown_node():
    _, axes = sc.plot.panels("AaB", 2)
    assert [[text.get_text() for text in ax.texts] for ax in axes.values()] == [["A"], [], ["B"]]
    with pytest.raises(ValueError, match="'z' is unknown"):
        sc.plot.graph({"x": (0, 0)}, [("x", "z")], ax=axes["a"])


@pytest.mark.slow
def test_quick_mode_makes_every_figure(tmp_path):
    main(["paper", "figS3", "extra", "--quick", "--out", str(tmp_path)])
    for name in ALL:
        assert image.imread(tmp_path / f"{name}.png").std() > 0.05
        assert list(folder.load(tmp_path / f"{name}.csv")) == list(folder.load(FIGURES / f"{name}.csv"))
    quick, full = (pd.read_csv(place / "claims.csv") for place in (tmp_path, FIGURES))
    assert list(quick.claim) == list(full.claim)
    assert not quick.measured.str.contains("nan|no run").any()
    assert set(quick.verdict[quick.panel.isin(["1D", "3B", "S2A"])]) == {"holds"}
