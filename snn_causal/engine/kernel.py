"""The fused engine's compiled loop over tiles and windows."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..model.schedule import Schedule
from ..support.native import LATER, Dense, Native, Turn, share
from .emit import emit_steps
from .program import Program
from .scope import Frame, Scope
from .simd import WIDTH, Value, Variable, array_memory, loop

LIVE, KEEP, REWIND = range(3)
_kernels: dict[str, Native] = {}
_steps: Any = None  # each compiled copy of the function has its own


def _emit_exchange(
    typing: Any, cells: Any, first: Any, rows: Any, packed: Any, start: Any, inward: Any
) -> Any:
    """Copy rows (first cell, stride, vectors) between a tile's cells and a packed run of vectors."""

    def emit(context: Any, builder: Any, _: Any, given: Any) -> None:
        tile = array_memory(context, builder, cells, given[0]) + Value(builder, given[1])
        table, buffer = (
            array_memory(context, builder, rows, given[2]),
            array_memory(context, builder, packed, given[3]),
        )
        place = Variable(Value(builder, given[4]))
        with loop(Value(builder, context.make_array(rows)(context, builder, given[2]).nitems) // 3) as row:
            offset, stride, vectors = (table.index(row * 3 + column) for column in range(3))
            with loop(vectors) as number:
                pair = (tile + (offset + number * stride), buffer + place.get())
                pair[not inward.literal_value].store(pair[inward.literal_value].load(WIDTH))
                place.set(place.get() + WIDTH)

    return types.none(cells, types.int64, rows, packed, types.int64, inward), emit


_exchange: Any = intrinsic(prefer_literal=True)(_emit_exchange)


def _advance(
    turn: Turn, cells: Dense, counters: Dense, table: Dense, links: Dense, weights: Dense, noise: Dense,
    drawn: Dense, dt: float, seed: int, window_steps: int, span: int, mode: int,
    kept: Dense, kept_rows: Dense, fed: Dense, fed_rows: Dense, tapped: Dense, tapped_rows: Dense,
    starts: Dense, places: Dense,
) -> None:  # fmt: skip
    """Run each tile through spans of steps that begin at `starts`: whole windows, or single steps."""
    for tile in share(turn):
        first, window = tile * cells.shape[1], tile * fed.shape[1]
        for k in range(starts.size):
            start = starts[k] + turn[LATER] * window_steps
            if start % window_steps == 0:
                snapshot = (tile * kept.shape[1] + places[k]) * kept.shape[2]
                if mode == KEEP:
                    _exchange(cells, first, kept_rows, kept, snapshot, False)
                if mode == REWIND:
                    _exchange(cells, first, kept_rows, kept, snapshot, True)
                _exchange(cells, first, fed_rows, fed, window * fed.shape[2], True)
                window += 1
            _steps(
                (cells[tile], counters[tile], table, links, weights, noise[tile], drawn[tile]),
                (dt, seed, window_steps, start, span, mode == REWIND),
            )
            _exchange(
                cells, first, tapped_rows, tapped, (tile * tapped.shape[1] + k) * tapped.shape[2], False
            )


def kernel(schedule: Schedule, program: Program) -> Native:
    """`_advance` for one schedule."""

    def steps(typing: Any, arrays: Any, numbers: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, given: Any) -> None:
            memories = [
                array_memory(context, builder, kind, builder.extract_value(given[0], place))
                for place, kind in enumerate(arrays)
            ]
            values = [Value(builder, number) for number in cgutils.unpack_tuple(builder, given[1])]
            frame, (first, count, replaying) = Frame._make([*memories, *values[:3]]), values[3:]
            emit_steps(Scope(schedule, program, frame, first), count, replaying)

        return types.none(arrays, numbers), emit

    if schedule.text not in _kernels:
        _kernels[schedule.text] = Native(_advance, repr((schedule, program)), _steps=intrinsic(steps))
    return _kernels[schedule.text]
