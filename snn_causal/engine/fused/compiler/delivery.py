"""Emitting the way of a spike from the ring to its lists of synapses."""

from collections.abc import Iterator
from contextlib import contextmanager

from ...simd import I32, I64, Memory, Register, Value, loop
from ..routes import DUE_WORDS, RoutePlace
from .program import Route
from .queueing import each_spike
from .scope import Scope
from .visiting import SynapseList, Upcoming, Visitor


def deliver(scope: Scope, route: Route, place: RoutePlace) -> None:
    """Emit a route's work in this step, for the synapses that belong to the part."""
    if route.stage == "spikes":
        _walk_lists(scope, route, place, note_due_lists(scope, route, place))
        return
    with loop(place.delay_count * scope.places[route.pathway.trigger].elements) as element:
        Visitor(scope, route, place, element).visit(_list_of(scope, route, place, element, element.like(0)))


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


def _walk_lists(scope: Scope, route: Route, place: RoutePlace, count: Value) -> None:
    with loop(count) as number:
        synapses = due_list(scope, number)
        upcoming = Upcoming._make(
            due_list(scope, (number + ahead).at_most(count - 1)).begin for ahead in (1, 2)
        )
        Visitor(scope, route, place, synapses.element).visit(synapses, upcoming)
