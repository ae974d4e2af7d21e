"""The observed dependence and R-STDP as estimators. Both are confounded by shared input.

Each is Cov(reward, E) / Cov(spiking, E). For R-STDP, E is the eligibility, and the covariances are
taken within each stimulus. For the observed dependence E is spiking itself, which makes the ratio
the difference of mean reward between windows with and without a spike. Any other outcome, summed to any
horizon, takes the reward's place. Per spike, the neuron's own spikes to that horizon take spiking's.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .checks import FEWEST_CLUSTERS, counted, lacking, none_usable, weak_net_spikes
from .dependence import Blocking, Errors, Residuals
from .inference import student_95
from .local import Sides
from .options import FitOptions
from .runs import Runs, UnitBatch
from .survey import FEWEST_WINDOWS
from .tiles import OutcomeTile, weighted_sums
from .verdict import Check, Finding, judged

GAIN_Z = 4.0  # R-STDP's denominator must be this many standard errors from zero
HORIZONS_A_BLOCK = 8  # at least; every two sums that overlap are dependent here


class _Evidence(NamedTuple):
    batch: UnitBatch
    counts: np.ndarray  # (unit, 2): windows without a spike, and with one
    checking: bool
    weak_gain: np.ndarray
    blocks: np.ndarray
    result: dict[str, np.ndarray]


def _too_few(found: _Evidence) -> Finding:
    def detail(unit: int) -> str:
        silent, spiking = found.counts[unit]
        if not spiking:
            return "none has a spike (a silent neuron)" if silent else none_usable(found.batch, unit)
        if not silent:
            return "all have a spike (the neuron always fires)"
        return counted(found.counts[unit], ("without a spike", "with one"))

    return found.counts.min(axis=1) < (FEWEST_WINDOWS if found.checking else 1), detail


def _weak_net_spikes(found: _Evidence) -> Finding:
    if "net_spikes" not in found.result:
        return False, str
    size = found.result["net_spikes"]
    return weak_net_spikes(size, found.result["net_spikes_se"], size, found.checking)


def _saying(detail: str, test: Callable[[_Evidence], np.ndarray]) -> Callable[[_Evidence], Finding]:
    return lambda found: (test(found), lambda _: detail)


CHECKS = (
    Check("too few windows", _too_few),
    Check(
        "weak denominator", _saying("eligibility hardly varies with spiking", lambda found: found.weak_gain)
    ),
    Check("missing outcome", lambda found: lacking(found.batch)),
    Check("weak net spikes", _weak_net_spikes),
    Check("too few clusters", _saying("one holds nearly all", lambda found: found.blocks < FEWEST_CLUSTERS)),
    Check("too few distinct windows", _saying("", lambda found: ~np.isfinite(found.result["effect"]))),
)


def observed_dependence(runs: Runs, options: FitOptions) -> Callable[[UnitBatch], dict[str, np.ndarray]]:
    return partial(_covariance_ratio, timed=False, options=options)


def rstdp(runs: Runs, options: FitOptions) -> Callable[[UnitBatch], dict[str, np.ndarray]]:
    if "eligibility" not in runs.arrays:
        raise ValueError(
            "method 'rstdp' needs trials with an eligibility; simulate one with undelayed spiking input"
        )
    return partial(_covariance_ratio, timed=True, options=options)


class _Ratios:
    """Cov(outcome, E) / Cov(treatment, E) for the units of a batch. Its arrays lie over (unit, slot)."""

    def __init__(self, batch: UnitBatch, timed: bool) -> None:
        source, margin = batch.source, batch.margins()[0]
        recorded = "spikes" in source.arrays
        # Spikes need no drive, so a neuron with no usable margin still has an observed dependence.
        no_drive = np.isnan(margin).all(axis=1, keepdims=True) & recorded
        known = (batch.windows >= 0) & (~np.isnan(margin) | no_drive)
        self.batch, self.used = batch, batch.by_unit(source.outcomes.usable) & known
        self.spiked = (batch.by_unit(source.arrays["spikes"]) > 0 if recorded else margin > 0) & self.used
        self.count, self._taken = self.used.sum(axis=1), self.used.astype(np.float64)
        by_stimulus = timed and "stimulus" in source.arrays
        self._labels = batch.by_unit(source.arrays["stimulus"]) if by_stimulus else None
        self.spiking = self.centred(self.spiked)
        self.eligibility = (
            self.centred(batch.by_unit(source.arrays["eligibility"])) if timed else self.spiking
        )

    def centred(self, values: np.ndarray) -> np.ndarray:
        return _centred(values, self.used, self._labels)

    def block_starts(self, span: int = 1) -> np.ndarray:
        """The first slot of each smallest block.

        Neighbouring windows are always dependent here, since no threshold randomises them. So unless the
        user names clusters, a block has at least √n windows.
        """
        source, slots = self.batch.source, self.used.shape[1]
        overlap = source.outcomes.overlap(span)
        length = max(math.isqrt(slots), HORIZONS_A_BLOCK * overlap if overlap > 1 else 1)
        return np.arange(0, slots, 1 if "cluster" in source.arrays else length)

    def of(self, tile: OutcomeTile, treatment: np.ndarray, span: int) -> np.ndarray:
        """Over (3, unit, outcome): the ratio for a centred `treatment`, its error, and its blocks."""
        units, slots = self.used.shape
        if self._labels is not None:
            columns = tile.values[tile.place].T.reshape(-1, units, slots)
            tile = OutcomeTile.of(np.stack([self.centred(each).ravel() for each in columns], axis=1))
        starts = self.block_starts(span)
        bounds = np.append(np.arange(units)[:, None] * slots + starts, self.used.size)
        whole = np.arange(units + 1) * slots
        mean = weighted_sums(tile, self._taken.ravel(), whole) / self.count[:, None]
        sums = weighted_sums(tile, self.eligibility.ravel(), bounds).reshape(units, len(starts), tile.width)
        updates = sums - np.add.reduceat(self.eligibility, starts, axis=1)[..., None] * mean[:, None]
        gains = np.add.reduceat(treatment * self.eligibility, starts, axis=1)[..., None]
        gain = _total(gains)
        ratio = _total(updates) / gain
        error, blocks = self.error_of_sum(updates - ratio[:, None] * gains, starts, span)
        return np.array([ratio, error / abs(gain), blocks])

    def error_of_sum(
        self, totals: np.ndarray, starts: np.ndarray, span: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The error of the sum of `totals` over (unit, block, outcome), and its independent blocks."""
        source = self.batch.source
        occupied = np.logical_or.reduceat(self.used, starts, axis=1)
        counts = occupied.sum(axis=1, keepdims=True)
        bounds = np.append(0, np.repeat(counts.cumsum(), 2))  # all on one side
        blocking = Blocking(source, Sides(np.zeros(bounds[-1]), self.batch.rows[:, starts][occupied], bounds))
        overlap = source.outcomes.overlap(span) if blocking.named else 1
        errors = Errors.of(blocking.variances(Residuals.of(totals[occupied]), overlap=overlap))
        plain = np.isinf(errors.blocks)
        correction = np.where(plain, np.sqrt(counts / (counts - 1)), 1)
        return errors.se * correction, np.where(plain, counts, errors.blocks)


