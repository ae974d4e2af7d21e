"""The table of checks that a discontinuity estimate must pass, and the limit of each."""

from functools import partial

import numpy as np

from .diagnostics import Diagnostics
from .first_stage import NO_FIRST_STAGE
from .runs import UnitBatch
from .survey import CLOSE, FEWEST_CLOSE, FEWEST_EVENTS, FEWEST_VALUES, FEWEST_WINDOWS
from .verdict import Check, Finding

VALLEY = 0.14  # of a side's windows lie within CLOSE, where an even density would put a quarter
COARSEST = 1.25  # standard deviations of a rounded drive, within which its FEWEST_VALUES must lie
FEWEST_CLUSTERS = 1.5  # effective ones
FIRST_STAGE_Z, NET_SPIKES_Z = 4.0, 3.0
DENSITY_Z, DENSITY_RATIO = 3.3, 1.1  # a density jump is both this sure and this large
BLUR_EVIDENCE = 8.0
CO_CROSSING_Z, CO_CROSSING_SHARE = 3.3, 0.12
CO_CROSSING_ADJUSTED = 0.27  # the share allowed where the neighbour's activity is a covariate
PLACEBO_Z = 4.5
COVARIATE_Z = 4.0
LARGEST_BIAS = 3.0  # half-widths of the interval, between its centre and the estimate
MOVE_Z = 4.5  # for a cell that did not guide the bandwidth, of which there may be millions
ALL_MISSING = "every one has a missing value"
TOO_LONG = "every one has a missing value within the horizon, or lies too near its replicate's end"
LACKING = "it is missing in most of the windows that the other targets have; estimate it on its own"


def counted(counts: np.ndarray, sides: tuple[str, str] = ("below the threshold", "above")) -> str:
    return f"{counts[0]} {sides[0]} and {counts[1]} {sides[1]}; each needs {FEWEST_WINDOWS}"


def none_usable(batch: UnitBatch, unit: int) -> str:
    """Why a unit has no window at all."""
    if not batch.window_counts[unit]:
        return "there is none of this stimulus and time"
    return TOO_LONG if batch.source.outcomes.overlap(batch.source.outcomes.spans.max()) > 1 else ALL_MISSING


def lacking(batch: UnitBatch) -> Finding:
    return batch.source.outcomes.lacking[batch.units[0], None], lambda _: LACKING


def weak_net_spikes(size: np.ndarray, se: np.ndarray, early: np.ndarray, checking: bool) -> Finding:
    """The net spikes, their error, and the net spikes at an earlier horizon lie over (unit, horizon, 1).

    Where the net spikes are weak, a strict test of them would pass just the runs whose noise inflates them,
    and whose ratios are therefore off. So the strict test is of the early ones, which share little of it.
    """

    def detail(unit: int) -> list[list[str]]:
        return [
            [f"{each:.2f} ± {error:.2f} is too unsure to divide by; run for longer, or shorten the horizon"]
            for each, error in zip(size[unit, :, 0], se[unit, :, 0], strict=True)
        ]

    weak = (abs(size) < NET_SPIKES_Z * se) | (abs(early) < FIRST_STAGE_Z * se)
    return (checking & weak) | (abs(size) <= NO_FIRST_STAGE), detail


def _outcome(found: Diagnostics) -> str:
    """What a reason calls the outcome."""
    return "reward" if found.design.options.outcome == "reward" else "outcome"


def _distrusted(found: Diagnostics) -> Finding:
    """What the source of the trials holds against the drive: feedback, or no usable margin."""
    reasons = np.broadcast_to(found.source.arrays.get("drive_problem", ""), found.source.shape[::2])
    reasons = reasons[found.batch.units]
    return reasons != "", lambda unit: str(reasons[unit])


def _infinite(found: Diagnostics) -> Finding:
    count = np.count_nonzero(np.isinf(found.design.margin), axis=1)
    return count > 0, lambda unit: f"the drive is infinite in {count[unit]} windows"


def _one_sided(found: Diagnostics) -> Finding:
    def detail(unit: int) -> str:
        margin = found.design.margin[unit]
        below, ties, above = (np.count_nonzero(test(margin, 0)) for test in (np.less, np.equal, np.greater))
        if not below + ties + above:
            return none_usable(found.batch, unit)
        if not above and ties > 1:
            return f"none lies above the threshold and {ties} lie on it, so the drive looks clipped"
        if not above:
            return "none lies above the threshold (a silent neuron, or a clipped drive)"
        if not below + ties:
            return "none lies below the threshold (the neuron always fires)"
        return counted(found.design.counts[unit])

    fewest = FEWEST_WINDOWS if found.design.options.check else 1
    return found.design.counts.min(axis=1) < fewest, detail


