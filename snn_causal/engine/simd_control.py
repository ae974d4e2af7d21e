"""Conditions and loops in emitted code, and the values that they change."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ..support.llvmlite_internals import loop_metadata
from .simd import I32, Value

_AS_WRITTEN = (["llvm.loop.isvectorized", I32(1)], ["llvm.loop.unroll.disable"])


@contextmanager
def when(condition: Value, seldom: bool = False) -> Iterator[None]:
    """Emit the body under a condition. One that `seldom` holds has its code laid out of the way."""
    with condition.builder.if_then(condition.raw, likely=False if seldom else None):
        yield


class Register:
    """A value that a loop changes."""

    def __init__(self, start: Value) -> None:
        with start.builder.goto_entry_block():  # only there does LLVM turn a cell into a register
            self._start, self._cell = start, start.builder.alloca(start.raw.type)
        self.set(start)

    @property
    def address(self) -> Any:
        """For a C function that gives its result there."""
        return self._cell

    def get(self) -> Value:
        return self._start.wrap(self._start.builder.load(self._cell))

    def set(self, value: Value) -> None:
        self._start.builder.store(value.raw, self._cell)


@contextmanager
def as_long_as(variable: Register, holds: Callable[[Value], Value]) -> Iterator[Value]:
    """Emit a loop whose body gets the variable's value, and must change it."""
    builder = variable.get().builder
    test, body, end = (builder.append_basic_block() for _ in range(3))
    builder.branch(test)
    builder.position_at_end(test)
    value = variable.get()
    builder.cbranch(holds(value).raw, body, end)
    builder.position_at_end(body)
    yield value
    # LLVM would turn strided loops into gathers, which are slower, and take longer to compile.
    builder.branch(test).set_metadata("llvm.loop", loop_metadata(builder.module, _AS_WRITTEN))
    builder.position_at_end(end)


@contextmanager
def loop(stop: Value, start: Value | None = None, step: int = 1) -> Iterator[Value]:
    """Emit a counted loop around the body."""
    count = Register(start or stop.like(0))
    with as_long_as(count, lambda index: index < stop) as index:
        count.set(index + step)
        yield index
