"""Emitting a cheaper update for the later steps of a window.

Until a neuron's first spike in a window, each step does two more things. It sets the reset-free copy back to
the neuron, and it keeps the drive from counting while the neuron is refractory from the last window. A part
has *recovered* when all such refractoriness has ended. From then on both are left out, which changes no bit
as long as the copy's statements round as the neuron's do.
"""

import ast
from collections.abc import Hashable

from ....build.schedule import HAS_SPIKED
from ....model.equations import Statement
from ....model.expressions import names_in, tree
from ...simd import WIDTH, Value, constant
from ...simd_control import Register, loop
from ...simd_memory import Memory
from .code import Code
from .route import WAIT
from .scope import Scope
from .slices import Slice, row_at
from .sweeping import part_vectors


def gains_by_recovery(scope: Scope, code: Code) -> bool:
    """Whether a group has the cheaper update.

    None has where spikes go step by step, since routes may then change a neuron between its statements.
    """
    group = code.group
    ends_on_time = not group.refractory or group.refractory_kind == "fixed period"
    return group.kind == "layer" and ends_on_time and not scope.manner.by_step and copy_keeps_up(code)


def once_recovered(statements: list[Statement]) -> list[Statement]:
    """Every copy goes on by itself, as it does after a spike."""
    return [(name, "1 > 0" if name == HAS_SPIKED else value) for name, value in statements]


def note_refractoriness(scope: Scope, code: Code) -> None:
    """As a window opens, note the last step before the part has recovered.

    That is at least the first, which must set the copies back.
    """
    longest = Register(constant(scope.builder, 1, scope.real, WIDTH))
    if WAIT in code.state:
        with loop(part_vectors(scope, code)) as number:
            waits = row_at(scope, code, Slice(number), WAIT).load(WIDTH)
            longest.set(waits.at_least(longest.get()))
    _recovery_cells(scope, code).store(longest.get())


def has_recovered(scope: Scope, code: Code) -> Value:
    """Whether the part has, from this step to the window's end."""
    is_too_early = scope.clock("window_step").spread() <= _recovery_cells(scope, code).load(WIDTH)
    return is_too_early.any() ^ 1


def _recovery_cells(scope: Scope, code: Code) -> Memory:
    return scope.own.scratch + scope.places[code.group.name].recovery


def copy_keeps_up(code: Code) -> bool:
    """Whether a step does the same operations on each copy as on its variable, in a neuron that is quiet."""
    originals = {each.name: each.of for each in code.group.variables if each.role == "copy"}
    step = _QuietStep()
    for copy, original in originals.items():
        step.assign(copy, original)
    for name, value in (*code.before, *code.after):
        if name not in originals or HAS_SPIKED not in names_in(value):
            step.assign(name, value)
        elif not step.are_equal(name, originals[name]):
            return False
    return all(step.are_equal(copy, original) for copy, original in originals.items())


class _QuietStep:
    """Runs statements for a neuron that neither spikes nor is refractory, on labels in place of values.

    Two results get one label only if the same operations made them, from the same values.
    """

    def __init__(self) -> None:
        self._labels: dict[Hashable, int] = {}
        self._assigned: dict[str, int] = {}

    def assign(self, name: str, value: str) -> None:
        self._assigned[name] = self._label(tree(value))

    def are_equal(self, name: str, other: str) -> bool:
        return self._label(ast.Name(name)) == self._label(ast.Name(other))

    def _label(self, node: ast.AST) -> int:
        origin: Hashable
        match node:
            case ast.Call(ast.Name("choose"), [ast.Name("not_refractory"), if_awake, _]):
                return self._label(if_awake)
            case ast.Call(ast.Name("choose"), [ast.Name("_spiked"), _, if_silent]):
                return self._label(if_silent)
            case ast.Name(name) if name in self._assigned:
                return self._assigned[name]
            case ast.Name() | ast.Constant():
                origin = ast.unparse(node)
            case _:
                origin = (type(node), *map(self._label, ast.iter_child_nodes(node)))
        return self._labels.setdefault(origin, len(self._labels))
