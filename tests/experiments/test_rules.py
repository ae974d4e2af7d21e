"""The comparison of the rules, with and without the planted leak."""

import numpy as np
import pandas as pd
import pytest

from experiments import rules


@pytest.mark.slow
def test_the_leak_turns_the_observed_dependence_but_not_the_discontinuity(tmp_path, monkeypatch):
    monkeypatch.setattr(rules, "CORRELATIONS", (0.75,))
    rules.main(["--out", str(tmp_path), "--duration", "40", "--runs", "25"])
    table = pd.read_csv(tmp_path / "rules.csv").set_index(["task", "rule"])
    without, leaking = table.loc["poisson, leak 0"], table.loc["poisson, leak 4"]
    turned, margin = leaking.angle - without.angle, 4 * np.hypot(leaking.angle_se, without.angle_se)
    assert turned["observed"] > margin["observed"]
    assert abs(turned["discontinuity"]) < margin["discontinuity"]
    assert leaking.error["discontinuity"] < leaking.error["observed"] - 4 * leaking.error_se["observed"]
    assert (tmp_path / "rules.png").exists()


@pytest.mark.slow
@pytest.mark.parametrize("correlation", [0.0, 0.9])
def test_the_automatic_bandwidth_keeps_up_with_the_better_rule_at_both_ends(correlation):
    rows = {row["rule"]: row for row in rules.measure("banana", correlation, None, 200, seed=1)}
    worse = max(rows[name]["ratio"] for name in rules.REFERENCES)
    assert rows["discontinuity"]["ratio"] - rows["discontinuity"]["ratio_margin_95"] < 1.1 < worse


def test_a_paired_ratio_is_exact_where_the_runs_differ_only_by_a_factor():
    reference = np.array([1.0, 2.0, 7.0])
    assert rules.paired_ratio(3 * reference, reference) == pytest.approx({"ratio": 3, "ratio_margin_95": 0})


def test_numbers_of_an_earlier_layout_are_named_and_kept(tmp_path):
    (tmp_path / "rules.csv").write_text("correlation,rule\n0,observed\n")
    with pytest.raises(SystemExit, match="no column task"):
        rules.main(["--out", str(tmp_path)])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["correlation,rule\n0,observed\n"]
