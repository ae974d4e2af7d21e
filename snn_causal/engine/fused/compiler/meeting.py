"""Emitting the way in which threads share one tile.

Each group's elements are cut into parts. A phase is work that the parts can do side by side, and threads meet
at its end. All threads run the same code. In each phase a thread claims its own parts first, and then any
that are still free. So one thread can finish alone, and one that comes late skips what is already done.
"""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from llvmlite import ir

from ...simd import I32, Array, Register, Value, as_long_as, call_named, loop, when

# The first row of the board holds these. Each part has a later row, which starts with its mark:
# twice the number of phases that it has done, plus 1 while a thread works on the next.
THREADS, ARRIVALS, FIRST_STEP = range(3)
LOOKS = 2**19  # at a mark, before a thread naps: the one that it waits for may have lost its core
_SLEEP = "Sleep" if sys.platform == "win32" else "usleep"


class Crew:
    """One thread's view of the board on which all the threads of a call keep track of the parts."""

    def __init__(self, board: Array) -> None:
        self._board, self.parts = board, board.shape[0] - 1
        threads = board.index(THREADS)
        self.has_company = threads > 1
        self._free = Register(threads.like(0))  # the mark of a part that is ready for the next phase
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
        free = self._free.get()
        with loop(self._own_part + self.parts, self._own_part) as count:
            part = (count < self.parts).choose(count, count - self.parts)
            mark, claimed = self._board.at(part + 1), Register(self.has_company ^ 1)
            with when(self.has_company), when(mark.look().equals(free)):
                claimed.set(mark.swap(free, free + 1))
            with when(claimed.get()):
                yield part
                with when(self.has_company):
                    mark.publish(free + 2)
        self._meet(free + 2)

    def _meet(self, done: Value) -> None:
        with when(self.has_company), loop(self.parts) as part:
            mark, looks = self._board.at(part + 1), Register(done.like(0))
            with as_long_as(looks, lambda _: mark.look() < done) as count:
                looks.set(count + 1)
                with when(count > LOOKS):
                    call_named(done.builder, _SLEEP, ir.VoidType(), [I32(0)])
        self._free.set(done)


class Loner:
    """What stands in for a `Crew` where a tile is one part. It emits nothing of its own."""

    def __init__(self, tile: Value) -> None:
        self.parts = tile.like(1)

    def first_step(self, reached: Value) -> Value:
        return reached

    def phase(self) -> AbstractContextManager[Value]:
        return nullcontext(self.parts.like(0))
