"""Repeating a series of calls to `native` functions, window after window, without Python.

A tape makes the same calls on the same arrays each time. Lanes don't depend on each other, so each thread
takes its own lanes all the way.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from itertools import pairwise, zip_longest
from typing import Any, NamedTuple, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .cache import compiled
from .threads import in_parallel

Method = TypeVar("Method")
Job = Callable[[int], Any]  # it gets the count of windows since the recording
PATIENCE = 0.1  # seconds after which a tape with Python in it hands back, for Ctrl-C and the progress bar
WORD = ir.IntType(64)
AGAIN = ir.FunctionType(ir.VoidType(), [WORD] * 4)  # a note starts with such a function, which takes a `Turn`
_ROOM = 16  # words that hold any one argument
_recording: ContextVar["Tape | None"] = ContextVar("recording", default=None)
recording = _recording.get
_tapeable: set[Any] = set()


class Items(NamedTuple):
    """What a call loops over: `count` things, of which `times`/`over` make a lane, from lane `first` on."""

    count: int  # type: ignore[assignment]
    first: int = 0
    times: int = 1
    over: int = 1


def tapeable(method: Method) -> Method:
    """Declare that a tape may record this method. That says nothing of an override."""
    _tapeable.add(method)
    return method


def is_tapeable(*methods: Any) -> bool:
    return all(getattr(method, "__func__", None) in _tapeable for method in methods)


def interpreted(job: Job) -> None:
    """Run Python code that reads or fills the arrays: now, or from the tape in each window."""
    if tape := recording():
        tape.pause(job)
    else:
        job(0)


class Tape:
    def __init__(self) -> None:
        self._calls: list[list[tuple[int, ...]]] = [[]]  # before, between and after the jobs
        self._jobs: list[Job] = []
        self._alive: list[Any] = []  # all that the notes point to

    @contextmanager
    def record(self) -> Iterator[None]:
        """Within this, NumPy may make arrays and views, but not read or fill them, unless `interpreted`."""
        token = _recording.set(self)
        try:
            yield
        finally:
            _recording.reset(token)

    def note(self, items: int | Items, arguments: tuple[Any, ...]) -> int:
        count = sum(len(one) if isinstance(one, tuple) else 1 for one in arguments)
        room = np.zeros((count + 1) * _ROOM, np.int64)
        self._alive.append((room, arguments))
        self._calls[-1].append((room.ctypes.data, *(items if isinstance(items, Items) else Items(items))))
        return self._calls[-1][-1][0]

    def pause(self, job: Job) -> None:
        self._jobs.append(job)
        self._calls.append([])

    def play(
        self, windows: int, blocks: list[range], stopped: np.ndarray, threads: Callable[[int], int]
    ) -> int:
        """Run up to so many windows, while any lane is not `stopped`, and say how many ran.

        `blocks` of lanes share no item. `threads` says how many a number of windows is worth.
        """
        parts = [np.array(calls, np.int64).reshape(-1, 1 + len(Items._fields)) for calls in self._calls]
        if self._jobs:
            return _in_step(parts, self._jobs, windows, blocks, stopped, threads(1))
        return _freely(parts[0], windows, blocks, stopped, threads(windows))


def _run(calls: np.ndarray, stopped: np.ndarray, windows: range, lanes: range, halting: bool = False) -> int:
    return _player()(calls, lanes.start, lanes.stop, windows.start, windows.stop, stopped, halting)


def _freely(calls: np.ndarray, windows: int, blocks: list[range], stopped: np.ndarray, threads: int) -> int:
    """Each block goes ahead by itself. One whose lanes all stop halts, and then catches up with the last."""
    apart = math.ceil(len(blocks) / threads)  # neighbours share lines of the cache, so threads keep apart
    dealt = [block for first in range(apart) for block in blocks[first::apart]]
    reached = in_parallel(partial(_run, calls, stopped, range(windows), halting=True), dealt, threads)
    end = max(reached)
    behind = [(range(done, end), lanes) for done, lanes in zip(reached, dealt, strict=True) if done < end]
    in_parallel(lambda rest: _run(calls, stopped, *rest), behind, threads)
    return end


def _in_step(
    parts: list[np.ndarray],
    jobs: list[Job],
    windows: int,
    blocks: list[range],
    stopped: np.ndarray,
    threads: int,
) -> int:
    """All lanes go through each window together, since a job sees them all."""
    edges = [*(block.start for block in blocks[:: math.ceil(len(blocks) / threads)]), blocks[-1].stop]
    shares, deadline = [range(*ends) for ends in pairwise(edges)], time.monotonic() + PATIENCE
    for later in range(windows):
        for calls, job in zip_longest(parts, jobs):
            in_parallel(partial(_run, calls, stopped, range(later, later + 1)), shares, threads)
            if job:
                job(later)
        if np.count_nonzero(stopped) == len(stopped) or time.monotonic() > deadline:
            break
    return later + 1


def _emit_repeat(typing: Any, address: Any, first: Any, end: Any, later: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, given: Any) -> None:
        builder.call(builder.load(builder.inttoptr(given[0], AGAIN.as_pointer().as_pointer())), given)

    return types.none(*[types.int64] * 4), emit


_repeat: Any = intrinsic(_emit_repeat)


def _play(
    calls: np.ndarray, first: int, end: int, since: int, until: int, stopped: np.ndarray, halting: bool
) -> int:
    going = first
    for later in range(since, until):
        while going < end and stopped[going]:
            going += 1
        if halting and going == end:
            return later
        for address, count, origin, times, over in calls:
            low = max(first - origin, 0) * times // over
            high = min(((end - origin) * times + over - 1) // over, count)  # the last item may be part full
            if low < high:
                _repeat(address, low, high, later)
    return until


@cache
def _player() -> Any:
    return compiled(_play, "int64(int64[:, ::1], int64, int64, int64, int64, int64[::1], boolean)")
