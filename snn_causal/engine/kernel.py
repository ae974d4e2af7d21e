"""The Numba functions of the fused engine: the loop over tiles and windows, and the way in and out."""

from functools import cache
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..support.cache import compiled
from .emit import Emitter, Frame
from .lanes import Lanes
from .program import Program
from .simd import I32, WIDTH, Memory, Value, Variable, array_memory, loop, vector, when

LIVE, KEEP, REWIND = range(3)
_kernels: dict[tuple[str, str], Any] = {}
_steps: Any = None  # each compiled copy of a function has its own
_INWARD = False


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
                (
                    dt,
                    seed,
                    window_steps,
                    first,
                    tile * counters.shape[1],
                    starts[k],
                    span,
                    fresh,
                    mode == REWIND,
                ),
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


@intrinsic
def _copy_run(typing: Any, source: Any, at: Any, target: Any, to: Any, count: Any) -> Any:
    """Copy along the last axis, which is contiguous, or in the source one repeated value."""

    def emit(context: Any, builder: Any, _: Any, given: Any) -> None:
        starts = []
        for kind, array, index in ((source, given[0], given[1]), (target, given[2], given[3])):
            view = context.make_array(kind)(context, builder, array)
            first = cgutils.get_item_pointer(
                context, builder, kind, view, cgutils.unpack_tuple(builder, index)
            )
            moves = Value(builder, builder.extract_value(view.strides, 2)).differs(0)
            starts.append((Memory(builder, first, context.get_data_type(kind.dtype)), moves))
        (read, moves), (write, _), length = *starts, Value(builder, given[4])
        places = vector([length.like(place).to(I32) for place in range(WIDTH)])
        with when(length <= 2):  # cheaper than a masked vector
            for place in (length.like(0), length - 1):
                (write + place).store((read + moves.choose(place, 0)).load())
        with when(length > 2), loop((length + (WIDTH - 1)) // WIDTH) as number:
            inside = places < (length - number * WIDTH).to(I32).spread()
            values = (read + number * WIDTH).load_some(inside & moves.spread(), read.load().spread())
            (write + number * WIDTH).store_some(inside, values)

    return types.none(source, at, target, to, types.int64), emit


def _transfer(packed, offset, table, first_piece, per_tile, fold, size):  # type: ignore[no-untyped-def]
    """Copy one variable between `packed`, over (tile, window, cell), and (lane, window, element)."""
    for tile in range(packed.shape[0]):
        for block in range(0, packed.shape[1], 32):  # so that both sides stay in the cache
            lane, piece = divmod(first_piece + tile * per_tile, fold)
            for within in range(per_tile):
                count = min(size, table.shape[2] - piece * size)
                if lane < table.shape[0] and count > 0:
                    for window in range(block, min(block + 32, packed.shape[1])):
                        here, there = (tile, window, offset + within * size), (lane, window, piece * size)
                        if _INWARD:
                            _copy_run(table, there, packed, here, count)
                        else:
                            _copy_run(packed, here, table, there, count)
                lane, piece = (lane + 1, 0) if piece + 1 == fold else (lane, piece + 1)


@cache
def transfer(real: np.dtype, outside: np.dtype, inward: bool) -> Any:
    table = f"Array({outside.name}, 3, 'A', readonly={inward})"
    signature = f"void({real.name}[:, :, ::1], int64, {table}, int64, int64, int64, int64)"
    return compiled(_transfer, signature, _INWARD=inward)
