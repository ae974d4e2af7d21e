"""A projection's synapses, listed by source."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

AT_ONCE = 2**17  # synapses that are drawn or sorted together


class Synapses(NamedTuple):
    """One entry a synapse, in SI units, ordered by source."""

    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray

    def each(self, value: np.ndarray) -> np.ndarray:
        """For each synapse, from one value, one each, or a (target, source) matrix."""
        return _each(self, value)


class SourceBlock(NamedTuple):
    """Some sources in a row, and their synapses."""

    sources: range
    synapses: slice


@dataclass(frozen=True, eq=False)
class BySource:
    """`Synapses` in less memory. Those of source k lie from `starts[k]` to `starts[k + 1]`."""

    starts: np.ndarray
    target: np.ndarray
    weight: np.ndarray  # one for all takes no room, since it is broadcast

    @property
    def whole(self) -> SourceBlock:
        return SourceBlock(range(len(self.starts) - 1), slice(0, len(self.target)))

    def blocks(self) -> Iterator[SourceBlock]:
        """All the sources, a few at a time, so that work on their synapses takes little memory."""
        cuts = self.starts.searchsorted(np.arange(0, len(self.target), AT_ONCE))
        for first, stop in pairwise(sorted({0, *cuts.tolist(), len(self.starts) - 1})):
            yield SourceBlock(range(first, stop), slice(*self.starts[[first, stop]]))

    def sources(self, block: SourceBlock) -> np.ndarray:
        """The source of each synapse of a block."""
        first, stop = block.sources.start, block.sources.stop
        return np.arange(first, stop, dtype=np.int32).repeat(np.diff(self.starts[first : stop + 1]))

    @property
    def source(self) -> np.ndarray:
        return self.sources(self.whole)

    def each(self, value: np.ndarray) -> np.ndarray:
        return _each(self, value)

    @cached_property
    def targets_rise(self) -> bool:
        """Whether each source has its targets in rising order, and so none twice."""
        falls = np.flatnonzero(self.target[1:] <= self.target[:-1]) + 1
        return bool(np.isin(falls, self.starts).all())


def _each(synapses: Synapses | BySource, value: np.ndarray) -> np.ndarray:
    if value.ndim == 2:
        return value[synapses.target, synapses.source]
    return np.broadcast_to(value, synapses.target.shape)


def random_pairs(
    random: np.random.Generator, probability: float, sources: int, targets: int, is_recurrent: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The `starts` and `target` of random synapses. They are found from the gaps between them."""
    pairs, counts = sources * targets, np.zeros(sources, np.int64)
    expected = pairs * probability
    gaps = int(expected + 10 * expected**0.5) + 30 if expected else 0
    target, found, last = np.empty(gaps, np.int32), 0, -1
    for done in range(0, gaps, AT_ONCE):
        places = random.geometric(probability, min(AT_ONCE, gaps - done)).clip(max=pairs + 1)
        places = places.cumsum() + last
        last, places = min(places[-1], pairs), places[: places.searchsorted(pairs)]
        if is_recurrent:  # no neuron is joined to itself
            places = places[places // (targets + 1) * (targets + 1) != places]
        source = places // targets
        if len(source):
            counts[source[0] : source[-1] + 1] += np.bincount(source - source[0])
        target[found : found + len(places)] = places - source * targets
        found += len(places)
    return np.append(0, counts.cumsum()), target[:found]
