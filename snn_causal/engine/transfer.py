"""Copying one variable between the kernel's (tile, window, cell) and its users' (lane, window, element)."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..support.native import Dense, Native, Read, Turn, share
from .simd import I32, WIDTH, Memory, Value, loop, vector, when

BLOCK = 128  # windows at a time, so that both sides stay in the cache
NARROW = (1, 2, 4)  # counts of elements that need no masked vector


def _emit_copy(typing: Any, source: Any, at: Any, target: Any, to: Any, windows: Any, count: Any) -> Any:
    """Copy a block over (window, element). Elements are contiguous, or in the source one repeated value."""

    def emit(context: Any, builder: Any, _: Any, given: Any) -> None:
        def opened(kind: Any, array: Any, index: Any) -> tuple[Memory, list[Value]]:
            view = context.make_array(kind)(context, builder, array)
            first = cgutils.get_item_pointer(
                context, builder, kind, view, cgutils.unpack_tuple(builder, index)
            )
            strides = [Value(builder, step) for step in cgutils.unpack_tuple(builder, view.strides)]
            memory = Memory(builder, first, context.get_data_type(kind.dtype))
            return memory, [step // (kind.dtype.bitwidth // 8) for step in strides]

        read, (_, read_down, along) = opened(source, *given[:2])
        write, (next_lane, write_down, _) = opened(target, *given[2:4])
        rows, length, moves = Value(builder, given[4]), Value(builder, given[5]), along.differs(0)
        copied = moves.like(0)
        for width in NARROW:
            fits = length.equals(width) & (moves | (width == 1))
            copied |= fits
            with when(fits), loop(rows) as row:
                there = write + row * write_down
                (there + next_lane).prefetch()  # the runs are too short for the processor to foresee
                there.store((read + row * read_down).load(width))
        places = vector([length.like(place).to(I32) for place in range(WIDTH)])
        with when(copied ^ 1), loop(rows) as row:
            here, there, whole = (
                read + row * read_down,
                write + row * write_down,
                moves.choose(length, 0) // WIDTH,
            )
            with loop(whole) as number:
                (there + number * WIDTH).store((here + number * WIDTH).load(WIDTH))
            with loop((length + (WIDTH - 1)) // WIDTH, whole) as number:
                inside = places < (length - number * WIDTH).to(I32).spread()
                values = (here + number * WIDTH).load_some(inside & moves.spread(), here.load().spread())
                (there + number * WIDTH).store_some(inside, values)

    return types.none(source, at, target, to, types.int64, types.int64), emit


_copy: Any = intrinsic(_emit_copy)


@Native
def transfer(
    turn: Turn, packed: Dense, offset: int, table: Read, first_window: int, length: int, first_tile: int,
    per_tile: int, fold: int, size: int, inward: int,
) -> None:  # fmt: skip
    """`table` counts as read-only so that a broadcast one will do; unless `inward`, it is written."""
    for tile in share(turn):
        for block in range(0, length, BLOCK):
            windows = min(BLOCK, length - block)
            lane, piece = divmod((first_tile + tile) * per_tile, fold)
            for within in range(per_tile):
                count = min(size, table.shape[2] - piece * size)
                if lane < table.shape[0] and count > 0:
                    here, there = (
                        (tile, block, offset + within * size),
                        (lane, first_window + block, piece * size),
                    )
                    if inward:
                        _copy(table, there, packed, here, windows, count)
                    else:
                        _copy(packed, here, table, there, windows, count)
                lane, piece = (lane + 1, 0) if piece + 1 == fold else (lane, piece + 1)