def _few_values(found: Diagnostics) -> Finding:
    drive = found.design.drive
    spread = found.design.whole_drive.spread  # leaving out the ties of a coarse grid would widen it
    on_a_grid = np.where(drive.mass_points > 0.5, COARSEST * spread, np.inf)
    reach = np.minimum(found.design.width, on_a_grid[:, None])
    return (
        np.any(drive.varied >= reach, axis=1),
        lambda _: (
            f"a side has under {FEWEST_VALUES} distinct drives near the threshold (a coarsely rounded,"
            " clipped or noise-free drive)"
        ),
    )


def _density(found: Diagnostics) -> Finding:
    ratio, z = found.density
    large = ~((ratio < DENSITY_RATIO) & (ratio > 1 / DENSITY_RATIO))
    return (
        (abs(z) > DENSITY_Z) & large,
        lambda unit: (
            f"windows are {ratio[unit]:.2g} times as dense just above the threshold as below, "
            "so the two sides are not alike"
        ),
    )


def _gap(found: Diagnostics) -> Finding:
    design = found.design
    close = design.sides.sums(design.sides.distance < design.sides.spread(CLOSE * design.width))
    valley = (close < VALLEY * design.counts).all(axis=1) & (design.drive.mass_points < 0.5)
    return (
        valley | (close.min(axis=1) < FEWEST_CLOSE),
        lambda unit: (
            f"only {close[unit, 0]:.0f} windows below and {close[unit, 1]:.0f} above lie within a quarter"
            " of the bandwidth, so the fit would extrapolate; run for longer, or with more noise"
        ),
    )


def _reversed(found: Diagnostics) -> Finding:
    size, se = found.design.spiking_jump
    return (
        size < -np.maximum(FIRST_STAGE_Z * se, 0.5),
        lambda _: (
            "spikes are likelier below the threshold than above it; flip the sign of both the drive and"
            " the threshold"
        ),
    )


def _weak_first_stage(found: Diagnostics) -> Finding:
    size, se = found.design.spiking_jump
    weak = found.design.options.check and (size < FIRST_STAGE_Z * se) | (found.first_stage_z < FIRST_STAGE_Z)
    return (
        weak | (abs(size) <= NO_FIRST_STAGE),
        lambda unit: (
            f"crossing the threshold changes the chance of a spike by {size[unit]:.2f} ± {se[unit]:.2f},"
            " or only gradually; check the threshold"
        ),
    )


def _weak_net_spikes(found: Diagnostics) -> Finding:
    if not found.design.options.per_spike:
        return False, str
    effects, checking = found.effects, found.design.options.check
    return weak_net_spikes(effects.net_spikes, effects.net_spikes_se, effects.early_net_spikes, checking)


def _few_clusters(found: Diagnostics) -> Finding:
    detail = "nearly all windows near the threshold lie in one, so their error is unknown"
    if "cluster" not in found.source.arrays:
        detail = "the horizon spans so much of the run that the error is unknown; shorten it"
    return found.effects.errors.blocks < FEWEST_CLUSTERS, lambda _: detail


def _undetermined(found: Diagnostics) -> Finding:
    effects, counts = found.effects, found.design.counts
    numbers = effects.effect + effects.se + effects.reach if found.design.options.check else effects.effect
    return (
        ~np.isfinite(numbers),
        lambda unit: f"{counts[unit, 0]} below the threshold and {counts[unit, 1]} above",
    )


def _rare(outcome: str, found: Diagnostics) -> Finding:
    if _outcome(found) != outcome:
        return False, str
    events = found.effects.events.astype(int)
    details = [
        f"it differs from its usual value in {count} windows near the threshold, and its error needs"
        f" {FEWEST_EVENTS}; run for longer"
        for count in range(FEWEST_EVENTS + 1)
    ]
    return (events < FEWEST_EVENTS) & ~found.is_the_spike, lambda unit: np.array(details, object)[
        events[unit]
    ]


