"""The comparison of the four rules, with and without the planted leak."""

import pandas as pd
import pytest

from experiments import rules


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*runs ended early")  # the search tries rates that are too high
def test_the_leak_turns_the_observed_dependence_but_not_the_discontinuity(tmp_path, monkeypatch):
    monkeypatch.setattr(rules, "CORRELATIONS", (0.75,))
    rules.main(["--out", str(tmp_path), "--duration", "30", "--runs", "10"])
    table = pd.read_csv(tmp_path / "rules.csv").set_index(["rule", "leak"])
    turned = table.angle.xs(4, level="leak") - table.angle.xs(0, level="leak")
    margin = 4 * (table.angle_se**2).groupby("rule").sum() ** 0.5
    assert turned["observed"] > margin["observed"]
    assert abs(turned["discontinuity"]) < margin["discontinuity"]
    assert (tmp_path / "rules.png").exists()


def test_numbers_without_a_leak_are_named_and_kept(tmp_path):
    (tmp_path / "rules.csv").write_text("correlation,rule\n0,observed\n")
    with pytest.raises(SystemExit, match="no column leak"):
        rules.main(["--out", str(tmp_path)])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["correlation,rule\n0,observed\n"]
