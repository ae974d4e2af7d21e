"""Repeating one window's compiled calls, window after window, without Python.

While a tape records, a `Taped` loop does not run: its call goes on the tape. The tape then makes the same
calls on the same arrays for each window. Lanes don't depend on each other, so each thread takes its own
lanes all the way.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from fractions import Fraction
from functools import cache, partial
from itertools import pairwise, zip_longest
from typing import Any

import numpy as np
from llvmlite import ir

from ..engine.simd import I8, I64, Value
from ..engine.simd_memory import emitted
from ..support.cache import compiled
from ..support.native import Call, Native
from ..support.threads import in_parallel

PATIENCE = 0.1  # seconds after which a tape with Python in it hands back, for Ctrl-C and the progress bar
_recording: ContextVar[Tape | None] = ContextVar("recording", default=None)
recording = _recording.get
_tapeable: set[Any] = set()


def submit(call: Call, first_lane: int = 0, per_lane: int | Fraction = 1) -> None:
    """Run a call now, or put it on the tape. It has `per_lane` items for each lane from `first_lane` on."""
    if tape := recording():
        tape.calls.append(call)
        tape.parts[-1].append((*call.addresses, call.items, first_lane, *per_lane.as_integer_ratio()))
    else:
        call.run()


def interpreted(job: Callable[[], Any]) -> None:
    """Run Python code that reads or fills the arrays: now, or from the tape in each window."""
    if tape := recording():
        tape.jobs.append(job)
        tape.parts.append([])
    else:
        job()


class Taped(Native):
    """A compiled loop over runs. Calling it submits the call."""

    def __call__(self, *arguments: Any) -> None:
        submit(self.bind(*arguments))


def taped(**axes: str) -> Callable[[Callable[..., None]], Taped]:
    """A decorator that makes a function `Taped`, given the axes of each of its arrays."""
    return partial(Taped, axes=axes)


def tapeable[Method](method: Method) -> Method:
    """Declare that a tape may record this method. That says nothing of an override."""
    _tapeable.add(method)
    return method


def is_tapeable(*methods: Any) -> bool:
    return all(getattr(method, "__func__", None) in _tapeable for method in methods)


class Tape:
    """One window's calls, and the Python jobs between them."""

    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.jobs: list[Callable[[], Any]] = []
        self.parts: list[list[tuple[int, ...]]] = [[]]  # the calls around the jobs, as `_play` reads them

    @contextmanager
    def record(self) -> Iterator[None]:
        """Within this, NumPy may make arrays and views, but not read or fill them, unless `interpreted`."""
        token = _recording.set(self)
        try:
            yield
        finally:
            _recording.reset(token)

    def play(
        self, windows: int, blocks: list[range], stopped: np.ndarray, threads: Callable[[int], int]
    ) -> int:
        """Run up to so many windows, while any lane is not `stopped`, and say how many ran.

        `blocks` of lanes share no item. `threads` says how many a number of windows is worth.
        """
        parts = [partial(_run, np.array(rows, np.int64).reshape(-1, 6), stopped) for rows in self.parts]
        if not self.jobs:
            return _freely(parts[0], windows, blocks, threads(windows))
        edges = [block.start for block in blocks[:: math.ceil(len(blocks) / threads(1))]]
        shares = [range(*ends) for ends in pairwise([*edges, blocks[-1].stop])]
        played, deadline = 0, time.monotonic() + PATIENCE
        while played < windows:  # all lanes go through each window together, since a job sees them all
            for part, job in zip_longest(parts, self.jobs):
                in_parallel(partial(part, 1), shares, len(shares))
                if job:
                    job()
            played += 1
            if np.count_nonzero(stopped) == len(stopped) or time.monotonic() > deadline:
                break
        return played


def _freely(run: Callable[..., int], windows: int, blocks: list[range], threads: int) -> int:
    """Each block goes ahead by itself. One whose lanes all stop halts, and then catches up with the last."""
    apart = math.ceil(len(blocks) / threads)  # neighbours share lines of the cache, so threads keep apart
    dealt = [block for first in range(apart) for block in blocks[first::apart]]
    reached = in_parallel(partial(run, windows, halting=True), dealt, threads)
    end = max(reached)
    behind = [(end - done, lanes) for done, lanes in zip(reached, dealt, strict=True) if done < end]
    in_parallel(lambda rest: run(*rest), behind, threads)
    return end


def _run(calls: np.ndarray, stopped: np.ndarray, windows: int, lanes: range, halting: bool = False) -> int:
    return _player()(calls, lanes.start, lanes.stop, windows, stopped, halting)


@emitted
def _call(function: Value, words: Value, first: Value, end: Value) -> None:
    """Emit a call of the C function at an address."""
    builder, kind = function.builder, ir.FunctionType(ir.VoidType(), [I8.as_pointer(), I64, I64])
    arguments = [builder.inttoptr(words.raw, I8.as_pointer()), first.raw, end.raw]
    builder.call(builder.inttoptr(function.raw, kind.as_pointer()), arguments)


def _play(calls: np.ndarray, first: int, end: int, windows: int, stopped: np.ndarray, halting: bool) -> int:
    """Make the calls for the lanes from `first` to `end`, in each window, and say how many windows ran."""
    going = first
    for window in range(windows):
        while going < end and stopped[going]:
            going += 1
        if halting and going == end:
            return window
        for row in range(len(calls)):
            function, words, items, origin, times, over = calls[row]
            low = max(first - origin, 0) * times // over
            high = min(((end - origin) * times + over - 1) // over, items)  # the last item may be part full
            if low < high:
                _call((function, words, low, high))
    return windows


@cache
def _player() -> Any:
    return compiled(_play, "int64(int64[:, ::1], int64, int64, int64, int64[::1], boolean)")
