"""Search random designs for confident wrong numbers.

python -m experiments.benchmarks.estimator_search [FIRST [COUNT]]
"""

import sys

import numpy as np
import pandas as pd

import snn_causal as sc

from .random_designs import design

WORST, MOST_MISSES = 10, 0.15


def score(number: int) -> dict:
    """The shares of a design's runs whose interval misses the truth, and that give no number."""
    settings, trials, truth, truth_se = design(number)
    effects = sc.estimate(trials, adjust=settings["adjust"], pool=False).isel(neuron=0)
    problems = effects.problem.values
    given = problems == ""
    # A truth from replay has an error of its own, which adds to the interval's in quadrature.
    centre, reach = (
        (effects.ci_high + effects.ci_low).values / 2,
        (effects.ci_high - effects.ci_low).values / 2,
    )
    covered = abs(truth - centre) <= np.hypot(reach, 1.96 * truth_se)
    reasons = pd.Series([problem.partition(":")[0] for problem in problems[~given]], dtype=str)
    drawn = [key if value is True else f"{key}={value}" for key, value in settings.items() if value]
    return {
        "design": number,
        "miss": np.mean(given & ~covered) if np.isfinite(truth + truth_se) else np.nan,
        "withheld": 1 - given.mean(),
        "reason": reasons.mode().iloc[0] if len(reasons) else "",
        "truth": truth,
        "median": np.median(effects.effect.values[given]) if given.any() else np.nan,
        "settings": " ".join(drawn),
    }


def main(first: int = 0, count: int = 360) -> None:
    table = pd.DataFrame(map(score, range(first, first + count))).dropna(subset="miss")
    for row in table.nlargest(WORST, "miss").itertuples():
        print(
            f"design {row.design}: {row.miss:.0%} miss, {row.withheld:.0%} withheld; truth {row.truth:.3g},"
            f" median {row.median:.3g}\n    {row.settings}"
        )
    answered = 1 - table.withheld.mean()
    print(
        f"{len(table)} designs with a truth;"
        f" over {MOST_MISSES:.0%} miss in {(table.miss > MOST_MISSES).sum()}."
        f" {answered:.1%} of runs give a number, and {table.miss.mean() / answered:.1%} of those miss."
    )
    print(table[table.withheld > 0.5].reason.value_counts().to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
