"""Withholding estimates that fail a check. A cell gets the reason of the first check that it fails."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

WITHHELD = ("effect", "se", "ci_low", "ci_high")
OF_NET_SPIKES = ("net_spikes", "net_spikes_se")  # withheld only by a fault of the whole unit

# Which units fail, or which cells over (unit, horizon, target); and what to tell of one unit. For cells,
# that may be an array of texts over (horizon, target).
Finding = tuple[Any, Callable[[int], Any]]


class Check(NamedTuple):
    """A row in a table of checks."""

    name: str  # the reason starts with it
    judge: Callable[[Any], Finding]  # is given what the estimator has measured
    always: bool = False  # even with check=False, since no number can be computed


def judged(
    result: dict[str, np.ndarray], checks: Iterable[Check], evidence: Any, checking: bool
) -> dict[str, np.ndarray]:
    """`result` with its reasons as `problem`, and NaN for the estimates that have one."""
    reasons = np.full(result["effect"].shape, "", object)
    sound, sound_units = np.ones(reasons.shape, bool), np.ones(len(reasons), bool)
    for check in checks:
        if sound_units.any() and (checking or check.always):
            failing, detail = check.judge(evidence)
            if np.ndim(failing) == 1:
                sound_units &= ~failing
                failing = failing[:, None, None]
            fresh = failing & sound
            for unit in np.flatnonzero(fresh.any(axis=(1, 2))):
                np.copyto(reasons[unit], _named(check.name, detail(int(unit))), where=fresh[unit])
            sound &= ~fresh
    withheld = {name: np.where(sound, result[name], np.nan) for name in WITHHELD}
    for name in result.keys() & OF_NET_SPIKES:
        withheld[name] = np.where(sound_units[:, None, None], result[name], np.nan)
    return {**result, **withheld, "problem": reasons}


def _named(name: str, details: Any) -> np.ndarray:
    """The whole reasons. Cells with the same one share a string, since there may be millions."""
    details = np.asarray(details, object)
    reasons = {detail: ": ".join(filter(None, [name, detail])) for detail in set(details.flat)}
    return np.array([reasons[detail] for detail in details.flat], object).reshape(details.shape)
