"""The observed dependence and R-STDP as estimators. Both are confounded by shared input.

Each is Cov(reward, E) / Cov(spiking, E). For R-STDP, E is the eligibility, and the covariances are
taken within each stimulus. For the observed dependence E is spiking itself, which makes the ratio
the difference of mean reward between windows with and without a spike.
"""

import math

import numpy as np

from . import problems
from .inference import student_95
from .options import Options
from .runs import Batch

GAIN_Z = 4.0  # R-STDP's denominator must be this many standard errors from zero


def baseline(batch: Batch, options: Options) -> dict[str, np.ndarray]:
    """Every variable of the estimate, over the batch's units."""
    arrays, run, margin = batch.source.arrays, batch.units[0], batch.margins()[0]
    timed, recorded = options.method == "rstdp", "spikes" in arrays
    # Spikes need no drive, so a neuron with no usable margin still has an observed dependence.
    used = batch.source.usable[run] & (~np.isnan(margin) | (np.isnan(margin).all(axis=1)[:, None] & recorded))
    spiked = (batch.by_unit("spikes") > 0 if recorded else margin > 0) & used
    labels = arrays["stimulus"][run] if timed and "stimulus" in arrays else None
    spiking = _centred(spiked, used, labels)
    eligibility = _centred(batch.by_unit("eligibility"), used, labels) if timed else spiking
    # Neighbouring windows are dependent, so the errors come from sums over blocks of √n windows.
    starts = np.arange(0, used.shape[1], math.isqrt(used.shape[1]))
    updates = np.add.reduceat(_centred(batch.source.reward[run], used, labels) * eligibility, starts, axis=1)
    gains = np.add.reduceat(spiking * eligibility, starts, axis=1)
    sizes = np.add.reduceat(used, starts, axis=1, dtype=np.int64)
    gain, count, above = gains.sum(axis=1), sizes.sum(axis=1), np.count_nonzero(spiked, axis=1)
    effect = updates.sum(axis=1) / gain
    freedom = np.count_nonzero(sizes, axis=1) - 1.0
    se = _error_of_sum(updates - effect[:, None] * gains, freedom) / abs(gain)
    reach = se * student_95(freedom)
    counts = np.stack([count - above, above], axis=1)

    verdict = problems.Verdict(len(run))
    verdict.refuse(count == 0, lambda _: problems.ALL_MISSING)
    verdict.refuse(above == 0, lambda _: "too few windows: none has a spike (a silent neuron)")
    verdict.refuse(above == count, lambda _: "too few windows: all have a spike (the neuron always fires)")
    unsure = ~(abs(gain) > 0)
    if options.check:
        problems.too_few(verdict, counts, ("without a spike", "with one"))
        unsure |= abs(gain) < GAIN_Z * _error_of_sum(gains - (gain / count)[:, None] * sizes, freedom)
    verdict.refuse(unsure & timed, lambda _: "weak denominator: eligibility hardly varies with spiking")
    result = {"effect": effect, "se": se, "ci_low": effect - reach, "ci_high": effect + reach}
    result |= {"n_below": counts[:, 0], "n_above": above, "n_missing": used.shape[1] - count}
    result |= dict.fromkeys(("bandwidth_below", "bandwidth_above"), np.full(len(run), np.inf))
    return verdict.applied(result | ({"denominator": gain / count} if timed else {}))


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


def _error_of_sum(deviations: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    return np.sqrt((deviations**2).sum(axis=1) * (freedom + 1) / freedom)
