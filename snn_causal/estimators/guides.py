"""The few outcomes that choose a neuron's one bandwidth, on behalf of all its targets and horizons."""

from typing import NamedTuple

import numpy as np

from .local import Sides
from .runs import UnitBatch
from .survey import FEWEST_EVENTS
from .tiles import FEW, OutcomeTile, unusual


class Guide(NamedTuple):
    """An outcome in each window of some sides."""

    values: np.ndarray
    targets: slice  # those that are withheld if it bends too sharply for any bandwidth


def guides_of(batch: UnitBatch, sides: Sides) -> list[Guide]:
    """Each of a few targets, or the overall outcome of many, at the shortest horizon and the longest.

    Beyond its own window, the neuron's own spikes are a guide too. A near miss soon turns into a spike, so
    they bend sharply at the threshold. Whatever they cause bends with them, though its noise may hide that.
    """
    outcomes, everyone = batch.source.outcomes, slice(None)
    spans = sorted({outcomes.spans.min(), outcomes.spans.max()})
    found = []
    for span in spans:
        if outcomes.targets > FEW:
            found.append(Guide(outcomes.overall_sums.at(sides.row, span), everyone))
            continue
        for target in range(outcomes.targets):
            found.append(Guide(outcomes.sums.at(sides.row, span, target), slice(target, target + 1)))
    return found + [Guide(batch.net_spikes(sides, span), everyone) for span in spans if span > 1]


def heeded(guides: list[Guide], sides: Sides, width: np.ndarray) -> np.ndarray:
    """Over (guide, unit): whether it has a say. Of a unit's guides, at least one does.

    One that hardly varies within `width`, as a silent target's spikes or the neuron's own in its own window,
    has no noise to weigh against its bias. It would ask for the narrowest band of all.
    """
    if len(guides) == 1:
        return np.ones((1, len(width)), bool)
    events = [unusual(OutcomeTile.of(guide.values), sides, width)[1][:, 0] for guide in guides]
    varied = np.array(events) >= FEWEST_EVENTS
    varied[0] |= ~varied.any(axis=0)
    return varied