def _co_crossing(found: Diagnostics) -> Finding:
    closest = found.closest
    if closest is None:
        return False, str
    adjusted_for = (
        found.covariates.includes(*found.batch.units, closest.neuron) if found.covariates else False
    )
    allowed = np.where(adjusted_for, CO_CROSSING_ADJUSTED, CO_CROSSING_SHARE)

    def detail(unit: int) -> str:
        neuron = closest.neuron[unit]
        who = f"neuron {found.source.neurons[neuron]}" if neuron >= 0 else "a neuron that was left out"
        return (
            f"{who} crosses its threshold together with this one, and {abs(closest.share[unit]):.0%} of its"
            " effect would count here"
        )

    return abs(closest.share) > np.maximum(allowed, CO_CROSSING_Z * closest.se), detail


def _blurred(found: Diagnostics) -> Finding:
    blur = found.sharpness
    if not blur:
        return False, str

    def detail(centre: float, width: float) -> str:
        if abs(centre) > 1.5 * width:
            shape = f"lies about {abs(centre):.2g} {'above' if centre > 0 else 'below'} the threshold"
        else:
            shape = f"is smeared over about ±{width:.2g} of drive"
        return f"the {_outcome(found)}'s jump {shape}; give `spikes`, or check the threshold"

    return (
        (blur.evidence > BLUR_EVIDENCE) & (abs(blur.shift) > 0.5 * found.effects.se),
        lambda unit: np.frompyfunc(detail, 2, 1)(blur.centre[unit], blur.width[unit]),
    )


def _placebo(found: Diagnostics) -> Finding:
    previous = "previous episode's" if found.source.outcomes.episodes else "previous"
    return (
        abs(found.placebo_z) > PLACEBO_Z,
        lambda unit: (
            f"the {previous} {_outcome(found)} jumps at the threshold too (z = {found.placebo_z[unit]:.1f}),"
            " which no spike can cause; check the drive, the rows' order and `lag`"
        ),
    )


def _carry_over(found: Diagnostics) -> Finding:
    return (
        found.carry_over_z > PLACEBO_Z,
        lambda _: (
            "the drive is so slow that the previous spike jumps at the threshold too, and it moves this"
            f" {_outcome(found)}; use longer windows"
        ),
    )


def _covariate_jumps(found: Diagnostics) -> Finding:
    z = np.nan_to_num(abs(found.covariate_z))

    def detail(unit: int) -> str:
        which = f"number {z[unit].argmax() + 1} of {z.shape[1]}" if z.shape[1] > 1 else "it"
        return (
            f"{which} changes at the threshold (z = {z[unit].max():.1f}), so the spike may have caused it;"
            " leave it out"
        )

    return z.max(axis=1) > COVARIATE_Z, detail


def _bent(found: Diagnostics) -> Finding:
    design, effects = found.design, found.effects
    biased = abs(effects.effect - effects.centre) > LARGEST_BIAS * effects.reach
    remedy = "give a narrower bandwidth, or none" if design.options.bandwidth else "run for longer"
    detail = f"mean {_outcome(found)} curves more within the bandwidth than the fit can follow"
    alone = "estimate this one on its own, for a bandwidth of its own"
    details = np.array([f"{detail}; {alone}", f"{detail}; {remedy}"], object)
    bent = biased | design.bent[:, None]
    return bent | (effects.move_z > MOVE_Z), lambda unit: details[bent[unit].astype(int)]


CHECKS = (
    Check("", _distrusted),
    Check("infinite drive", _infinite, always=True),
    Check("too few windows", _one_sided, always=True),
    Check("mass points", _few_values),
    Check("density jump", _density),
    Check("gap at the threshold", _gap),
    Check("reversed threshold", _reversed),
    Check("weak first stage", _weak_first_stage, always=True),
    Check("missing outcome", lambda found: lacking(found.batch), always=True),
    Check("weak net spikes", _weak_net_spikes, always=True),
    Check("too few clusters", _few_clusters, always=True),
    Check("too few distinct windows for this fit", _undetermined, always=True),
    Check("rare reward", partial(_rare, "reward")),
    Check("rare outcome", partial(_rare, "outcome")),
    Check("co-crossing neighbour", _co_crossing),
    Check("inexact drive", _blurred),
    Check("failed placebo", _placebo),
    Check("carry-over", _carry_over),
    Check("covariate jumps", _covariate_jumps),
    Check("sharp bend", _bent),
)
