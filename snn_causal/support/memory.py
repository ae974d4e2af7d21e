"""Arrays placed so that the processor reaches them quickly."""

import math
from typing import Any

import numpy as np

CACHE_LINE, LARGE_PAGE = 64, 2**21  # bytes
WORTH_LARGE_PAGES = 3 * LARGE_PAGE // 4  # bytes


def aligned(shape: tuple[int, ...], dtype: Any, make: Any = np.zeros) -> np.ndarray:
    """An array that starts on a cache line or, if it is large, lies in whole large pages.

    One such page comes far sooner than its 512 small ones. NumPy asks Linux for them from 4 MB on.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    unit = LARGE_PAGE if size >= WORTH_LARGE_PAGES else CACHE_LINE
    room = make(size + -size % unit + unit, np.uint8)
    start = -room.ctypes.data % unit
    return room[start : start + size].view(dtype).reshape(shape)
