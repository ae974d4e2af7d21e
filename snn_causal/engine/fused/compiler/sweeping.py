"""Emitting a pass over a group's vectors."""

from typing import NamedTuple

from ....model.equations import Statement
from ....model.expressions import names_in
from ...simd import WIDTH, Value
from ...simd_control import loop, when
from .code import Code
from .phases import read_across_parts
from .scope import Scope
from .slices import Slice, Worker, is_skippable, row_at


class Update(NamedTuple):
    """How a group's main pass differs from its others."""

    stretch: Value  # steps for which each slice stays in registers
    overdue: Value | None = None  # whether it must first run the last step's `after`
    live: bool = False  # whether it drops the work that only interventions and the time of the peak need


def sweep(scope: Scope, code: Code, statements: list[Statement], update: Update | None = None) -> None:
    """Emit one pass over the part's vectors: of a single step, unless it is the group's `update`."""
    if not statements:
        return
    stretch, overdue, live = update or Update(scope.step.like(1))
    every = [*statements, *(code.after if overdue else [])]
    assigned = dict(each for each in every if not is_skippable(scope, code, each))
    held = [name for name in code.state if name in assigned and not (live and name == "peak_step")]
    knows_spikes = any("_spiked" in (name, *names_in(value)) for name, value in every)
    # Each slice has a word of flags, so passes that read them must cut vectors as the update does.
    width = scope.manner.slice_width if update or knows_spikes else WIDTH
    at_once = width * (scope.manner.abreast if update else 1)  # elements
    _reclaim_rows(scope, code, held)

    def take(first: Value, offset: Value | int) -> None:
        slices = [Slice(first + at // WIDTH, offset + at % WIDTH, width) for at in range(0, at_once, width)]
        workers = [Worker(scope, code, elements, held, live) for elements in slices]
        if overdue:
            with when(overdue), scope.at_place(first.like(-1)):
                for worker in workers:
                    worker.run(code.after)
        with scope.each_step(stretch):
            for worker in workers:
                worker.run(statements)
        for worker in workers:
            worker.store()

    with loop(part_vectors(scope, code), step=max(at_once // WIDTH, 1)) as first:
        if live and scope.manner.by_step:  # unrolled, since a loop's overhead matters beside one step's work
            for known_offset in range(0, WIDTH, at_once):
                take(first, known_offset)
        else:
            with loop(first.like(WIDTH), step=at_once) as offset:
                take(first, offset)


def part_vectors(scope: Scope, code: Code) -> Value:
    """How many the part has. The last parts may have fewer than the others, or none."""
    place = scope.places[code.group.name]
    return (place.vectors - scope.part * place.part_vectors).at_most(place.part_vectors)


def _reclaim_rows(scope: Scope, code: Code, written: list[str]) -> None:
    """Start taking back the rows that other cores have read. Stores would do so in turn."""
    lent = [name for name in written if (code.group.name, name) in read_across_parts(scope.program)]
    if lent:
        with when(scope.parts > 1), loop(part_vectors(scope, code)) as number:
            for name in lent:
                row_at(scope, code, Slice(number), name).prefetch(writing=True)
