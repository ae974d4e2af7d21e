"""Emitting the notes of the batches that lists are cut into."""

from collections.abc import Callable

from ...simd import WIDTH, Value, constant, vector
from ...simd_control import Register, loop
from ...simd_memory import Memory
from ..forms import BATCH
from ..routes import ENOUGH_NOTES


class Notes:
    """Batches that wait to be taken. One long loop takes them, whose end the processor seldom misjudges.

    A note is a word. Its lower half is the entry at which the batch begins, and its upper half a label.
    """

    def __init__(self, words: Memory) -> None:
        self._words, self._count = words, Register(constant(words.builder, 0))

    @property
    def count(self) -> Value:
        return self._count.get()

    @property
    def are_enough(self) -> Value:
        """Whether they must be taken before another list is added."""
        return self.count >= ENOUGH_NOTES

    def add(self, begin: Value, end: Value, label: Value) -> None:
        """Note the batches of these entries."""
        batches, first = (end - begin + (BATCH - 1)) // BATCH, begin + (label << 32)
        offsets = vector([label.like(number * BATCH) for number in range(WIDTH)])
        append(self._words, self._count, batches, lambda start: (first + start * BATCH).spread() + offsets)

    def at(self, number: Value) -> tuple[Value, Value]:
        """A note's entry and its label."""
        return halves(self._words.index(number))

    def clear(self) -> None:
        self._count.set(self.count.like(0))


def append(items: Memory, length: Register, count: Value, made: Callable[[Value], Value]) -> None:
    """Emit the addition of so many items, of which `made` gives a vector from a given one on.

    A whole vector is written, however few are needed, so that the processor need not guess how many. The next
    items replace the rest.
    """
    free = items + length.get()
    free.store(made(count.like(0)))
    with loop(count, count.like(WIDTH), WIDTH) as start:
        (free + start).store(made(start))
    length.set(length.get() + count)


def halves(word: Value) -> tuple[Value, Value]:
    """The lower, and the upper."""
    return word & (2**32 - 1), word >> 32
