"""Emitting the way of a spike: from its flag, through the ring of recent steps, to its synapses."""

from collections.abc import Iterator
from contextlib import contextmanager

from ...simd import F32, I1, I16, I32, I64, WIDTH, Memory, Register, Value, each_bit, loop, vector, when
from ..routes import BATCH, BIT_BLOCK, DUE_WORDS, ListForm, RoutePlace
from .program import Route
from .scope import Names, Scope
from .visiting import SynapseList, Upcoming, Visitor

# Between what is at hand and what is fetched meanwhile: 16-bit words in a row of bits, and batches.
BITS_AHEAD, BATCHES_AHEAD = 64, 24


def _spikes_of(scope: Scope, group: str, part: Value, steps_ago: Value | int = 0) -> Memory:
    """One part's entry in the ring: a count, and then so many elements."""
    place = scope.places[group]
    slot = scope.step % place.depth - steps_ago
    slot = (slot < 0).choose(slot + place.depth, slot)
    cells = scope.frame.cells + (place.queue + (slot * scope.parts + part) * place.entry)
    return cells.of(I32 if scope.real == F32 else I64)


def queue(scope: Scope, group: str) -> None:
    """List the part's flagged elements, 64 at a time, since the processor misjudges where such loops end."""
    entry, queued = _spikes_of(scope, group, scope.part), Register(scope.step.like(0))
    first = scope.first_element(group)
    count = (scope.places[group].elements - first).at_most(scope.places[group].share)
    flags = scope.flags(group).of(I64)
    with loop((count + 63).signed_shift(6)) as number:
        unused = 64 - (count - number * 64).at_most(64)
        with each_bit((flags + number).load() << unused >> unused) as index:
            queued.set(queued.get() + 1)
            (entry + queued.get()).store(first + number * 64 + index)
    entry.store(queued.get())


def deliver(scope: Scope, route: Route, place: RoutePlace) -> None:
    """Emit a route's work in this step, for the synapses that belong to the part."""
    if route.stage != "spikes":
        with loop(place.delay_count * scope.places[route.pathway.trigger].elements) as element:
            Visitor(scope, route, place, element).visit(_list_of(scope, route, place, element, 0))
        return
    if not scope.program.only_fills_inboxes(route):
        _walk_lists(scope, route, place, _note_due_lists(scope, route, place))
        return
    with when(place.form.equals(ListForm.PADDED)):
        _walk_batches(scope, route, place)
    with when(place.form.differs(ListForm.PADDED)):
        count = _note_due_lists(scope, route, place)
        if not route.constants:
            with when(place.form.equals(ListForm.BITS) & (count > 0)):
                _add_bit_rows(scope, route, place, count)
        with when(place.form.equals(ListForm.PLAIN)), loop(count) as number:
            synapses = _due(scope, number)
            Visitor(scope, route, place, synapses.element).visit(synapses)


def _list_of(scope: Scope, route: Route, place: RoutePlace, element: Value, rank: Value | int) -> SynapseList:
    """The part's synapses of one triggering element, with the delay of this rank."""
    is_shared = route.pathway.event == "rewarded"  # then all elements of a lane have the same lists
    holder = element // scope.places[route.pathway.trigger].size if is_shared else element
    number = (holder * scope.parts + scope.part) * place.delay_count + rank
    edges = scope.frame.lists + (place.edges + number * 2)
    return SynapseList(element, *(edges.index(which) for which in range(3)))


def _due_record(scope: Scope, number: Value) -> Memory:
    return scope.own.scratch.of(I32) + number * DUE_WORDS


def _due(scope: Scope, number: Value) -> SynapseList:
    return SynapseList._make(map(_due_record(scope, number).index, range(len(SynapseList._fields))))


@contextmanager
def _each_due_list(scope: Scope, route: Route, place: RoutePlace) -> Iterator[SynapseList]:
    """Emit a loop over the lists that spikes reach in this step. The oldest come first, as in Brian2."""
    trigger = route.pathway.trigger
    with loop(place.delay_count) as oldest_first, loop(scope.parts) as part:
        rank = place.delay_count - oldest_first - 1
        delay = scope.frame.lists.index(place.delays + rank)
        entry = _spikes_of(scope, trigger, part, delay)
        spikes = entry.index()
        if scope.program.rest and route.pathway.event == "pre":
            spikes = (delay < scope.step_since_rest).choose(spikes, 0)
        with loop(spikes) as spike:
            yield _list_of(scope, route, place, entry.index(spike + 1), rank)


