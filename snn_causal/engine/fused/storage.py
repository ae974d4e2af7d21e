"""How values lie in the fused engine's arrays."""

from typing import Any, NamedTuple

import numpy as np

from ...support.memory import aligned
from ..simd import WIDTH

AS_NUMBERED = -1


def rounded_up(count: Any, unit: int) -> Any:
    return -(-count // unit) * unit


def stride(vectors: int) -> int:
    """The cells that so many vectors are given. An odd count spreads such blocks over the cache's sets."""
    return (vectors | 1) * WIDTH


class RowPlace(NamedTuple):
    """Where a variable's vectors lie in a tile. The kernel gives it `Value`s, and Python numbers."""

    first: Any  # cell
    apart: Any  # cells from one vector to the next
    parts_apart: Any  # and from one part's first vector to the next part's
    part_vectors: Any
    vectors: Any
    order: Any = AS_NUMBERED  # where `Routing.lists` says which element lies at each place

    def cell(self, part: Any, number: Any) -> Any:
        """Where the part's vector with this `number` begins."""
        return self.first + part * self.parts_apart + number * self.apart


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
