"""When an estimate is withheld, and the reason given. A unit keeps the first reason found."""

from collections.abc import Callable

import numpy as np

from .neighbours import Closest
from .runs import Batch
from .survey import FEWEST_VALUES, FEWEST_WINDOWS, Survey

DENSITY_Z, DENSITY_RATIO = 3.3, 1.1  # a density jump is both this sure and this large
CO_CROSSING_Z, CO_CROSSING_SHARE = 3.3, 0.12
CO_CROSSING_ADJUSTED = 0.3  # the share allowed where the neighbour's activity is a covariate
FIRST_STAGE_Z, NO_FIRST_STAGE = 4.0, 1e-9
ALL_MISSING = "too few windows: every one has a missing value"
SIDES = ("below the threshold", "above")
WITHHELD = ("effect", "se", "ci_low", "ci_high")


class Verdict:
    """The reasons of one batch."""

    def __init__(self, units: int) -> None:
        self.reasons = np.full(units, "", object)
        self.sound = np.ones(units, bool)

    def refuse(self, failing: np.ndarray | np.bool_, reason: Callable[[int], str]) -> None:
        for unit in np.flatnonzero(failing & self.sound):
            self.reasons[unit], self.sound[unit] = reason(int(unit)), False

    def applied(self, result: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """`result` with its reasons, and NaN for the estimates that have one."""
        self.refuse(
            ~np.isfinite(result["effect"]),
            lambda unit: (
                f"too few distinct windows for this fit: {result['n_below'][unit]} below the threshold "
                f"and {result['n_above'][unit]} above"
            ),
        )
        withheld = {name: np.where(self.sound, result[name], np.nan) for name in WITHHELD}
        return {**result, **withheld, "problem": self.reasons}


def distrusted_drive(verdict: Verdict, batch: Batch) -> None:
    """What the source of the trials holds against the drive: feedback, or no usable margin."""
    if "drive_problem" in batch.source.arrays:
        given = np.broadcast_to(batch.source.arrays["drive_problem"], batch.source.shape[::2])[batch.units]
        verdict.refuse(given != "", lambda unit: str(given[unit]))


def infinite_drive(verdict: Verdict, count: np.ndarray) -> None:
    verdict.refuse(count > 0, lambda unit: f"the drive is infinite in {count[unit]} windows")


def one_sided(verdict: Verdict, margin: np.ndarray, count: np.ndarray) -> None:
    def reason(unit: int) -> str:
        below, ties, above = (
            np.count_nonzero(test(margin[unit], 0)) for test in (np.less, np.equal, np.greater)
        )
        if not below + ties + above:
            return ALL_MISSING
        if not above and ties > 1:
            return f"no window lies above the threshold and {ties} lie on it: the drive looks clipped"
        if not above:
            return "too few windows: none lies above the threshold (a silent neuron, or a clipped drive)"
        if not below + ties:
            return "too few windows: none lies below the threshold (the neuron always fires)"
        return _counted(count[unit])

    verdict.refuse(count.min(axis=1) == 0, reason)


def too_few(verdict: Verdict, count: np.ndarray, sides: tuple[str, str] = SIDES) -> None:
    verdict.refuse(count.min(axis=1) < FEWEST_WINDOWS, lambda unit: _counted(count[unit], sides))


def _counted(count: np.ndarray, sides: tuple[str, str] = SIDES) -> str:
    return f"too few windows: {count[0]} {sides[0]} and {count[1]} {sides[1]}; each needs {FEWEST_WINDOWS}"


def irregular_drive(verdict: Verdict, drive: Survey, width: np.ndarray) -> None:
    verdict.refuse(
        np.any(drive.varied >= width, axis=1),
        lambda _: (
            f"mass points: a side has under {FEWEST_VALUES} distinct drives (a rounded or clipped drive)"
        ),
    )
    ratio = drive.density_ratio
    large = ~((ratio < DENSITY_RATIO) & (ratio > 1 / DENSITY_RATIO))
    verdict.refuse(
        (abs(drive.density_z) > DENSITY_Z) & large,
        lambda unit: (
            f"density jump: windows are {ratio[unit]:.2g} times as dense just above the threshold as below, "
            "so the two sides are not alike"
        ),
    )


def weak_first_stage(verdict: Verdict, size: np.ndarray, se: np.ndarray, check: bool) -> None:
    verdict.refuse(
        (abs(size) <= NO_FIRST_STAGE) | (check & (size < FIRST_STAGE_Z * se)),
        lambda unit: (
            f"weak first stage: crossing the threshold changes the chance of a spike by "
            f"{size[unit]:.2f} ± {se[unit]:.2f}"
        ),
    )


def co_crossing(verdict: Verdict, closest: Closest, removed: np.ndarray | bool, labels: np.ndarray) -> None:
    allowed = np.where(removed, CO_CROSSING_ADJUSTED, CO_CROSSING_SHARE)
    verdict.refuse(
        np.abs(closest.share) > np.maximum(allowed, CO_CROSSING_Z * closest.se),
        lambda unit: (
            f"co-crossing neighbour: neuron {labels[closest.neuron[unit]]} crosses its threshold "
            f"together with this one, and {abs(closest.share[unit]):.0%} of its effect would count here"
        ),
    )
