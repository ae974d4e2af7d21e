"""Emitting the way in which threads share one tile.

Each group's elements are cut into parts. A phase is work that the parts can do side by side, and threads meet
at its end. All threads run the same code. In each phase a thread claims its own parts first, and then any
that are still free. So one thread can finish alone, and one that comes late skips what is already done.
"""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from llvmlite import ir

from ...simd import I32, Array, Memory, Register, Value, as_long_as, call_named, loop, when

THREADS, ARRIVALS, FIRST_STEP = range(3)  # what the board's first row holds
# Each part has a later row, which counts the phases that it has begun and done. These lie in different cache
# lines: other threads watch the second, so the first stays with the core that works on the part.
BEGUN, DONE, BOARD_ROW = 0, 16, 32
PATIENCE = 2**12  # looks at a part that is not done, before a thread asks whether anyone has begun it
LOOKS = 2**19  # and before it naps: the one that it waits for may have lost its core
_SLEEP = "Sleep" if sys.platform == "win32" else "usleep"


class Crew:
    """One thread's view of the board on which all the threads of a call keep track of the parts."""

    def __init__(self, board: Array) -> None:
        self._board, self.parts = board, board.shape[0] - 1
        threads = board.index(THREADS)
        self.has_company = threads > 1
        self._phases = Register(threads.like(0))  # that every part has done
        self._patience = Register(threads.like(0))  # none, while this thread finds others' parts free
        own_part = Register(threads.like(0))
        with when(self.has_company):
            own_part.set((board + ARRIVALS).count_up() * self.parts // threads)
        self._own_part = own_part.get()

    def first_step(self, reached: Value) -> Value:
        """Where the call starts. A late thread can't go by `reached`, which the others move on."""
        return self.has_company.choose(self._board.index(FIRST_STEP), reached)

    @contextmanager
    def phase(self) -> Iterator[Value]:
        """Emit the body for each part that this thread can claim, and then the wait for the other parts."""
        past, patience = self._phases.get(), self._patience.get()
        self._patience.set(past.like(PATIENCE))
        with loop(self._own_part + self.parts, self._own_part) as count:
            part = (count < self.parts).choose(count, count - self.parts)
            row, claimed = self._board.at(part + 1), Register(self.has_company ^ 1)
            is_own = part.equals(self._own_part)
            with when(self.has_company):
                is_done = _wait_for(row, past, is_own.choose(past.like(0), patience))
                with when(is_done ^ 1), when((row + BEGUN).look().equals(past)):
                    claimed.set((row + BEGUN).swap(past, past + 1))
            with when(claimed.get()):
                self._patience.set(is_own.choose(self._patience.get(), 0))
                yield part
                with when(self.has_company):
                    (row + DONE).publish(past + 1)
        self._meet(past)

    def _meet(self, past: Value) -> None:
        with when(self.has_company), loop(self.parts) as part:
            row, waiting = self._board.at(part + 1), Register(self.has_company)
            _wait_for(row, past, past.like(LOOKS))
            with as_long_as(waiting, lambda _: (row + DONE).look() <= past):
                call_named(past.builder, _SLEEP, ir.VoidType(), [I32(0)])
        self._phases.set(past + 1)


def _wait_for(row: Memory, past: Value, most: Value) -> Value:
    """Emit a wait of at most so many looks for a part to do the next phase, and say whether it has."""
    looks, is_done = Register(past.like(0)), Register(past < 0)
    with as_long_as(looks, lambda count: (count < most) & (is_done.get() ^ 1)) as count:
        looks.set(count + 1)
        is_done.set((row + DONE).look() > past)
    return is_done.get()


class Loner:
    """What stands in for a `Crew` where a tile is one part. It emits nothing of its own."""

    def __init__(self, tile: Value) -> None:
        self.parts = tile.like(1)

    def first_step(self, reached: Value) -> Value:
        return reached

    def phase(self) -> AbstractContextManager[Value]:
        return nullcontext(self.parts.like(0))
