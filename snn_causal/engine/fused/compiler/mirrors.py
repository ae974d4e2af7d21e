"""Finding the variables of a neuron that follow from its spikes alone, such as the traces of STDP."""

import ast
from collections.abc import Collection, Mapping
from typing import NamedTuple

from ....model.equations import Statement
from ....model.expressions import needed_for, tree


class Mirror(NamedTuple):
    """Rows of which each part keeps a whole copy, and the statements that keep a copy up to date.

    `statements` has a share of each list of a `Code`, by its name. "after" changes only neurons that spiked.
    """

    rows: list[str]
    statements: dict[str, list[Statement]]


NO_MIRROR = Mirror([], {})


def mirror_of(
    rows: list[str], statements: Mapping[str, list[Statement]], held: Collection[str], known: Collection[str]
) -> Mirror:
    """The share of a group's statements that changes these rows, if another part can run it.

    It can if that share reads only the rows and what is `known`, and sets nothing else that the group has
    `held` in memory.
    """
    shares = {}
    for kind, whole in statements.items():
        share, read = needed_for(tuple(rows), tuple(whole))
        readable = {*rows, *known, "_spiked"} if kind == "after" else {*rows, *known}
        sets_others = any(name in held and name not in rows for name, _ in share)
        if sets_others or not read <= readable:
            return NO_MIRROR
        shares[kind] = list(share)
    waits_for_spikes = all(only_at_spikes(name, value) for name, value in shares["after"] if name in rows)
    return Mirror(rows, shares) if waits_for_spikes else NO_MIRROR


def only_at_spikes(name: str, value: str) -> bool:
    match tree(value):
        case ast.Call(ast.Name("choose"), [ast.Name("_spiked"), _, ast.Name(otherwise)]):
            return otherwise == name
    return False
