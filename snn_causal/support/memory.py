"""Arrays placed so that the processor reaches them quickly."""

import math
from typing import Any

import numpy as np

CACHE_LINE, LARGE_PAGE = 64, 2**21  # bytes
WORTH_LARGE_PAGES = 3 * LARGE_PAGE // 4  # bytes


def aligned(shape: tuple[int, ...], dtype: Any, make: Any = np.zeros, unit: int = CACHE_LINE) -> np.ndarray:
    """An array that lies in whole units of so many bytes."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = make(size + -size % unit + unit, np.uint8)
    start = -room.ctypes.data % unit
    return room[start : start + size].view(dtype).reshape(shape)


def in_large_pages(shape: tuple[int, ...], dtype: Any, make: Any = np.zeros) -> np.ndarray:
    """An array that is quick to fill for the first time.

    One large page comes far sooner than its 512 small ones. NumPy asks Linux for them from 4 MB on.
    """
    is_large = math.prod(shape) * np.dtype(dtype).itemsize >= WORTH_LARGE_PAGES
    return aligned(shape, dtype, make, LARGE_PAGE if is_large else CACHE_LINE)
