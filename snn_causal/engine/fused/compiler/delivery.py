"""Emitting the way of a spike from the ring to its lists of synapses."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from ...simd import I32, I64, Value
from ...simd_control import Register, loop, when
from ...simd_memory import Memory
from ..forms import ListForm, may_be_gathered, may_be_in_runs
from ..routes import DUE_WORDS, RoutePlace
from .notes import Notes
from .queueing import each_spike
from .route import Route
from .scope import Scope
from .visiting import SynapseList, Visitor

# Batches between the one at hand and those that are fetched meanwhile: their tables, their synapses' cells,
# and scattered cells on from the second cache to the first.
TABLES_AHEAD, CELLS_AHEAD, NEARER_AHEAD = 24, 8, 2
CACHED_SYNAPSES = 2**18  # of a route in one part, whose scattered cells come soon enough unasked


def deliver(scope: Scope, route: Route, place: RoutePlace) -> None:
    """Emit a route's work in this step, for the synapses that belong to the part."""
    if route.stage == "spikes":
        count = note_due_lists(scope, route, place)
        visit_plain_lists(scope, route, place, count)
        if may_be_gathered(route):
            with when(place.form.differs(ListForm.PLAIN)):
                _gather_lists(scope, route, place, count)
        return
    with loop(place.delay_count * scope.places[route.pathway.trigger].elements) as element:
        Visitor(scope, route, place).visit(_list_of(scope, route, place, element, element.like(0)))


def first_edge(scope: Scope, place: RoutePlace, element: Value, rank: Value) -> Value:
    """Where in `lists` the edges begin of the part's list for an element, or for each of a vector."""
    of_element_0 = place.edges + 2 * (scope.part * place.delay_count + rank)
    apart = 2 * scope.parts * place.delay_count
    return of_element_0.spread(element.width) + element * apart.spread(element.width)


def _list_of(scope: Scope, route: Route, place: RoutePlace, element: Value, rank: Value) -> SynapseList:
    """The part's synapses of one triggering element, with the delay of this rank."""
    is_shared = route.pathway.event == "rewarded"  # then all elements of a lane have the same lists
    holder = element // scope.places[route.pathway.trigger].size if is_shared else element
    edges = scope.frame.lists + first_edge(scope, place, holder, rank)
    return SynapseList(element, *(edges.index(which) for which in range(3)))


def delay_at(scope: Scope, place: RoutePlace, rank: Value) -> Value:
    return scope.frame.lists.index(place.delays + rank)


@contextmanager
def each_rank(place: RoutePlace) -> Iterator[Value]:
    """Emit a loop from the longest delay down, so that the oldest spikes come first, as in Brian2."""
    with loop(place.delay_count) as done:
        yield place.delay_count - done - 1


def _due_record(scope: Scope, number: Value) -> Memory:
    return scope.own.scratch.of(I32) + number * DUE_WORDS


def past_due_lists(scope: Scope, count: Value) -> Memory:
    """The scratch that is free after so many."""
    return _due_record(scope, count)


def due_list(scope: Scope, number: Value) -> SynapseList:
    return SynapseList._make(map(_due_record(scope, number).index, range(len(SynapseList._fields))))


def note_due_lists(scope: Scope, route: Route, place: RoutePlace) -> Value:
    """Note the lists that are due, and count them."""
    count = Register(scope.step.like(0))
    with each_rank(place) as rank, each_spike(scope, route, delay_at(scope, place, rank)) as element:
        synapses = _list_of(scope, route, place, element, rank)
        for field, value in enumerate(synapses):
            (_due_record(scope, count.get()) + field).store(value)
        count.set(count.get() + (synapses.begin < synapses.end).to(I64))  # the next replaces an empty one
    return count.get()


def visit_plain_lists(scope: Scope, route: Route, place: RoutePlace, count: Value) -> None:
    """Emit the work of so many due lists, if the route's are plain."""
    with when(place.form.equals(ListForm.PLAIN)), loop(count) as number:
        Visitor(scope, route, place).visit(due_list(scope, number))


def _gather_lists(scope: Scope, route: Route, place: RoutePlace, count: Value) -> None:
    """Emit the work of so many due lists. Their batches' notes are labelled with the element that spiked."""
    notes = Notes(past_due_lists(scope, count).of(I64))
    is_large = place.entries > CACHED_SYNAPSES * scope.parts
    with loop(count) as number:
        synapses = due_list(scope, number)
        notes.add(synapses.begin, synapses.end, synapses.element)
        with when(notes.are_enough | number.equals(count - 1)):
            if may_be_in_runs(route, scope.program):
                with when(place.form.equals(ListForm.RUNS)):
                    _take_notes(notes, Visitor(scope, route, place, in_runs=True), is_large)
            with when(place.form.equals(ListForm.GATHERED)):
                _take_notes(notes, Visitor(scope, route, place), is_large)
            notes.clear()


def _take_notes(notes: Notes, visitor: Visitor, is_large: Value) -> None:
    """Each batch waits for its tables and then for its cells, so both are fetched for many at once.

    Scattered cells take a fetch each, which pays only if the part's share of the projection `is_large`.
    """
    near, far = (partial(visitor.prefetch_synapses, far=far) for far in (False, True))
    fetches = [(visitor.prefetch_tables, TABLES_AHEAD, notes.count)]
    if visitor.in_runs:
        fetches += [(near, CELLS_AHEAD, notes.count)]
    else:
        worth_it = is_large.choose(notes.count, 0)
        fetches += [(far, CELLS_AHEAD, worth_it), (near, NEARER_AHEAD, worth_it)]
    for fetch, ahead, count in fetches:
        with loop(count.at_most(ahead)) as number:
            fetch(notes.at(number)[0])
    with loop(notes.count) as number:
        for fetch, ahead, count in fetches:
            with when(number + ahead < count):
                fetch(notes.at(number + ahead)[0])
        visitor.run_together(*notes.at(number))
