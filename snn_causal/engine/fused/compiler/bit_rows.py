"""Emitting the delivery by rows of bits, each of which has a bit for every target of one spike.

The synapses are alike. So it is enough to count the rows that mark a target, in bytes, and then run the
statements so many times. Every target gets the same sums as from a list.
"""

from functools import reduce

from ...simd import I8, I32, WIDTH, Value, constant
from ...simd_control import Register, loop
from ...simd_memory import Memory
from ..forms import BIT_BLOCK, BLOCK_BYTES
from ..routes import RoutePlace
from .delivery import due_list, past_due_lists
from .route import Route
from .scope import Names, Scope

MOST_ROWS = 127  # that a signed byte can count
BYTES_AHEAD = 128  # in a row, between those at hand and those that are fetched meanwhile


def add_bit_rows(scope: Scope, route: Route, place: RoutePlace, count: Value) -> None:
    """Emit the work of so many due lists, a block of targets at a time."""
    rows, counts = scope.frame.lists + place.words, past_due_lists(scope, count).of(I8)
    blocks = scope.places[route.pathway.ends.post].room // BIT_BLOCK
    with loop(count, step=MOST_ROWS) as first_row, loop(blocks) as block:
        by_bit = _count_marks(scope, rows, block, first_row, count.at_most(first_row + MOST_ROWS))
        for bit, marks in enumerate(by_bit):
            (counts + bit * BLOCK_BYTES).store(marks)
        most = _largest(reduce(Value.at_least, by_bit)).to(I32)
        with loop(count.like(BIT_BLOCK), step=BLOCK_BYTES) as offset:
            _repeat(scope, route, place, block * BIT_BLOCK + offset, counts + offset, most)


def _count_marks(scope: Scope, rows: Memory, block: Value, start: Value, stop: Value) -> list[Value]:
    """How many of these due lists mark each target of a block: a vector for each bit of its bytes."""
    counts = [Register(constant(scope.builder, 0, I8, BLOCK_BYTES)) for _ in range(8)]
    with loop(stop, start) as number:
        own = (rows + due_list(scope, number).begin).of(I8) + block * BLOCK_BYTES
        (own + BYTES_AHEAD).prefetch(writing=False)
        marks = own.load(BLOCK_BYTES)
        for bit, count in enumerate(counts):
            count.set(count.get() + ((marks >> bit) & 1))
    return [count.get() for count in counts]


def _repeat(scope: Scope, route: Route, place: RoutePlace, first: Value, counts: Memory, most: Value) -> None:
    """Run the statements at `BLOCK_BYTES` targets from the `first`, each as often as its count says."""
    pathway, offsets = route.pathway, range(0, BLOCK_BYTES, WIDTH)
    inboxes = {name: scope.inbox(*pathway.ends.place(name)[1:]) + first for name in dict(pathway.statements)}
    shared = {name: scope.shared(route, place, name).spread() for name in route.shared}
    sums = {at: {name: Register((box + at).load(WIDTH)) for name, box in inboxes.items()} for at in offsets}
    times = {at: (counts + at).load(WIDTH).to(I32) for at in offsets}
    with loop(most) as done:
        for at, totals in sums.items():
            names = Names(lambda name: scope.clock(name).spread())
            names |= shared | {name: total.get() for name, total in totals.items()}
            scope.run(pathway.statements, names, WIDTH)
            for name, total in totals.items():
                total.set((times[at] > done.spread()).choose(names[name].to(scope.real), total.get()))
    for at, totals in sums.items():
        for name, total in totals.items():
            (inboxes[name] + at).store(total.get())


def _largest(values: Value) -> Value:
    while (half := values.width // 2) > 1:
        values = values.shuffled(range(half)).at_least(values.shuffled(range(half, 2 * half)))
    return values.item(0).at_least(values.item(1))
