"""How values lie in the fused engine's arrays."""

import math
from typing import Any

import numpy as np

from ..simd import WIDTH


def aligned(shape: tuple[int, ...], dtype: Any, make: Any = np.zeros) -> np.ndarray:
    """An array that starts on a cache line."""
    size = math.prod(shape)
    room = make(size + 64, dtype)
    return room[-room.ctypes.data % 64 // room.itemsize :][:size].reshape(shape)


def rounded_up(count: Any, unit: int) -> Any:
    return -(-count // unit) * unit


def stride(rows: int) -> int:
    """Cells from one vector to the next. An odd count of rows spreads each row over the cache's sets."""
    return (rows | 1) * WIDTH


def first_row(element: Any, rows: int) -> Any:
    """The cell of an element's first row, from its group's start."""
    return element // WIDTH * stride(rows) + (element & WIDTH - 1)


class Shelf:
    """Arrays laid end to end."""

    def __init__(self) -> None:
        self._pieces: list[np.ndarray] = []
        self._size = 0

    def add(self, *pieces: np.ndarray) -> int:
        """Where the first of them starts."""
        start = self._size
        self._pieces += pieces
        self._size += sum(map(len, pieces))
        return start

    def joined(self, dtype: Any) -> np.ndarray:
        """All in one array. Each piece is let go once it is copied, so nothing is ever held twice."""
        whole, end = aligned((self._size,), dtype, np.empty), self._size
        while self._pieces:
            piece = self._pieces.pop()
            whole[end - len(piece) : end] = piece
            end -= len(piece)
        return whole
