"""Finding the variables of a neuron that follow from its spikes alone, such as the traces of STDP."""

import ast
from collections.abc import Collection
from typing import NamedTuple

from ....model.equations import Statement
from ....model.expressions import needed_for, tree


class Mirror(NamedTuple):
    """Rows of which each part keeps a whole copy, and the statements that keep a copy up to date.

    The phases are those of `Code`. `after` changes only the neurons that spiked.
    """

    rows: list[str]
    opening: list[Statement]
    resting: list[Statement]
    flush: list[Statement]
    before: list[Statement]
    after: list[Statement]


NO_MIRROR = Mirror([], [], [], [], [], [])


def mirror_of(rows: list[str], phases: Mirror, known: Collection[str]) -> Mirror:
    """The part of a group's `phases` that changes these rows, if it reads only them and what is `known`."""
    slices = [needed_for(tuple(rows), tuple(statements)) for statements in phases[1:]]
    *steady, (after, read_after) = slices
    read = set().union(*(names for _, names in steady), read_after - {"_spiked"})
    only_at_spikes = all(_only_at_spikes(name, value) for name, value in after if name in rows)
    finds_spikes = any("_spiked" in dict(statements) for statements, _ in steady)
    if not rows or finds_spikes or not only_at_spikes or not read <= {*rows, *known}:
        return NO_MIRROR
    return Mirror(rows, *(list(statements) for statements, _ in slices))


def _only_at_spikes(name: str, value: str) -> bool:
    match tree(value):
        case ast.Call(ast.Name("choose"), [ast.Name("_spiked"), _, ast.Name(otherwise)]):
            return otherwise == name
    return False
