"""Withholding estimates that fail a check. A unit gets the reason of the first check that it fails."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

WITHHELD = ("effect", "se", "ci_low", "ci_high")
Finding = tuple[Any, Callable[[int], str]]  # which units fail, and what to tell of one of them


class Check(NamedTuple):
    """A row in a table of checks."""

    name: str  # the reason starts with it
    judge: Callable[[Any], Finding]  # is given what the estimator has measured
    always: bool = False  # even with check=False, since no number can be computed


def judged(
    result: dict[str, np.ndarray], checks: Iterable[Check], evidence: Any, checking: bool
) -> dict[str, np.ndarray]:
    """`result` with its reasons as `problem`, and NaN for the estimates that have one."""
    reasons = np.full(len(result["effect"]), "", object)
    sound = np.ones(len(reasons), bool)
    for check in checks:
        if sound.any() and (checking or check.always):
            failing, detail = check.judge(evidence)
            for unit in np.flatnonzero(failing & sound):
                reasons[unit] = ": ".join(filter(None, [check.name, detail(int(unit))]))
                sound[unit] = False
    withheld = {name: np.where(sound, result[name], np.nan) for name in WITHHELD}
    return {**result, **withheld, "problem": reasons}
