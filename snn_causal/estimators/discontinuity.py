"""The discontinuity estimator: fit each batch, measure its diagnostics, and withhold what fails a check."""

from collections.abc import Callable

import numpy as np

from .bandwidth import is_coarse
from .checks import CHECKS
from .covariates import Covariates
from .design import Design
from .diagnostics import Diagnostics
from .effects import Effects
from .neighbours import Neighbours
from .options import FitOptions
from .runs import Runs, UnitBatch
from .verdict import OF_NET_SPIKES, judged

UNSEEN_BIAS = 2.0  # on a coarse grid, in multiples of the bias that the fits can show


def discontinuity(runs: Runs, options: FitOptions) -> Callable[[UnitBatch], dict[str, np.ndarray]]:
    covariates = Covariates(runs) if options.adjust else None
    has_neighbours = runs.shape[2] > 1 or "bystander_margin" in runs.arrays
    neighbours = Neighbours(runs) if options.check and has_neighbours else None

    def estimate(batch: UnitBatch) -> dict[str, np.ndarray]:
        design = Design(batch, options, covariates)
        effects = Effects(design)
        diagnostics = Diagnostics(design, effects, covariates, neighbours)
        result = _estimates(design, effects) | _interval(diagnostics)
        if options.check:
            result |= _reported(diagnostics)
        return judged(result, CHECKS, diagnostics, options.check)

    return estimate


def _estimates(design: Design, effects: Effects) -> dict[str, np.ndarray]:
    of_net_spikes = OF_NET_SPIKES if design.options.per_spike else ()
    return {
        **{name: getattr(effects, name) for name in ("effect", "se", *of_net_spikes)},
        "bandwidth_below": design.width[:, 0],
        "bandwidth_above": design.width[:, 1],
        "n_below": design.counts[:, 0],
        "n_above": design.counts[:, 1],
        "n_missing": design.batch.window_counts - np.count_nonzero(~np.isnan(design.margin), axis=1),
        "design_effect": effects.errors.design_effect,
        "first_stage": design.spiking_jump[0],
    }


def _interval(diagnostics: Diagnostics) -> dict[str, np.ndarray]:
    """The robust interval.

    With an automatic bandwidth it is stretched to hold the estimate itself, and the sizes that a blurred or
    displaced jump could have. On a coarse grid the fits span too much of the drive to show all their bias, so
    it is stretched on in the direction of their correction.
    """
    effects, options = diagnostics.effects, diagnostics.design.options
    ends = [effects.centre - effects.reach, effects.centre + effects.reach]
    if not options.bandwidth:
        ends.append(effects.effect)
        if options.check and (coarse := is_coarse(diagnostics.design.drive)).any():
            further = UNSEEN_BIAS * (effects.centre - effects.effect) * coarse[:, None, None]
            ends += [end + further for end in ends[:2]]
        if options.check and (blur := diagnostics.sharpness):
            ends += [np.where(np.isnan(size), effects.effect, size) for size in (blur.least, blur.greatest)]
    return {"ci_low": np.min(ends, axis=0), "ci_high": np.max(ends, axis=0)}


def _reported(diagnostics: Diagnostics) -> dict[str, np.ndarray]:
    closest = diagnostics.closest
    return {
        "mass_points": diagnostics.design.whole_drive.mass_points,
        "density_ratio": diagnostics.density.ratio,
        "density_z": diagnostics.density.z,
        "placebo_z": diagnostics.placebo_z,
        **({"co_crossing": closest.share} if closest else {}),
    }
