"""The comparison of the four rules on episodes."""

import pandas as pd
import pytest

from experiments import episodes


@pytest.mark.slow
def test_the_discontinuity_follows_the_gradient_and_learns(tmp_path, monkeypatch):
    monkeypatch.setattr(episodes, "CORRELATIONS", (0.5,))
    monkeypatch.setattr(episodes, "RULES", ("discontinuity", "observed"))
    episodes.main(["--out", str(tmp_path), "--duration", "1000", "--runs", "4"])
    row = pd.read_csv(tmp_path / "episodes.csv").set_index("rule").loc["discontinuity"]
    assert row.readout_angle < 45  # in ten dimensions, chance does so well once in a hundred
    assert row.last_mean > 0.4
    assert (tmp_path / "episodes.png").exists()
