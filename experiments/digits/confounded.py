"""Compare the rules where a shared state, which no rule sees, moves both the hidden neurons and the reward.

The state is the neurons' common noise over a showing. Each run leaves a record in --out, and none is run
twice.
"""

from dataclasses import replace
from itertools import product

import numpy as np

from . import commands, compare, rewarded
from .task import Settings

# The correlation says how far the state moves the neurons, and the leak how far it moves the reward.
CORRELATIONS_AND_LEAKS = ((0.5, 0.0), (0.5, 0.5), (0.5, 2.0))
SHOWINGS, SEEDS = 256_000, range(3)
SMALL = {"readout": "reward-only", "neurons": 64, "images": 64, "readout_rate": 0.02, "shift": 0}
RATES, BANDWIDTHS = (0.033, 0.1), (0.03, 0.1, 0.3)


def candidates(cell: Settings) -> list[Settings]:
    """Six for each rule that learns. Observed dependence has no bandwidth, so it tries more rates."""
    if cell.rule == "frozen":
        return [replace(cell, rate=0.0)]
    if cell.rule == "observed":
        return [replace(cell, rate=round(float(rate), 4)) for rate in np.geomspace(0.0004, 0.1, 6)]
    return [replace(cell, rate=rate, bandwidth=width) for rate, width in product(RATES, BANDWIDTHS)]


def main(arguments: list[str] | None = None) -> None:
    given = compare.parser(__doc__).parse_args(arguments)
    study = compare.Study("confounded", given.data, given.out)
    showings = max(round(given.scale * SHOWINGS), 1)
    for correlation, leak in CORRELATIONS_AND_LEAKS:
        # The leak cannot reach frozen weights.
        for rule in ("discontinuity", "observed") if leak else ("discontinuity", "observed", "frozen"):
            cell = rewarded.tuned(rule=rule, correlation=correlation, leak=leak, showings=showings, **SMALL)
            study.test_the_best(candidates(cell), SEEDS)


if __name__ == "__main__":
    commands.run(main)
