"""Which true effects a sweep needs, so that each estimate has the truth of its own question beside it."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from ..estimators import Options

TRUTH = "truth"
QUESTION_KEYS = ("horizon", "outcome", "per_spike")  # the estimator's options that say which effect is meant
SELECTION_KEYS = ("by_stimulus", "by_time")  # these add dimensions, so they hold for a whole sweep


class Asked(NamedTuple):
    """The options of one call of `true_effect`, which is one replay. Its horizons are in rising order."""

    horizon: tuple[float, ...] | None = None
    outcome: str = "reward"
    per_spike: bool = False

    @property
    def measure(self) -> str:
        """Its name in a stored sweep."""
        return TRUTH if self == Asked() else f"{TRUTH} {json.dumps(self._asdict())}"


def replays_for(estimators: Iterable[Options]) -> dict[Options, Asked]:
    """For each estimator, the replay that answers it. Those that differ only in horizon share one."""
    estimators = list(estimators)
    horizons: dict[tuple[str, bool], set[float]] = {}
    for options in estimators:
        if options.horizon is not None:
            own = options.horizon if isinstance(options.horizon, tuple) else [options.horizon]
            horizons.setdefault((options.outcome, options.per_spike), set()).update(own)
    replays = {}
    for options in estimators:
        kind = options.outcome, options.per_spike
        replays[options] = Asked(None if options.horizon is None else tuple(sorted(horizons[kind])), *kind)
    return replays


def is_truth(measure: str) -> bool:
    return measure.partition(" ")[0] == TRUTH
