"""The fused engine's compiled loop over tiles and windows."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any, NamedTuple

from ....build.schedule import Schedule
from ....support.native import Dense, Native
from ...simd import WIDTH, Value
from ...simd_control import Register, loop, when
from ...simd_memory import Memory, emitted
from ..layout import Manner
from ..storage import AS_NUMBERED, RowPlace
from .emit import emit_steps
from .meeting import Crew, Loner
from .program import Program, program
from .scope import Frame, PartMemory, Scope

LIVE, KEEP, REWIND = range(3)  # run on; also keep each window's starting state; run kept windows again
_run_tile: Any = None  # each compiled copy of `_advance` has its own


class Tiles(NamedTuple):
    """Some tiles' memory, with a row for each, and then what they share. `Frame` is the view of one."""

    cells: Dense
    counters: Dense  # this and the next two are over (tile, part, cell)
    scratch: Dense
    drawn: Dense
    reached: Dense  # the step that comes next
    board: Dense  # see `Crew`; it serves for the one tile that threads share at a time
    table: Dense
    noise_places: Dense
    numbers: Dense
    lists: Dense
    ends: Dense
    constants: Dense
    stretch: int  # the most steps whose spikes are delivered ahead
    dt: float
    seed: int
    window_steps: int
    rest_steps: int


class Spans(NamedTuple):
    """What to run: a number of spans, each a whole window or a single step, with a tap after each."""

    number: int
    steps: int
    mode: int
    first_kept: int  # the step at which the kept windows begin
    in_full: int  # whether to heed interventions and keep the time of the drive's peak
    rewound: Dense  # with REWIND, for each span: its window from there on, and whether to restore its start


class Packed(NamedTuple):
    """Copies of some of the tiles' rows."""

    cells: Dense  # over (tile, window or span, cell)
    rows: Dense  # a `RowPlace` for each


def _advance(
    own: range, first: int, tiles: Tiles, spans: Spans, kept: Packed, fed: Packed, tapped: Packed
) -> None:
    """`first` is the place in `spans.rewound` at which this call begins."""
    for tile in own:
        _run_tile((tile, first, tiles, spans, (kept, fed, tapped)))


def _exchange(frame: Frame, manner: Manner, packed: Any, start: Memory, part: Value, inward: bool) -> None:
    """Emit the copy of a part's share of some rows into a tile's cells from `start` on, or back."""

    def move(own: Memory, copy: Memory, width: int) -> None:
        source, target = (copy, own) if inward else (own, copy)
        target.store(source.load(width))

    copied = Register(part.like(0))
    with loop(packed.rows.shape[0]) as index:
        row = RowPlace._make(map(packed.rows.at(index).index, range(len(RowPlace._fields))))
        before, copy = part * row.part_vectors, start + copied.get() * WIDTH
        count = (row.vectors - before).at_most(row.part_vectors)
        with when(row.order.equals(AS_NUMBERED)), loop(count) as number:
            move(frame.cells + row.cell(part, number), copy + (before + number) * WIDTH, WIDTH)
        if manner.in_parts:
            with when(row.order.differs(AS_NUMBERED)), loop(count * WIDTH) as place:
                element = frame.lists.index(row.order + before * WIDTH + place)
                move(frame.cells + (row.cell(part, place // WIDTH) + place % WIDTH), copy + element, 1)
        copied.set(copied.get() + row.vectors)


def _emit_tile(
    program: Program, manner: Manner, tile: Value, first: Value, tiles: Any, spans: Any, copies: Any
) -> None:
    """Emit one tile's way through the spans. The records hold `Array`s and `Value`s here."""
    kept, fed, tapped = copies
    frame = Frame._make(getattr(tiles, name) for name in Frame._fields)._replace(cells=tiles.cells.at(tile))
    crew = Crew(tiles.board) if manner.in_parts else Loner(tile)
    reached, rewinding = tiles.reached.at(tile), spans.mode.equals(REWIND)
    start = Register(crew.first_step(reached.load()))

    def exchange(packed: Any, window: Value, part: Value, inward: bool) -> None:
        _exchange(frame, manner, packed, packed.cells.at(tile, window), part, inward)

    @contextmanager
    def phase() -> Iterator[None]:
        with crew.phase() as scope.part:
            scope.own = PartMemory._make(getattr(tiles, n).at(tile, scope.part) for n in PartMemory._fields)
            yield

    with loop(spans.number) as span:
        restoring = Register(rewinding)
        with when(rewinding):
            listed = spans.rewound.at(first + span)
            start.set(spans.first_kept + listed.index(0) * tiles.window_steps)
            restoring.set(listed.index(1).differs(0))
        step = start.get()
        with when((step % tiles.window_steps).equals(0)), crew.phase() as part:
            for inward, wanted in ((False, spans.mode.equals(KEEP)), (True, restoring.get())):
                with when(wanted):
                    exchange(kept, (step - spans.first_kept) // tiles.window_steps, part, inward)
            exchange(fed, span * spans.steps // tiles.window_steps, part, inward=True)
        crew.meet()
        scope = Scope(program, manner, frame, crew.parts, step)
        emit_steps(scope, phase, crew.meet, spans.steps, tiles.stretch, spans.in_full.differs(0))
        crew.meet()
        with crew.phase() as part:
            exchange(tapped, span, part, inward=False)
        crew.meet()
        start.set(step + spans.steps)
    with when(rewinding ^ 1):
        reached.store(start.get())


@lru_cache(maxsize=256)
def kernel(schedule: Schedule, manner: Manner) -> Native:
    """The loop that runs one schedule. Its items are tiles."""
    run_tile = emitted(partial(_emit_tile, program(schedule), manner))
    return Native(_advance, {}, schedule.text + repr(manner), _run_tile=run_tile)