def _total(blocks: np.ndarray) -> np.ndarray:
    """The sum along the second axis, in an order that does not depend on the others' lengths."""
    return np.cumsum(blocks, axis=1)[:, -1]


def _covariance_ratio(batch: UnitBatch, timed: bool, options: FitOptions) -> dict[str, np.ndarray]:
    """Every variable of the estimate, over the batch's units."""
    ratios, outcomes = _Ratios(batch, timed), batch.source.outcomes
    cells = np.empty((3, batch.size, len(outcomes.spans), outcomes.targets))
    of_net_spikes = np.empty((3, batch.size, len(outcomes.spans), 1))
    for horizon, span in enumerate(outcomes.spans):
        treatment = ratios.spiking
        if options.per_spike:
            own = batch.source.own_spikes.at(batch.rows, span, batch.units[1][:, None])
            of_net_spikes[:, :, horizon] = ratios.of(OutcomeTile.of(own.ravel()), ratios.spiking, span)
            treatment = ratios.centred(own)
        for targets, tile in outcomes.tiles(batch.rows.ravel(), span):
            cells[:, :, horizon, targets] = ratios.of(tile, treatment, span)[
                ..., : targets.stop - targets.start
            ]
    effect, se, blocks = cells
    reach = se * student_95(np.maximum(blocks - 1, 1))
    above = ratios.spiked.sum(axis=1)
    counts = np.stack([ratios.count - above, above], axis=1)
    result = {"effect": effect, "se": se, "ci_low": effect - reach, "ci_high": effect + reach}
    result |= {"n_below": counts[:, 0], "n_above": above, "n_missing": batch.window_counts - ratios.count}
    result |= dict.fromkeys(("bandwidth_below", "bandwidth_above"), np.full(batch.size, np.inf))
    if options.per_spike:
        result |= {"net_spikes": of_net_spikes[0], "net_spikes_se": of_net_spikes[1]}
    weak_gain = np.zeros(batch.size, bool)
    if timed:
        result["denominator"], weak_gain = _mean_gain(ratios, options.check)
    evidence = _Evidence(batch, counts, options.check, weak_gain, blocks, result)
    return judged(result, CHECKS, evidence, checking=True)


def _mean_gain(ratios: _Ratios, checking: bool) -> tuple[np.ndarray, np.ndarray]:
    """R-STDP's denominator, and where it is too near zero."""
    gains, starts = ratios.spiking * ratios.eligibility, ratios.block_starts()
    gain = gains.sum(axis=1)
    mean, weak = gain / ratios.count, ~(abs(gain) > 0)
    if checking:
        totals = np.add.reduceat(gains - mean[:, None] * ratios.used, starts, axis=1)
        weak |= abs(gain) < GAIN_Z * ratios.error_of_sum(totals[..., None], starts, 1)[0][:, 0]
    return mean, weak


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
