"""Finding synapses whose cells lie side by side."""

import numpy as np

from ...build.schedule import Pathway

QUAD = 4  # synapses whose cells all lie side by side, and so go as one short vector
WORTH_QUADS = 0.25  # their share of the synapses; below it, they would only make branches hard to foresee


def goes_in_quads(pathway: Pathway) -> bool:
    """Whether a spike's synapses leave each other alone: none writes what another may read."""
    written = set(pathway.written)
    others = {place[1:] for place in pathway.places if place not in written or place.side == pathway.event}
    changed = [place[1:] for place in written]
    return others.isdisjoint(changed) and len(set(changed)) == len(changed)


def with_quads(counts: np.ndarray, cells: list[np.ndarray]) -> tuple[np.ndarray | slice, np.ndarray]:
    """An order that puts each list's quads first, and how many synapses are in each list's quads.

    The lists have `counts` synapses, and lie end to end in each table of `cells`. With no table,
    there are no quads.
    """
    total, ends = counts.sum(), counts.cumsum()
    follows = np.full(total, bool(cells))
    for table in cells:
        follows[1:] &= table[1:] == table[:-1] + 1
    follows[(ends - counts)[counts > 0]] = False
    if np.count_nonzero(follows) <= WORTH_QUADS * total:
        return slice(None), np.zeros_like(counts)
    lengths = np.diff(np.flatnonzero(~follows), append=total)
    parts = np.stack([lengths - lengths % QUAD, lengths % QUAD], axis=1)
    single = np.tile([False, True], len(lengths)).repeat(parts.ravel())
    lists = np.arange(len(counts)).repeat(counts)
    if np.count_nonzero(~single) <= WORTH_QUADS * total:
        return slice(None), np.zeros_like(counts)
    return np.argsort(2 * lists + single, kind="stable"), np.bincount(lists[~single], minlength=len(counts))
