"""Copying one variable between the kernel's (tile, window, cell) and its users' (lane, window, element)."""

from typing import NamedTuple

from ...support.native import Dense, Native, Read
from ..simd import I32, WIDTH, Value, vector
from ..simd_control import loop, when
from ..simd_memory import Array, emitted

BLOCK = 128  # windows at a time, so that both sides stay in the cache
NARROW = (1, 2, 4)  # counts of elements that need no masked vector


class Placing(NamedTuple):
    """Where a variable lies in the kernel's packed cells."""

    offset: int
    size: int  # elements in a lane, or in a piece of a folded one
    per_tile: int  # lanes or pieces
    fold: int  # pieces in a lane


class Stretch(NamedTuple):
    """The part of the user's array that the packed cells hold."""

    first_window: int
    windows: int
    first_tile: int


@emitted
def _copy(source: Array, start: list[Value], target: Array, end: list[Value], shape: list[Value]) -> None:
    """Emit the copy of a block over (row, element), from index `start` to index `end`.

    Each is three indices and then the cells from row to row. A source that is broadcast has one value a row.
    """
    read, write, moves = source.at(*start[:3]), target.at(*end[:3]), source.strides[2].differs(0)
    (rows, length), copied = shape, moves.like(0)
    for width in NARROW:
        fits = length.equals(width) & (moves | (width == 1))
        copied |= fits
        with when(fits), loop(rows) as row:
            there = write + row * end[3]
            (
                there + target.strides[0]
            ).prefetch()  # the runs are too short for the processor to foresee the next
            there.store((read + row * start[3]).load(width))
    places = vector([length.like(place).to(I32) for place in range(WIDTH)])
    with when(copied ^ 1), loop(rows) as row:
        here, there, whole = read + row * start[3], write + row * end[3], moves.choose(length, 0) // WIDTH
        with loop(whole) as number:
            (there + number * WIDTH).store((here + number * WIDTH).load(WIDTH))
        with loop((length + (WIDTH - 1)) // WIDTH, whole) as number:
            inside = places < (length - number * WIDTH).to(I32).spread()
            values = (here + number * WIDTH).load_some(inside & moves.spread(), here.load().spread())
            (there + number * WIDTH).store_some(inside, values)


def _transfer(tiles: range, packed: Dense, table: Read, part: Stretch, place: Placing, inward: int) -> None:
    """`table` counts as read-only so that a broadcast one will do; unless `inward`, it is written."""
    by_lane = part.windows == 1 and place.fold == 1  # whether a block's rows are lanes, or else windows
    packed_step = place.size if by_lane else packed.shape[2]
    table_step = table.strides[0 if by_lane else 1] // table.itemsize
    for tile in tiles:
        for block in range(0, part.windows, BLOCK):
            lane, piece = divmod((part.first_tile + tile) * place.per_tile, place.fold)
            rows = min(place.per_tile, table.shape[0] - lane) if by_lane else min(BLOCK, part.windows - block)
            for within in range(1 if by_lane else place.per_tile):
                count = min(place.size, table.shape[2] - piece * place.size)
                if lane < table.shape[0] and count > 0:
                    here = (tile, block, place.offset + within * place.size, packed_step)
                    there = (lane, part.first_window + block, piece * place.size, table_step)
                    if inward:
                        _copy((table, there, packed, here, (rows, count)))
                    else:
                        _copy((packed, here, table, there, (rows, count)))
                lane, piece = (lane + 1, 0) if piece + 1 == place.fold else (lane, piece + 1)


transfer = Native(_transfer, {})
