"""Emitting the way in which threads share one tile.

Each group's elements are cut into parts. A phase is work that the parts can do side by side, and a meeting is
a wait until all have done the phases so far. All threads run the same code. In each phase a thread does its
own part, and then any that nobody holds. So one thread can finish alone, and one that comes late skips what
is already done.

A thread holds its own part from one phase to the next. If the system took its core meanwhile, all the others
would have to wait. So now and then it lets go of the part, and offers its core to any thread that wants one.
"""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from llvmlite import ir

from ...simd import I1, I32, I64, Value, call_named, constant
from ...simd_control import Register, as_long_as, loop, when
from ...simd_memory import Array, Memory

THREADS, ARRIVALS, FIRST_STEP = range(3)  # what the board's first row holds
BOARD_ROW = 32  # words, so that no rows share a cache line. Each later row begins with one part's progress
HELD, PHASE = 1, 2  # progress is `PHASE` times the phases done, plus `HELD` while a thread holds the part
PATIENCE = 2**20  # looks at a part, after which its holder has probably lost its core
# Nanoseconds between offers. The first is less than systems let a thread run before they take its core.
SHORT_HOLD, LONG_HOLD = 800_000, 10_000_000
TAKEN_AFTER = 200_000  # nanoseconds away, from which an offer counts as taken
UNWANTED_AFTER = 8  # declined offers in a row, from which holds are long
GROWTH = 4  # the most times as many phases as in the last hold, which may have had only short ones
_YIELD = "SwitchToThread" if sys.platform == "win32" else "sched_yield"


class Crew:
    """One thread's view of the board on which all the threads of a call keep track of the parts."""

    def __init__(self, board: Array) -> None:
        self._board, self.parts = board, board.shape[0] - 1
        threads = board.index(THREADS)
        self.has_company = threads > 1
        self._passed = Register(threads.like(0))  # the progress of a part that is as far as this thread
        self._holds_own = Register(constant(board.builder, 0, I1))
        self._hold = _Hold(board.builder)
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
        passed = self._passed.get()
        with loop(self._own_part + self.parts, self._own_part) as count:
            part = (count < self.parts).choose(count, count - self.parts)
            is_own = count.equals(self._own_part)
            claimed = Register((self.has_company ^ 1) | (is_own & self._holds_own.get()))
            with when(claimed.get() ^ 1):
                self._wait_for(part)
                with when(self._progress(part).look().equals(passed)):
                    claimed.set(self._progress(part).swap(passed, passed + HELD))
            with when(claimed.get()):
                yield part
                with when(self.has_company):
                    self._finish(part, is_own)
        self._passed.set(passed + PHASE)

    def meet(self) -> None:
        """Emit a wait for every part to do the phases that have ended. It may stand within a later one."""
        with when(self.has_company), loop(self.parts) as part:
            self._wait_for(part)

    def _progress(self, part: Value) -> Memory:
        return self._board.at(part + 1)

    def _finish(self, part: Value, is_own: Value) -> None:
        """Tell the others that a part has done this phase."""
        with when(is_own):
            self._holds_own.set(self._hold.count_phase())
        keeps = is_own & self._holds_own.get()
        self._progress(part).publish(self._passed.get() + PHASE + keeps.to(I64) * HELD)
        with when(is_own & (keeps ^ 1)):
            self._hold.renew()

    def _wait_for(self, part: Value) -> None:
        looks = Register(part.like(0))
        with as_long_as(looks, lambda _: self._progress(part).look() < self._passed.get()) as count:
            looks.set(count + 1)
            with when(count > PATIENCE, seldom=True):
                self._hold.cut_short()
                _offer_core(count.builder)


class _Hold:
    """The phases for which a thread keeps its part, from how long the last ones took.

    A look at the clock in each phase would cost a twentieth of a short one.
    """

    def __init__(self, builder: ir.IRBuilder) -> None:
        self._builder = builder
        self._phases, self._left = Register(constant(builder, 1)), Register(constant(builder, 1))
        self._declined = Register(constant(builder, 0))  # offers in a row that nobody took
        self._began = Register(_now(builder))

    def count_phase(self) -> Value:
        """It says whether more are left."""
        self._left.set(self._left.get() - 1)
        return self._left.get() > 0

    def cut_short(self) -> None:
        """End with this phase. Two threads that hold parts on one core would take turns at every phase."""
        self._left.set(self._left.get().like(1))

    def renew(self) -> None:
        """Offer the core, and begin the next hold."""
        ended = _now(self._builder)
        lasted = ended - self._began.get() + 1  # never 0
        _offer_core(self._builder)
        self._began.set(_now(self._builder))
        is_declined = self._began.get() - ended < TAKEN_AFTER
        self._declined.set(is_declined.choose(self._declined.get() + 1, 0))
        wanted = (self._declined.get() < UNWANTED_AFTER).choose(ended.like(SHORT_HOLD), LONG_HOLD)
        fitting = self._phases.get() * wanted // lasted
        self._phases.set(fitting.at_least(1).at_most(GROWTH * self._phases.get()))
        self._left.set(self._phases.get())


def _now(builder: ir.IRBuilder) -> Value:
    """In nanoseconds. This clock of Python's needs no GIL."""
    time = Register(constant(builder, 0))
    call_named(builder, "PyTime_MonotonicRaw", I32, [time.address])
    return time.get()


def _offer_core(builder: ir.IRBuilder) -> None:
    """It returns at once if no other thread wants the core."""
    call_named(builder, _YIELD, I32, [])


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
