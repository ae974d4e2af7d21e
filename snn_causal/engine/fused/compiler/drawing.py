"""Emitting each group's noise. It is drawn some steps ahead into four planes, one for each word of Philox."""

from ....build.schedule import Group
from ...noise import stream
from ...philox import fill
from ...simd import WIDTH, Value
from ...simd_control import Register, loop, when
from ...simd_memory import Memory
from ..counters import MOST_STEPS
from ..layout import GroupPlace
from .scope import Scope


def _planes(scope: Scope, group: Group, index: int) -> Memory:
    place = scope.places[group.name]
    return scope.own.scratch + (place.noise + place.plane * (4 * index))


def draw(scope: Scope, group: Group) -> None:
    """Draw, unless the noise at hand covers this step."""
    if not group.draws:
        return
    place, frame = scope.places[group.name], scope.frame
    first_block, at_hand = (
        (scope.step >> 2) & -place.blocks,
        scope.own.drawn + list(scope.places).index(group.name),
    )
    with when(first_block.differs(at_hand.load())):
        at_hand.store(first_block)
        for index, one in enumerate(group.draws):
            out = _planes(scope, group, len(group.draws) if one.mixed else index)
            numbers = (
                place.noise_spans,
                place.plane,
                first_block,
                first_block.like(stream(group.name, one.name)),
            )
            fill(one.kind, scope.own.counters + place.counters, out, *numbers, frame.seed)
            if one.mixed:
                _mix(scope, place, out, _planes(scope, group, index))


def _mix(scope: Scope, place: GroupPlace, independent: Memory, out: Memory) -> None:
    """Each lane's noise times the mixing matrix. What spills past a lane, the next one overwrites."""
    vectors, matrix = (place.size + (WIDTH - 1)) // WIDTH, scope.frame.numbers + place.mixing
    with loop(vectors.like(4)) as step, loop(place.blocks * place.noise_elements // place.size) as lane:
        start = step * place.plane + lane * place.size
        with loop(vectors) as column:
            total = Register(vectors.like(0).to(scope.real).spread())
            with loop(place.size) as row:
                factors = (matrix + (row * vectors + column) * WIDTH).load(WIDTH)
                total.set(total.get() + factors * (independent + (start + row)).load().spread())
            (out + (start + column * WIDTH)).store(total.get())


def noise_place(scope: Scope, group: Group, element: Value) -> Value:
    """An element's offset from the starts that `drawn` gives. Lanes of one replicate share offsets."""
    period, place = scope.places[group.name].noise_period, Register(element)
    with when(element >= period):  # a division is slow
        place.set(element % period)
    return place.get()


def drawn(scope: Scope, group: Group) -> dict[str, Memory]:
    """Where this step's value of each draw starts."""
    offsets = scope.frame.noise_places + scope.places[group.name].step_places
    offset = offsets.index(scope.step % MOST_STEPS)
    return {one.name: _planes(scope, group, index) + offset for index, one in enumerate(group.draws)}
