"""The discontinuity estimate of one batch: sharp or fuzzy, plain or adjusted, with its diagnostics."""

from typing import NamedTuple

import numpy as np

from . import problems
from .adjustment import Adjustment
from .bandwidth import optimal_widths
from .covariates import Covariates
from .inference import Z_95, in_pieces, jump, student_95
from .local import Sides, both, fit, scores, split, step
from .neighbours import Neighbours
from .options import Options
from .runs import Batch
from .survey import survey


class Design(NamedTuple):
    """A sharp problem: the effect is `ratio` plus the jump in `outcome`."""

    outcome: np.ndarray
    ratio: np.ndarray
    first_stage: np.ndarray
    first_stage_se: np.ndarray


def discontinuity(
    batch: Batch, options: Options, covariates: Covariates | None, neighbours: Neighbours | None
) -> dict[str, np.ndarray]:
    """Every variable of the estimate, over the batch's units."""
    source, (run, _) = batch.source, batch.units
    order, kernel, (margin, fuzzy) = options.order, options.kernel, batch.margins()
    first_row = run * source.shape[1]
    width = bias_width = np.tile(options.bandwidth or (np.inf, np.inf), (len(run), 1))
    sides = split(margin, width, first_row)
    raw = [source.reward.ravel()[sides.row], *([_spiked(batch, sides)] if fuzzy.any() else [])]
    adjustment = Adjustment(batch, sides, covariates, options) if covariates else None

    def design(width: np.ndarray) -> Design:
        return _sharpened(sides, adjustment.apply(raw, width) if adjustment else raw, fuzzy, width, options)

    drive = survey(margin, kernel) if options.check or not options.bandwidth else None
    if drive and not options.bandwidth:
        rough = design(drive.bounded(drive.pilot))
        width, bias_width = optimal_widths(sides, rough.outcome, drive, order, kernel)
    sharp = design(width)
    # Once covariates have taken the noise away, slow drift of the effect itself can be most of the error.
    drifting = covariates and not (options.bandwidth and covariates.only_named)
    pieces = in_pieces(sides, first_row, source.shape[1]) if drifting else None
    found = jump(sides, sharp.outcome, (width, bias_width), order, kernel, pieces)
    inflation = adjustment.inflation(found.counts) if adjustment else 1.0
    quantile = Z_95 if options.bandwidth else student_95(found.freedom)
    centre, reach = sharp.ratio + found.corrected, quantile * inflation * found.robust_se
    result = {
        "effect": sharp.ratio + found.size,
        "se": inflation * found.se,
        "ci_low": centre - reach,
        "ci_high": centre + reach,
        "bandwidth_below": width[:, 0],
        "bandwidth_above": width[:, 1],
        "n_below": found.counts[:, 0],
        "n_above": found.counts[:, 1],
        "n_missing": sides.missing,
        "first_stage": sharp.first_stage,
    }
    verdict = problems.Verdict(len(run))
    if options.check:
        problems.distrusted_drive(verdict, batch)
    problems.infinite_drive(verdict, sides.infinite)
    problems.one_sided(verdict, margin, found.counts)
    if drive and options.check:
        placebo = jump(sides, source.previous_reward.ravel()[sides.row], (width, bias_width), order, kernel)
        result["placebo_z"] = placebo.corrected / placebo.robust_se
        result["mass_points"] = drive.mass_points
        result["density_ratio"], result["density_z"] = drive.density_ratio, drive.density_z
        problems.too_few(verdict, found.counts)
        problems.irregular_drive(verdict, drive, width)
    if neighbours:
        closest = neighbours.closest(batch, sides, width / max(order, 1))  # a parabola sees twice as finely
        result["co_crossing"] = closest.share
        removed = covariates.includes(batch.units[1], closest.neuron) if covariates else False
        problems.co_crossing(verdict, closest, removed, source.neurons)
    problems.weak_first_stage(verdict, sharp.first_stage, sharp.first_stage_se, options.check)
    return verdict.applied(result)


def _spiked(batch: Batch, sides: Sides) -> np.ndarray:
    """Whether each window of `sides` has a spike."""
    spikes = batch.by_unit("spikes")
    offsets = (np.arange(len(spikes)) - batch.units[0]) * spikes.shape[1]
    return (spikes.ravel()[sides.row + sides.spread(offsets)] > 0).astype(np.float64)


def _sharpened(
    sides: Sides, outcomes: list[np.ndarray], fuzzy: np.ndarray, width: np.ndarray, options: Options
) -> Design:
    """Linearise the fuzzy estimate, reward's jump over spiking's, about its value."""
    if len(outcomes) == 1:
        return Design(outcomes[0], np.zeros(len(width)), np.ones(len(width)), np.zeros(len(width)))
    reward, spiked = outcomes
    of_reward, of_spiking = (fit(sides, each, width, options.order, options.kernel) for each in outcomes)
    first_stage = np.where(fuzzy, step(of_spiking.coefficients[..., 0]), 1.0)
    se = np.where(fuzzy, np.sqrt(both(scores(sides, spiked, options.kernel, of_spiking, 0).variance)), 0.0)
    divisor = np.where(abs(first_stage) > problems.NO_FIRST_STAGE, first_stage, np.nan)
    ratio = np.where(fuzzy, step(of_reward.coefficients[..., 0]) / divisor, 0.0)
    return Design((reward - sides.spread(ratio) * spiked) / sides.spread(divisor), ratio, first_stage, se)
