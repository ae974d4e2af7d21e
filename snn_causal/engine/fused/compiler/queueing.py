"""Emitting the ring in which each group's spikes of recent steps wait."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from ...simd import F32, I32, I64, Value
from ...simd_control import Register, as_long_as, loop, when
from ...simd_memory import Memory, places_of_bits
from .route import Route
from .scope import Scope


def _cells(scope: Scope) -> Memory:
    """The tile's, as whole numbers."""
    return scope.frame.cells.of(I32 if scope.real == F32 else I64)


def _entry_cell(scope: Scope, group: str, part: Value, steps_ago: Value | int = 0) -> Value:
    place = scope.places[group]
    slot = scope.step % place.depth - steps_ago
    slot = (slot < 0).choose(slot + place.depth, slot)
    return place.queue + (slot * scope.parts + part) * place.entry


def spikes_of(scope: Scope, group: str, part: Value, steps_ago: Value | int = 0) -> Memory:
    """One part's entry in the ring: a count, and then so many elements."""
    return _cells(scope) + _entry_cell(scope, group, part, steps_ago)


def _cursor(scope: Scope, group: str) -> Memory:
    """It holds the last cell that is filled so far of the part's entry for this step."""
    return (scope.own.scratch + scope.places[group].cursors).of(I64) + scope.in_stretch


@contextmanager
def queueing(scope: Scope, group: str, stretch: Value) -> Iterator[None]:
    """Emit the body as the one that fills the part's entries for a stretch, by `queue`."""
    cells, place = _cells(scope), scope.places[group]
    with scope.each_step(stretch):
        entry = _entry_cell(scope, group, scope.part)
        _cursor(scope, group).store(entry)
        (cells + entry).prefetch(writing=True)  # from the cores that read it
    yield
    end = place.elements.at_most(scope.first_element(group) + place.share)
    with scope.each_step(stretch):
        entry, last = _entry_cell(scope, group, scope.part), Register(_cursor(scope, group).index())
        # The elements that only fill up a vector may spike too.
        with as_long_as(last, lambda cell: (cell > entry) & (cells.index(cell) >= end)) as cell:
            last.set(cell - 1)
        (cells + entry).store(last.get() - entry)


def queue(scope: Scope, group: str, first: Value, spiked: Value) -> None:
    """Add a slice's spikes to this step's entry. `first` is its first element, counted from the part's first.

    Eight cells are written, however few elements spiked, so that the processor need not guess how many.
    """
    cells, cursor = _cells(scope), _cursor(scope, group)
    last = cursor.index()
    for offset in range(0, spiked.width, 8):
        byte, start = (spiked.as_word() >> offset) & 0xFF, scope.first_element(group) + first + offset
        places = places_of_bits(byte).to(cells.element)
        (cells + last + 1).store(places + start.to(cells.element).spread(places.width))
        last += byte.count_bits()
    cursor.store(last)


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
