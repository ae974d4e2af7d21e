"""Where float32 would bias a run.

Each step rounds a variable by up to 6·10⁻⁸ of its size. If it leaks by the share λ a step, those errors can
add up to 1/λ times that. What matters is the sum beside the range in which the variable acts: for a
potential held in volts, the few millivolts from reset to threshold.
"""

import numpy as np

from ..build.schedule import Group
from ..model.expressions import names_in, run
from .lanes import Lanes

ROUNDING = 2.0**-24
OF_SPAN = 1.5e-4  # the error allowed in a variable that a threshold reads, as a share of the span from reset
OF_SIZE = 5e-4  # and in any other, as a share of itself
SMALLEST_JUMP = 2e-4  # of a variable's size; rounding biases a smaller one by over 0.03%
SAMPLED = 64  # synapses of each projection


def needs_float64(lanes: Lanes) -> np.ndarray:
    """For each lane, whether some variable's step is too small against its size."""
    needed = np.full(lanes.count, lanes.schedule.needs_float64)
    with np.errstate(all="ignore"):
        for group in lanes.schedule.groups:
            for too_fine in _tests(lanes, group):
                needed |= np.atleast_2d(too_fine).any(axis=1)
    return needed


def _tests(lanes: Lanes, group: Group) -> list[np.ndarray]:
    start = lanes.starting_values(group)
    if group.ends:
        start = {name: value[:, :SAMPLED] if np.ndim(value) else value for name, value in start.items()}
        read = {name for _, value in group.update for name in names_in(value)}
        start |= {name: 0.0 for name in read if group.key(name)[0] != group.name}
    after_reset, tests = run(group.reset, start), []
    span = lanes.span(group) if group.kind == "layer" else np.nan
    in_level = names_in(group.drive.level) | names_in(group.drive.bar)
    bar = abs(run([("_bar", group.drive.bar)], start)["_bar"])
    for name in (equation.name for equation in group.equations):
        size = np.maximum(abs(start[name]), abs(after_reset[name]))
        leak = _leak(group, start, name)
        tests.append(ROUNDING > OF_SIZE * leak)
        if name in in_level:
            tests.append((ROUNDING * np.maximum(size, bar) > OF_SPAN * span * leak) & (span > 0))
    for name in dict(group.reset).keys() & start.keys():
        jump = abs(after_reset[name] - start[name])
        tests.append((jump > 0) & (jump < SMALLEST_JUMP * abs(start[name])))
    for inbox in (each for each in group.variables if each.role == "inbox"):
        for pathway in lanes.schedule.pathways:
            if (group.name, inbox.name) in (place[1:] for place in pathway.written):
                weight = abs(lanes.values[pathway.ends.synapse, "weight"][:, :SAMPLED]).max(initial=0)
                same_unit = lanes.schedule.variables[pathway.ends.synapse, "weight"].dims == inbox.dims
                tests.append(same_unit & (weight > 0) & (weight < SMALLEST_JUMP / 10 * abs(start[inbox.of])))
    if group.kind == "layer":
        tests.append(ROUNDING > OF_SIZE * lanes.dt / start["trace_tau"])
    return tests


def _leak(group: Group, start: dict[str, np.ndarray], name: str) -> np.ndarray:
    """The share of a small change of the variable that one step takes away."""
    nudge = 1e-6 * np.maximum(np.abs(start[name]), 1e-3)
    low, high = (run(group.update, {**start, name: start[name] + change})[name] for change in (0, nudge))
    return np.abs((high - low) / nudge - 1)
