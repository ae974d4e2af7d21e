"""Emitting routes that only fill inboxes. Their lists may take the faster forms of `forms.py`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ...simd import I32, I64, WIDTH, Value, vector
from ...simd_control import Register, as_long_as, loop, when
from ...simd_memory import Memory
from ..forms import BATCH, ListForm
from ..layout import LONGEST_STRETCH
from ..routes import ENOUGH_NOTES, RoutePlace, room_for
from .bit_rows import add_bit_rows
from .delivery import delay_at, each_rank, first_edge, note_due_lists, visit_plain_lists
from .notes import Notes, append, halves
from .queueing import each_entry
from .route import Route
from .scope import Scope
from .visiting import Visitor

BATCHES_AHEAD, SPIKES_AHEAD = 32, 12  # between the one at hand and the one that is fetched meanwhile
RANK_BITS = (LONGEST_STRETCH - 1).bit_length()  # no more delays can bring a spike within one stretch


def fill_inboxes(scope: Scope, route: Route, place: RoutePlace, stretch: Value) -> None:
    """Emit the route's work in a whole stretch, for the synapses that belong to the part."""
    with when(place.form.equals(ListForm.PADDED)):
        _Batches(scope, route, place, stretch).deliver()
    with when(place.form.differs(ListForm.PADDED)), scope.each_step(stretch):
        count = note_due_lists(scope, route, place)
        if not route.constants:
            with when(place.form.equals(ListForm.BITS) & (count > 0)):
                add_bit_rows(scope, route, place, count)
        visit_plain_lists(scope, route, place, count)


class _Arrival(NamedTuple):
    """Spikes of one `age` arrive within the stretch by the delays from one rank to another."""

    age: Value  # in steps, at the stretch's start
    rank: Value
    last_rank: Value


class _Batches:
    """Delivers by padded lists, in three loops that are long, so that the processor seldom misjudges an end.

    The first gathers the spikes that arrive, the second notes their batches, and the third takes those. A
    gathered spike is a word, whose lower half is the place of its first list's edge. Above that are how many
    more lists arrive, and then its age. A note's label is that age.
    """

    def __init__(self, scope: Scope, route: Route, place: RoutePlace, stretch: Value) -> None:
        self._scope, self._route, self._place, self._stretch = scope, route, place, stretch
        zero = stretch.like(0)
        self._visitor = Visitor(scope, route, place)
        self._spikes, self._gathered = scope.own.scratch.of(I64), Register(zero)
        self._notes = Notes(self._spikes + room_for(scope.places[route.pathway.trigger].elements))
        self._shortest = delay_at(scope, place, zero)
        self._targets = scope.frame.ends + place.post
        post = route.pathway.ends.post
        self._room = scope.places[post].room
        self._step_cells = self._room * len(scope.program.groups[post].inboxes)

    def deliver(self) -> None:
        with self._each_arrival() as arrival:
            self._gather(arrival)
            is_youngest = arrival.age.equals(self._shortest - self._stretch + 1)
            with when((self._gathered.get() >= ENOUGH_NOTES) | is_youngest):
                self._take_gathered()

    def _gather(self, arrival: _Arrival) -> None:
        age, rank, last_rank = arrival
        label = (((age << RANK_BITS) + (last_rank - rank)) << 32).spread()
        with each_entry(self._scope, self._route, age) as (elements, count):

            def spikes(start: Value) -> Value:
                sources = (elements + start).load(WIDTH).to(I64)
                return label + first_edge(self._scope, self._place, sources, rank)

            append(self._spikes, self._gathered, count, spikes)

    def _take_gathered(self) -> None:
        """In rounds, each of which takes the next `piece` of every spike's entries."""
        place, count = self._place, self._gathered.get()
        longest, taken = Register(count.like(1)), Register(count.like(0))
        with as_long_as(taken, lambda entries: entries < longest.get()) as start:
            taken.set(start + place.piece)
            with loop(count) as number:
                later_edge, _ = halves(self._spikes.index(number + SPIKES_AHEAD))
                (self._scope.frame.lists + later_edge).prefetch(writing=False)
                edge, label = halves(self._spikes.index(number))
                edges, more_lists = self._scope.frame.lists + edge, label & (2**RANK_BITS - 1)
                begin, end = edges.index(), edges.index(2 * more_lists + 1)
                longest.set((end - begin).at_least(longest.get()))
                begin, end = end.at_most(begin + start), end.at_most(begin + taken.get())
                self._visitor.prefetch_tables(begin)
                self._notes.add(begin, end, label >> RANK_BITS)
                with when(self._notes.are_enough | number.equals(count - 1)):
                    self._take_notes()
        self._gathered.set(count.like(0))

    def _take_notes(self) -> None:
        with when(self._place.delay_count.equals(1)):
            self._take_with_one_delay()
        with when(self._place.delay_count > 1):
            self._take_with_own_delays()
        self._notes.clear()

    @contextmanager
    def _each_arrival(self) -> Iterator[_Arrival]:
        """Emit a loop over the ages that arrive, the oldest first."""
        scope, place, stretch = self._scope, self._place, self._stretch
        last_rank = Register(place.delay_count - 1)
        with each_rank(place) as rank:
            delay, shorter = delay_at(scope, place, rank), delay_at(scope, place, rank - rank.at_most(1))
            ages = rank.equals(0).choose(stretch, stretch.at_most(delay - shorter))  # that arrive first by it
            with loop(ages) as younger:
                age = delay - younger
                with as_long_as(
                    last_rank, lambda last: delay_at(scope, place, last) - age >= stretch
                ) as last:
                    last_rank.set(last - 1)
                yield _Arrival(age, rank, last_rank.get())

    @contextmanager
    def _each_note(self, *tables: Memory) -> Iterator[tuple[Value, Value]]:
        """Emit a loop that gives entries and ages. It fetches ahead in the visitor's tables, and in these."""
        with loop(self._notes.count) as number:
            later, _ = self._notes.at(number + BATCHES_AHEAD)
            self._visitor.prefetch_tables(later)
            for table in tables:
                (table + later).prefetch(writing=False)
            yield self._notes.at(number)

    def _take_with_one_delay(self) -> None:
        with self._each_note() as (entry, age):
            start = (self._shortest - age) * self._step_cells
            self._run(entry, [start + self._targets.index(entry + offset) for offset in range(BATCH)])

    def _take_with_own_delays(self) -> None:
        """A batch may reach on into synapses whose spike arrives after the stretch. They get spare cells."""
        delays = self._scope.frame.ends + self._place.delay
        spare = vector([(self._room - WIDTH + offset).to(I32) for offset in range(BATCH)])
        with self._each_note(delays) as (entry, age):
            steps = (delays + entry).load(BATCH).to(I32) - _for_each_synapse(age)
            cells = steps * _for_each_synapse(self._step_cells) + (self._targets + entry).load(BATCH).to(I32)
            cells = (steps < _for_each_synapse(self._stretch)).choose(cells, spare)
            self._run(entry, [cells.item(offset).to(I64) for offset in range(BATCH)])

    def _run(self, entry: Value, cells: list[Value]) -> None:
        """`cells` count from the inbox of the stretch's first step."""
        self._visitor.run_in_turn(entry, [{"post": cell} for cell in cells])


def _for_each_synapse(number: Value) -> Value:
    return number.to(I32).spread(BATCH)
