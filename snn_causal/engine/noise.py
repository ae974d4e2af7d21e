"""The noise that the fused engine draws for itself, as arrays for everything else."""

import zlib
from functools import cache, partial
from typing import Any

import numpy as np

from ..support.cache import compiled
from .philox import SPAN, fill
from .simd_memory import emitted


def stream(*names: str) -> int:
    """Streams go by name, so adding a layer leaves the other layers' noise as it was."""
    return zlib.crc32(".".join(names).encode())


def counter_rows(*columns: np.ndarray) -> np.ndarray:
    """Block, source and replicate over (tile, cell), as the rows that `philox.fill` reads."""
    tiles, cells = np.broadcast_shapes(*(column.shape for column in columns))
    rows = np.zeros((3, tiles, -(-cells // SPAN) * SPAN), np.uint32)
    for row, column in zip(rows, columns, strict=True):
        row[:, :cells] = column
    return rows.reshape(3, tiles, -1, SPAN).transpose(1, 2, 0, 3).reshape(tiles, -1)


_fill: Any = None  # each compiled copy has its own


def _draw(counters: Any, out: Any, first_block: int, stream: int, seed: int) -> None:
    _fill((counters, out, out.shape[1] // SPAN, out.shape[1], first_block, stream, seed))


@cache
def generator(kind: str) -> Any:
    """The compiled function of (counter rows, out over (4, cell), first block, stream, seed)."""
    element = "uint32" if kind == "word" else "float32"
    signature = f"void(uint32[:, ::1], {element}[:, ::1], int64, int64, int64)"
    return compiled(_draw, signature, kind, _fill=emitted(partial(fill, kind)))


def draws(
    kind: str, seed: int, stream: int, replicates: np.ndarray, steps: range, sources: Any = (0,)
) -> np.ndarray:
    """Standard "normal" or "uniform" float32 numbers over (replicate, step, source)."""
    first, skipped = divmod(steps.start, 4)
    shape = (len(replicates), (skipped + len(steps) + 3) // 4, len(sources))
    grid = (np.arange(shape[1])[:, None], np.asarray(sources), np.asarray(replicates)[:, None, None])
    counters = counter_rows(*(np.broadcast_to(axis.astype(np.uint32), shape).reshape(1, -1) for axis in grid))
    planes = np.empty((4, counters.size // 3), np.float32)
    generator(kind)(counters, planes, first, stream, seed)
    ordered = np.stack([plane[: np.prod(shape)].reshape(shape) for plane in planes], axis=2)
    return ordered.reshape(shape[0], -1, shape[2])[:, skipped : skipped + len(steps)]
