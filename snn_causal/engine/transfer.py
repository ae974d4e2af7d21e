"""Copying one variable between the kernel's (tile, window, cell) and its users' (lane, window, element)."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..support.native import Dense, Native, Read, Turn, share
from .simd import I32, WIDTH, Memory, Value, loop, vector, when

BLOCK = 128  # windows at a time, so that both sides stay in the cache
NARROW = (1, 2, 4)  # counts of elements that need no masked vector


def _rows(read: Memory, write: Memory, downs: list[Value], ahead: Value, moves: Value, *shape: Value) -> None:
    """Emit the copy of a block over (row, element). Unless it `moves`, a row that is read is one value."""
    (rows, length), copied = shape, moves.like(0)
    for width in NARROW:
        fits = length.equals(width) & (moves | (width == 1))
        copied |= fits
        with when(fits), loop(rows) as row:
            there = write + row * downs[1]
            (there + ahead).prefetch()  # the runs are too short for the processor to foresee the next
            there.store((read + row * downs[0]).load(width))
    places = vector([length.like(place).to(I32) for place in range(WIDTH)])
    with when(copied ^ 1), loop(rows) as row:
        here, there, whole = read + row * downs[0], write + row * downs[1], moves.choose(length, 0) // WIDTH
        with loop(whole) as number:
            (there + number * WIDTH).store((here + number * WIDTH).load(WIDTH))
        with loop((length + (WIDTH - 1)) // WIDTH, whole) as number:
            inside = places < (length - number * WIDTH).to(I32).spread()
            values = (here + number * WIDTH).load_some(inside & moves.spread(), here.load().spread())
            (there + number * WIDTH).store_some(inside, values)


def _emit_copy(typing: Any, source: Any, at: Any, target: Any, to: Any, shape: Any) -> Any:
    """`at` and `to` are three indices, and then the bytes from row to row."""

    def emit(context: Any, builder: Any, _: Any, given: Any) -> None:
        def opened(kind: Any, array: Any, place: Any) -> tuple[Memory, list[Value]]:
            view, (*index, down) = context.make_array(kind)(context, builder, array), unpack(place)
            first = cgutils.get_item_pointer(context, builder, kind, view, index)
            steps = [
                Value(builder, one) // (kind.dtype.bitwidth // 8) for one in (down, *unpack(view.strides))
            ]
            return Memory(builder, first, context.get_data_type(kind.dtype)), steps

        def unpack(numbers: Any) -> list[Any]:
            return cgutils.unpack_tuple(builder, numbers)

        (read, old), (write, new) = opened(source, *given[:2]), opened(target, *given[2:4])
        sizes = (Value(builder, size) for size in unpack(given[4]))
        _rows(read, write, [old[0], new[0]], new[1], old[3].differs(0), *sizes)

    return types.none(source, at, target, to, shape), emit


_copy: Any = intrinsic(_emit_copy)


@Native
def transfer(
    turn: Turn, packed: Dense, offset: int, table: Read, first_window: int, length: int, first_tile: int,
    per_tile: int, fold: int, size: int, inward: int,
) -> None:  # fmt: skip
    """`table` counts as read-only so that a broadcast one will do; unless `inward`, it is written."""
    by_lane = (
        length == 1 and fold == 1
    )  # then a tile's lanes are the rows of one block, and otherwise windows
    down = (size * packed.itemsize, table.strides[0]) if by_lane else (packed.strides[1], table.strides[1])
    for tile in share(turn):
        for block in range(0, length, BLOCK):
            lane, piece = divmod((first_tile + tile) * per_tile, fold)
            rows = min(per_tile, table.shape[0] - lane) if by_lane else min(BLOCK, length - block)
            for within in range(1 if by_lane else per_tile):
                count = min(size, table.shape[2] - piece * size)
                if lane < table.shape[0] and count > 0:
                    here = (tile, block, offset + within * size, down[0])
                    there = (lane, first_window + block, piece * size, down[1])
                    if inward:
                        _copy(table, there, packed, here, (rows, count))
                    else:
                        _copy(packed, here, table, there, (rows, count))
                lane, piece = (lane + 1, 0) if piece + 1 == fold else (lane, piece + 1)