def prefetch_spikes(scope: Scope, group: str, stretch: Value) -> None:
    """Start fetching the last steps' spikes, which lie in the caches of the threads that queued them."""
    with when(scope.parts > 1), loop(stretch + 1, stretch.like(1)) as steps_ago, loop(scope.parts) as part:
        _spikes_of(scope, group, part, steps_ago).prefetch(writing=False)


def _note_due_lists(scope: Scope, route: Route, place: RoutePlace) -> Value:
    """Note the lists that are due, and count them."""
    count = Register(scope.step.like(0))
    with _each_due_list(scope, route, place) as synapses:
        for field, value in enumerate(synapses):
            (_due_record(scope, count.get()) + field).store(value)
        count.set(count.get() + (synapses.begin < synapses.end).to(I64))  # the next replaces an empty one
    return count.get()


def _walk_lists(scope: Scope, route: Route, place: RoutePlace, count: Value) -> None:
    with loop(count) as number:
        synapses = _due(scope, number)
        upcoming = Upcoming._make(_due(scope, (number + ahead).at_most(count - 1)).begin for ahead in (1, 2))
        Visitor(scope, route, place, synapses.element).visit(synapses, upcoming)


def _walk_batches(scope: Scope, route: Route, place: RoutePlace) -> None:
    """Deliver by padded lists: note where each due batch begins, and then take them all in one loop."""
    notes, count = scope.own.scratch.of(I32), Register(scope.step.like(0))
    visitor = Visitor(scope, route, place, scope.step.like(0))  # the statements read nothing of the source
    offsets = vector([scope.step.like(number * BATCH).to(I32) for number in range(WIDTH)])
    with _each_due_list(scope, route, place) as (_, begin, _, end):
        visitor.prefetch_tables(begin)
        batches = (end - begin) // BATCH
        # A whole vector of notes is written, however few are needed. The next list's replace the rest.
        (notes + count.get()).store(begin.to(I32).spread() + offsets)
        with loop(batches, batches.like(WIDTH), WIDTH) as more:
            (notes + (count.get() + more)).store((begin + more * BATCH).to(I32).spread() + offsets)
        count.set(count.get() + batches)
    with loop(count.get()) as number:
        visitor.prefetch_tables(notes.index(number + BATCHES_AHEAD))
        visitor.run_batch(notes.index(number))


def _add_bit_rows(scope: Scope, route: Route, place: RoutePlace, count: Value) -> None:
    """Deliver the due lists, where each is a row with a bit for every target.

    A block of targets stays in registers while each row adds to those that it marks. Every target gets the
    same sums in the same order as from a list.
    """
    pathway, vectors = route.pathway, BIT_BLOCK // WIDTH
    inboxes = {name: scope.inbox(*pathway.ends.place(name)[1:]) for name in dict(pathway.statements)}
    rows = scope.frame.lists + place.words

    def load(name: str) -> Value:
        return (scope.shared(route, place, name) if name in route.shared else scope.clock(name)).spread()

    with loop(scope.places[pathway.ends.post].room // WIDTH - 1, step=vectors) as first:
        cells = [{name: at + (first + n) * WIDTH for name, at in inboxes.items()} for n in range(vectors)]
        sums = [{name: Register(cell.load(WIDTH)) for name, cell in each.items()} for each in cells]
        constants = {name: load(name) for name in route.shared}
        with loop(count) as number:
            bits = (rows + _due(scope, number).begin).of(I16) + first
            (bits + BITS_AHEAD).prefetch(writing=False)
            for offset, totals in enumerate(sums):
                names = Names(load)
                names |= constants | {name: total.get() for name, total in totals.items()}
                scope.run(pathway.statements, names, WIDTH)
                marked = (bits + offset).load().bits(I1)
                for name, total in totals.items():
                    total.set(marked.choose(names[name].to(scope.real), total.get()))
        for each, totals in zip(cells, sums, strict=True):
            for name, total in totals.items():
                each[name].store(total.get())
