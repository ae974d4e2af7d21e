"""Emitting the way in which threads share one tile.

Each group's elements are cut into parts. A phase is work that the parts can do side by side, and a meeting is
a wait until all have done the phases so far. All threads run the same code. In each phase a thread claims its
own part, and then any that are still free. So one thread can finish alone, and one that comes late skips what
is already done.
"""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from llvmlite import ir

from ...simd import I1, I32, Array, Memory, Register, Value, as_long_as, call_named, constant, loop, when

THREADS, ARRIVALS, FIRST_STEP = range(3)  # what the board's first row holds
# Each part has a later row, which counts the phases that it has begun and done. These lie in different cache
# lines, so that a thread which watches the second does not hold up a claim of the first.
BEGUN, DONE, BOARD_ROW = 0, 16, 32
LOOKS = 2**19  # at a part, before a thread naps: the one that it waits for may have lost its core
REST = 2  # milliseconds for which a thread steps aside, once another has done its part meanwhile
_SLEEP, _MILLISECOND = ("Sleep", 1) if sys.platform == "win32" else ("usleep", 1000)


class Crew:
    """One thread's view of the board on which all the threads of a call keep track of the parts."""

    def __init__(self, board: Array) -> None:
        self._board, self.parts = board, board.shape[0] - 1
        threads = board.index(THREADS)
        self.has_company = threads > 1
        self._phases = Register(threads.like(0))  # that this thread has passed
        # A thread that napped may share its core with another, and the two would take turns at every phase.
        # So it naps once more while it holds no part. If the other then takes over, it rests in future.
        self._napped = Register(constant(board.builder, 0, I1))
        self._pause = Register(threads.like(0))
        own_part = Register(threads.like(0))
        with when(self.has_company):
            own_part.set((board + ARRIVALS).count_up() * self.parts // threads)
        self._own_part = own_part.get()

    def first_step(self, reached: Value) -> Value:
        """Where the call starts. A late thread can't go by `reached`, which the others move on."""
        return self.has_company.choose(self._board.index(FIRST_STEP), reached)

    @contextmanager
    def phase(self) -> Iterator[Value]:
        """Emit the body for each part that this thread can claim. Others may still be in earlier phases."""
        past = self._phases.get()
        with when(self._napped.get()):
            self._step_aside()
        with loop(self._own_part + self.parts, self._own_part) as count:
            part = (count < self.parts).choose(count, count - self.parts)
            row, claimed = self._board.at(part + 1), Register(self.has_company ^ 1)
            with when(self.has_company):
                self._wait_for(row, past)
                with when((row + BEGUN).look().equals(past)):
                    claimed.set((row + BEGUN).swap(past, past + 1))
            with when(claimed.get()):
                yield part
                with when(self.has_company):
                    (row + DONE).publish(past + 1)
        self._phases.set(past + 1)

    def meet(self) -> None:
        """Emit a wait for every part to do the phases that have ended. It may stand within a later one."""
        with when(self.has_company), loop(self.parts) as part:
            self._wait_for(self._board.at(part + 1), self._phases.get())

    def _step_aside(self) -> None:
        _sleep(self._pause.get())
        is_relieved = (self._board.at(self._own_part + 1) + BEGUN).look() > self._phases.get()
        self._pause.set(is_relieved.choose(self.parts.like(REST), 0))
        self._napped.set(is_relieved.like(0))

    def _wait_for(self, row: Memory, phases: Value) -> None:
        """Emit a wait until a part has done so many."""
        looks = Register(phases.like(0))
        with as_long_as(looks, lambda _: (row + DONE).look() < phases) as count:
            looks.set(count + 1)
            with when(count > LOOKS):
                self._napped.set(count > LOOKS)
                _sleep(count.like(0))


def _sleep(milliseconds: Value) -> None:
    """With 0 it is a nap: as short as the system allows."""
    call_named(milliseconds.builder, _SLEEP, ir.VoidType(), [(milliseconds * _MILLISECOND).to(I32).raw])


class Loner:
    """What stands in for a `Crew` where a tile is one part. It emits nothing of its own."""

    def __init__(self, tile: Value) -> None:
        self.parts = tile.like(1)

    def first_step(self, reached: Value) -> Value:
        return reached

    def phase(self) -> AbstractContextManager[Value]:
        return nullcontext(self.parts.like(0))

    def meet(self) -> None:
        pass
