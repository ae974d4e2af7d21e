"""Emitting each part's work on its copies of the other parts' traces.

A route may read a trace of any neuron. Fetching those from other cores at every step takes far longer than
stepping a copy of them, for which a part needs only the others' spikes.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from ...simd import WIDTH, Value
from ...simd_control import loop, when
from .code import Code
from .queueing import spikes_of
from .scope import Scope
from .slices import Slice, Worker, row_at
from .sweeping import part_vectors, sweep


@contextmanager
def _each_other_part(scope: Scope) -> Iterator[None]:
    """Emit the body for every other part. Its mirrored rows are then this part's copies."""
    with loop(scope.parts) as other, when(other.differs(scope.part)), scope.mirroring(other):
        yield


def refresh(scope: Scope, code: Code) -> None:
    """Copy the rows afresh, so that the copies are no part of the state."""
    with _each_other_part(scope), loop(part_vectors(scope, code)) as number:
        original = scope.places[code.group.name]
        for name in code.mirror.rows:
            values = (scope.frame.cells + original.row(code, name).cell(scope.part, number)).load(WIDTH)
            row_at(scope, code, Slice(number), name).store(values)


def step_copies(scope: Scope, code: Code, is_first: Value, occasions: dict[str, Value]) -> None:
    """Bring them to where routes read them in this step. `occasions` says what else opens it."""
    with _each_other_part(scope):
        with when(is_first ^ 1), scope.at_place(scope.step.like(-1)):  # the first step's copies are fresh
            _hear_spikes(scope, code)
        for kind, is_due in occasions.items():
            with when(is_due):
                sweep(scope, code, code.mirror.statements[kind])
        sweep(scope, code, code.mirror.statements["before"])


def _hear_spikes(scope: Scope, code: Code) -> None:
    """Run `after` for each of the part's spikes in a step."""
    statements = code.mirror.statements["after"]
    written = [name for name in code.mirror.rows if name in dict(statements)]
    entry = spikes_of(scope, code.group.name, scope.part)
    with loop(entry.index()) as number:
        element = entry.index(number + 1) - scope.first_element(code.group.name)
        spiked = (element.like(1) << element % WIDTH).as_flags(WIDTH)
        worker = Worker(scope, code, Slice(element // WIDTH), written)
        worker.run(statements, given={"_spiked": spiked})
        worker.store()
