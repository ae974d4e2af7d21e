"""Emitting the ring in which each group's spikes of recent steps wait."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from ...simd import F32, I16, I32, I64, WIDTH, Memory, Register, Value, each_bit, loop, when
from .program import Route
from .scope import Scope


def spikes_of(scope: Scope, group: str, part: Value, steps_ago: Value | int = 0) -> Memory:
    """One part's entry in the ring: a count, and then so many elements."""
    place = scope.places[group]
    slot = scope.step % place.depth - steps_ago
    slot = (slot < 0).choose(slot + place.depth, slot)
    cells = scope.frame.cells + (place.queue + (slot * scope.parts + part) * place.entry)
    return cells.of(I32 if scope.real == F32 else I64)


def queue(scope: Scope, group: str) -> None:
    """List the part's flagged elements.

    Flags go 64 to a word. The words that have any are first marked in a word of their own, so that the
    processor need not guess at each whether it is empty.
    """
    entry, queued = spikes_of(scope, group, scope.part), Register(scope.step.like(0))
    first = scope.first_element(group)
    count = (scope.places[group].elements - first).at_most(scope.places[group].share)
    flags, words = scope.flags(group).of(I64), (count + 63).signed_shift(6)
    with loop(words, step=WIDTH) as start:
        marks = (flags + start).load(WIDTH).differs(0).bits(I16).to(I64)
        with each_bit(_lowest(marks, words - start)) as mark:
            number = start + mark
            with each_bit(_lowest((flags + number).load(), count - number * 64)) as index:
                queued.set(queued.get() + 1)
                (entry + queued.get()).store(first + number * 64 + index)
    entry.store(queued.get())


def _lowest(word: Value, bits: Value) -> Value:
    """The word with only so many of its bits, which must be one or more."""
    unused = 64 - bits.at_most(64)
    return word << unused >> unused


@contextmanager
def each_entry(scope: Scope, route: Route, age: Value) -> Iterator[tuple[Memory, Value]]:
    """Emit a loop that gives each part's spikes of this age, and their count. A rest forgets them."""
    with loop(scope.parts) if route.hears_other_parts else nullcontext(scope.part) as part:
        entry = spikes_of(scope, route.pathway.trigger, part, age)
        count = entry.index()
        if scope.program.rest and route.pathway.event == "pre":
            count = (age < scope.step_since_rest).choose(count, 0)
        yield entry + 1, count


@contextmanager
def each_spike(scope: Scope, route: Route, age: Value) -> Iterator[Value]:
    """Emit a loop over the triggering elements in those entries."""
    with each_entry(scope, route, age) as (elements, count), loop(count) as number:
        yield elements.index(number)


def prefetch_spikes(scope: Scope, group: str, stretch: Value) -> None:
    """Start fetching the last steps' spikes, which lie in the caches of the threads that queued them."""
    with when(scope.parts > 1), loop(stretch) as oldest_first, loop(scope.parts) as part:
        spikes_of(scope, group, part, stretch - oldest_first).prefetch(writing=False)


def reclaim_entries(scope: Scope, group: str, stretch: Value) -> None:
    """Start taking the stretch's entries back from the threads that read them. Stores would do so in turn."""
    with when(scope.parts > 1), scope.each_step(stretch):
        spikes_of(scope, group, scope.part).prefetch(writing=True)
