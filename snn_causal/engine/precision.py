"""Where float32 would bias a run.

Each step rounds a variable by up to 6·10⁻⁸ of its size. If it leaks by the share λ a step, those errors can
add up to 1/λ times that. What matters is the sum beside the range in which the variable acts: for a
potential held in volts, the few millivolts from reset to threshold.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..build.schedule import Group, Key
from ..model.expressions import names_in, run
from .lanes import Lanes

ROUNDING = 2.0**-24
OF_SPAN = 1.5e-4  # the error allowed in a variable that a threshold reads, as a share of the span from reset
OF_SIZE = 5e-4  # and in any other, as a share of itself
SMALLEST_JUMP = 2e-4  # of a variable's size; rounding biases a smaller one by over 0.03%
SMALLEST_WEIGHT = 2e-5  # and 0.3% for the synapses, whose sums of many are rounded only once
SAMPLED = 64  # synapses of each projection


def needs_float64(lanes: Lanes) -> np.ndarray:
    """For each lane, whether some variable's step is too small against its size."""
    needed = np.full(lanes.count, lanes.schedule.needs_float64)
    with np.errstate(all="ignore"):
        for group in lanes.schedule.groups if not needed.all() else ():
            for too_fine in _tests(lanes, group):
                needed |= np.atleast_2d(too_fine).any(axis=1)
    return needed


def _tests(lanes: Lanes, group: Group) -> Iterator[np.ndarray]:
    if group.ends and not group.equations:  # its weights are tested with the neurons that they reach
        return
    start = lanes.starting_values(group)
    sample: dict[str, Any] = {}
    if group.ends:  # a few synapses, with their neurons at 0
        sample = {name: value[:, :SAMPLED] for name, value in start.items() if np.ndim(value) == 2}
        read = {name for _, value in group.update for name in names_in(value)}
        sample |= {name: 0.0 for name in read if group.key(name)[0] != group.name}
        start |= sample
    after_reset = run(group.reset, start)
    bar: Any = lanes.at_start(group, group.drive.bar) if group.kind == "layer" else 0
    span = abs(run([("_level", group.drive.level)], after_reset)["_level"] - bar)
    for name in (equation.name for equation in group.equations):
        leak = abs(lanes.slope(group, name, **sample) - 1)
        yield leak * OF_SIZE < ROUNDING
        if name in names_in(group.drive.level):
            size = np.maximum(np.maximum(abs(start[name]), abs(after_reset[name])), abs(bar))
            yield (leak * span * OF_SPAN < ROUNDING * size) & (span > 0)
    moving = {*lanes.schedule.state(group), *dict(group.reset)}  # a reset to a fixed value is no jump
    for name in {name for name, value in group.reset if names_in(value) & moving} & start.keys():
        yield _is_lost(after_reset[name] - start[name], start[name], SMALLEST_JUMP)
    for inbox in (variable for variable in group.variables if variable.role == "inbox"):
        for weight in _weights_into(lanes, (group.name, inbox.name)):
            yield _is_lost(weight, start[inbox.of], SMALLEST_WEIGHT)
    if group.kind == "layer":
        yield lanes.dt / start["trace_tau"] * OF_SIZE < ROUNDING


def _is_lost(jump: np.ndarray | np.floating, size: np.ndarray, share: float) -> np.ndarray:
    return (jump != 0) & (abs(jump) < share * abs(size))


def _weights_into(lanes: Lanes, inbox: Key) -> Iterator[np.floating]:
    """A large weight of each projection that adds its weights to this inbox."""
    variables = lanes.schedule.variables
    for pathway in lanes.schedule.pathways:
        weight = pathway.ends.synapse, "weight"
        if (
            inbox in (place[1:] for place in pathway.written)
            and variables[weight].dims == variables[inbox].dims
        ):
            yield abs(lanes.values[weight][:, :SAMPLED]).max(initial=0)
