"""The Numba functions of the fused engine: the loop over tiles and windows, and the way in and out."""

from functools import cache
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic, register_jitable

from ..support.cache import compiled
from .emit import Emitter, Frame
from .lanes import Lanes
from .program import Program
from .simd import WIDTH, Value, Variable, array_memory, loop

LIVE, KEEP, REWIND = range(3)
_kernels: dict[tuple[str, str], Any] = {}
_steps: Any = None  # each kernel has its own


@intrinsic(prefer_literal=True)
def _exchange(typing: Any, cells: Any, first: Any, rows: Any, packed: Any, start: Any, inward: Any) -> Any:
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


def _advance(  # type: ignore[no-untyped-def]
    cells, counters, table, links, weights, noise, dt, seed, window_steps,
    starts, span, mode, places, kept, kept_rows, fed, fed_rows, tapped, tapped_rows,
):  # fmt: skip
    """Run each tile through spans of steps that begin at `starts`: whole windows, or single steps."""
    for tile in range(cells.shape[0]):
        first, window = tile * cells.shape[1], tile * fed.shape[1]
        for k in range(starts.size):
            if starts[k] % window_steps == 0:
                snapshot = (tile * kept.shape[1] + places[k]) * kept.shape[2]
                if mode == KEEP:
                    _exchange(cells, first, kept_rows, kept, snapshot, False)
                if mode == REWIND:
                    _exchange(cells, first, kept_rows, kept, snapshot, True)
                _exchange(cells, first, fed_rows, fed, window * fed.shape[2], True)
                window += 1
            fresh = k == 0 or starts[k] != starts[k - 1] + span
            _steps(
                (cells, counters, table, links, weights, noise),
                (dt, seed, window_steps, first, tile * counters.shape[1], starts[k], span, fresh),
            )
            _exchange(cells, first, tapped_rows, tapped, (tile * starts.size + k) * tapped.shape[2], False)


def kernel(lanes: Lanes, program: Program) -> Any:
    """`_advance` for one schedule and precision."""
    schedule, real = lanes.schedule, lanes.dtype.name

    def steps(typing: Any, arrays: Any, numbers: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, given: Any) -> None:
            cells, counters, *others = (
                array_memory(context, builder, kind, builder.extract_value(given[0], place))
                for place, kind in enumerate(arrays)
            )
            dt, seed, window_steps, first_cell, first_counter, *span = (
                Value(builder, builder.extract_value(given[1], place)) for place in range(len(numbers))
            )
            frame = Frame._make(
                [cells + first_cell, counters + first_counter, *others, dt, seed, window_steps]
            )
            Emitter(schedule, program, frame).steps(*span)

        return types.none(arrays, numbers), emit

    if (key := (schedule.text, real)) not in _kernels:
        shared = f"{real}[:, ::1], uint32[:, ::1], int64[:, ::1], int32[::1], {real}[::1], {real}[::1]"
        exchanged = ", ".join([f"{real}[:, :, ::1], int64[:, ::1]"] * 3)
        signature = (
            f"void({shared}, float64, int64, int64, int64[::1], int64, int64, int64[::1], {exchanged})"
        )
        _kernels[key] = compiled(_advance, signature, repr((schedule, program)), _steps=intrinsic(steps))
    return _kernels[key]


def _transfer(packed, offset, table, first_piece, per_tile, fold, size):  # type: ignore[no-untyped-def]
    """Copy one variable between `packed`, over (tile, window, cell), and (lane, window, element)."""
    for tile in range(packed.shape[0]):
        for within in range(per_tile):
            lane, piece = divmod(first_piece + tile * per_tile + within, fold)
            if lane < table.shape[0]:
                cell, element = np.uint64(offset + within * size), np.uint64(piece * size)
                for window in range(packed.shape[1]):
                    for k in range(np.uint64(max(min(size, table.shape[2] - piece * size), 0))):
                        _copy(packed, (tile, window, cell + k), table, (lane, window, element + k))


@register_jitable(_nrt=False)
def _copy(source: Any, at: Any, target: Any, to: Any) -> None:
    target[to] = source[at]


@register_jitable(_nrt=False)
def _copy_back(target: Any, to: Any, source: Any, at: Any) -> None:
    target[to] = source[at]


@cache
def transfer(real: np.dtype, outside: np.dtype, inward: bool) -> Any:
    table = f"Array({outside.name}, 3, 'A', readonly={inward})"
    signature = f"void({real.name}[:, :, ::1], int64, {table}, int64, int64, int64, int64)"
    return compiled(_transfer, signature, _copy=_copy_back if inward else _copy)
