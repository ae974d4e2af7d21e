"""The observed dependence and R-STDP as estimators. Both are confounded by shared input.

Each is Cov(reward, E) / Cov(spiking, E). For R-STDP, E is the eligibility, and the covariances are
taken within each stimulus. For the observed dependence E is spiking itself, which makes the ratio
the difference of mean reward between windows with and without a spike.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .checks import ALL_MISSING, FEWEST_CLUSTERS, counted
from .dependence import Series, errors_of_sums
from .inference import student_95
from .local import Sides
from .options import FitOptions
from .runs import Runs, UnitBatch
from .survey import FEWEST_WINDOWS
from .verdict import Check, Finding, judged

GAIN_Z = 4.0  # R-STDP's denominator must be this many standard errors from zero


class _Evidence(NamedTuple):
    counts: np.ndarray  # (unit, 2): windows without a spike, and with one
    fewest: int
    weak_gain: np.ndarray
    blocks: np.ndarray
    effect: np.ndarray


def _too_few(found: _Evidence) -> Finding:
    def detail(unit: int) -> str:
        silent, spiking = found.counts[unit]
        if not spiking:
            return "none has a spike (a silent neuron)" if silent else ALL_MISSING
        if not silent:
            return "all have a spike (the neuron always fires)"
        return counted(found.counts[unit], ("without a spike", "with one"))

    return found.counts.min(axis=1) < found.fewest, detail


def _saying(detail: str, test: Callable[[_Evidence], np.ndarray]) -> Callable[[_Evidence], Finding]:
    return lambda found: (test(found), lambda _: detail)


CHECKS = (
    Check("too few windows", _too_few),
    Check(
        "weak denominator", _saying("eligibility hardly varies with spiking", lambda found: found.weak_gain)
    ),
    Check("too few clusters", _saying("one holds nearly all", lambda found: found.blocks < FEWEST_CLUSTERS)),
    Check("too few distinct windows", _saying("", lambda found: ~np.isfinite(found.effect))),
)


def observed_dependence(runs: Runs, options: FitOptions) -> Callable[[UnitBatch], dict[str, np.ndarray]]:
    return partial(_covariance_ratio, timed=False, checking=options.check)


def rstdp(runs: Runs, options: FitOptions) -> Callable[[UnitBatch], dict[str, np.ndarray]]:
    if "eligibility" not in runs.arrays:
        raise ValueError(
            "method 'rstdp' needs trials with an eligibility; simulate one with undelayed spiking input"
        )
    return partial(_covariance_ratio, timed=True, checking=options.check)


def _covariance_ratio(batch: UnitBatch, timed: bool, checking: bool) -> dict[str, np.ndarray]:
    """Every variable of the estimate, over the batch's units."""
    source, margin = batch.source, batch.margins()[0]
    recorded = "spikes" in source.arrays
    # Spikes need no drive, so a neuron with no usable margin still has an observed dependence.
    no_drive = np.isnan(margin).all(axis=1, keepdims=True) & recorded
    used = batch.by_unit(source.usable) & (batch.windows >= 0) & (~np.isnan(margin) | no_drive)
    spiked = (batch.by_unit(source.arrays["spikes"]) > 0 if recorded else margin > 0) & used
    labels = batch.by_unit(source.arrays["stimulus"]) if timed and "stimulus" in source.arrays else None
    spiking = _centred(spiked, used, labels)
    eligibility = _centred(batch.by_unit(source.arrays["eligibility"]), used, labels) if timed else spiking
    updates = _centred(batch.by_unit(source.reward), used, labels) * eligibility
    gains = spiking * eligibility
    gain, count, above = gains.sum(axis=1), used.sum(axis=1), spiked.sum(axis=1)
    effect = updates.sum(axis=1) / gain

    error, blocks = _error_of_sum(batch, updates - effect[:, None] * gains, used)
    se = error / abs(gain)
    reach = se * student_95(np.maximum(blocks - 1, 1))
    weak_gain = timed & ~(abs(gain) > 0)
    if timed and checking:
        weak_gain |= (
            abs(gain) < GAIN_Z * _error_of_sum(batch, gains - (gain / count)[:, None] * used, used)[0]
        )
    counts = np.stack([count - above, above], axis=1)
    result = {"effect": effect, "se": se, "ci_low": effect - reach, "ci_high": effect + reach}
    result |= {"n_below": counts[:, 0], "n_above": above, "n_missing": batch.window_counts - count}
    result |= dict.fromkeys(("bandwidth_below", "bandwidth_above"), np.full(batch.size, np.inf))
    if timed:
        result["denominator"] = gain / count
    evidence = _Evidence(counts, FEWEST_WINDOWS if checking else 1, weak_gain, blocks, effect)
    return judged(result, CHECKS, evidence, checking=True)


def _centred(values: np.ndarray, used: np.ndarray, labels: np.ndarray | None) -> np.ndarray:
    """`values` less their mean over the used windows of the same unit and label; 0 in the others."""
    complete = used.all()
    values = values.astype(np.float64) if complete else np.where(used, values.astype(np.float64), 0.0)
    if labels is None:
        values -= values.sum(axis=1, keepdims=True) / np.count_nonzero(used, axis=1, keepdims=True)
    else:
        for unit, (row, weights) in enumerate(zip(values, used, strict=True)):
            group = np.unique(labels[unit], return_inverse=True)[1]
            row -= (np.bincount(group, row) / np.bincount(group, weights))[group]
    return values if complete else np.where(used, values, 0.0)


def _error_of_sum(batch: UnitBatch, scores: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The error of each unit's sum of `scores`, and the number of independent blocks behind it.

    Neighbouring windows are always dependent here, since no threshold randomises them. So unless the
    user names clusters, the smallest block has √n windows.
    """
    named = "cluster" in batch.source.arrays
    starts = np.arange(0, used.shape[1], 1 if named else math.isqrt(used.shape[1]))
    occupied = np.logical_or.reduceat(used, starts, axis=1)
    totals = np.add.reduceat(scores, starts, axis=1)[occupied]
    rows = batch.windows[:, starts] + batch.units[0][:, None] * batch.source.shape[1]
    counts = occupied.sum(axis=1)
    bounds = np.append(0, np.repeat(counts.cumsum(), 2))  # all on one side
    errors = errors_of_sums(
        batch.source, Sides(totals, rows[occupied], bounds), Series(totals, totals, totals)
    )
    plain = np.isinf(errors.blocks)
    return errors.se * np.where(plain, np.sqrt(counts / (counts - 1)), 1), np.where(
        plain, counts, errors.blocks
    )
