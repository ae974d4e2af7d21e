"""What a neuron's own statements say of its threshold. The builder and `attach` both ask here."""

import ast
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ..model.equations import Statement
from ..model.expressions import names_in, tree
from .flow import Flow
from .margin import has_margin, margin

REFRACTORY = frozenset({"lastspike", "not_refractory"})
RUNAWAY = 10  # a stable copy stays within this many spans of its neuron for each spike
RUNAWAY_SHARE = 0.1  # of the windows with a spike
NO_RESET = (
    "no usable margin: the reset changes nothing that the threshold reads, so the threshold only"
    " detects a spike that something else makes"
)


class Threshold(NamedTuple):
    graded: str  # the part of the condition whose margin is the drive; empty if it has none
    gate: str  # the rest, which only says when a spike may come
    relevant: frozenset[str]  # the condition depends on these names
    changed: frozenset[str]  # the neuron's own spike changes these, at once or in time
    problem: str

    @property
    def copied(self) -> frozenset[str]:
        """What the reset-free copy needs values of its own for."""
        return (self.relevant & self.changed) - {"not_refractory"}


def read_threshold(
    condition: str, each_step: Iterable[Statement], reset: Collection[str], driven: Collection[str]
) -> Threshold:
    """`each_step` is all that the neuron works out by itself, and `reset` names what its spike sets.

    `driven` names noise, and variables that take input.
    """
    flow = Flow((read, name) for name, value in each_step for read in names_in(value))
    relevant = frozenset(flow.upstream(names_in(condition)))
    changed = frozenset(flow.downstream({*reset, *REFRACTORY}))
    root = tree(condition)
    parts = _conjuncts(root)
    ranks = [_rank(part, flow, driven) for part in parts]
    if not max(ranks):
        fault = "it never spikes" if condition == "False" else f"the threshold {condition!r} has no margin"
        problem = f"no usable margin: {fault}"
        return Threshold("", condition, relevant, changed, problem)
    graded = _joined([part for part, rank in zip(parts, ranks, strict=True) if rank == max(ranks)])
    gate = _joined([part for part, rank in zip(parts, ranks, strict=True) if rank < max(ranks)])
    is_reset = not flow.upstream(names_in(margin(graded))).isdisjoint(reset)
    return Threshold(graded, gate, relevant, changed, "" if is_reset else NO_RESET)


def _conjuncts(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And):
        return [part for value in node.values for part in _conjuncts(value)]
    return [node]


def _rank(part: ast.expr, flow: Flow[str], driven: Collection[str]) -> int:
    """How well a part of the condition would serve as a drive: not at all, as a mere timer, or well.

    Any choice gives a valid drive. But one that comes in whole steps would pile up, and hide the others.
    """
    if not has_margin(part):
        return 0
    if not flow.upstream(names_in(part)).isdisjoint(driven):
        return 3
    return 1 if names_in(part) & {"t", "lastspike"} or not any(map(flow.is_written, names_in(part))) else 2


def _joined(parts: list[ast.expr]) -> str:
    return ast.unparse(ast.BoolOp(ast.And(), parts)) if len(parts) > 1 else "".join(map(ast.unparse, parts))


def runaway_problem(runaways: int, spiking: int) -> str:
    """The reason, if the copy ran away in too many of the windows with a spike."""
    if runaways <= RUNAWAY_SHARE * spiking:
        return ""
    return (
        f"no usable margin: without the reset the neuron runs away in {runaways} of its {spiking} spiking"
        " windows, so the threshold only cuts off a spike that is under way"
    )
