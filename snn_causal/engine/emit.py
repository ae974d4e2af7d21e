"""The fused time loop: a program's statements, evaluated on values that emit vector instructions."""

import math
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any, NamedTuple

from ..model.equations import Statement
from ..model.expressions import evaluate, names_in, tree
from ..model.schedule import COMMON, Group, Pathway, Schedule
from .functions import functions, truth
from .layout import GroupPlace, PathwayPlace, first_row, stride, vectors_abreast
from .noise import stream
from .philox import fill
from .program import Program
from .simd import (
    F32,
    F64,
    I1,
    I16,
    I32,
    I64,
    WIDTH,
    Memory,
    Value,
    Variable,
    as_long_as,
    constant,
    each_bit,
    loop,
    vector,
    when,
)

FLUSH_EVERY = 64  # steps
_IDLE = {"held_steps": -math.inf, "forced_step": math.nan}  # values that LLVM folds away


class Frame(NamedTuple):
    """The kernel's arguments for one tile."""

    cells: Memory
    counters: Memory
    table: Memory
    links: Memory
    weights: Memory
    noise: Memory
    drawn: Memory  # for each group, the first block of the noise at hand
    dt: Value
    seed: Value
    window_steps: Value


class _Names(dict):
    """Variables, each loaded when it is first read."""

    def __init__(self, load: Callable[[str], Value]) -> None:
        self.load = load

    def __missing__(self, name: str) -> Value:
        return self.setdefault(name, self.load(name))


class Emitter:
    def __init__(self, schedule: Schedule, program: Program, frame: Frame) -> None:
        self.schedule, self.program, self.frame = schedule, program, frame
        self.builder, self.real = frame.cells.builder, frame.cells.element
        columns = len(GroupPlace._fields)
        rows = [
            [frame.table.index(row * columns + column) for column in range(columns)]
            for row in range(len(schedule.groups) + len(schedule.pathways))
        ]
        self.places = {
            group.name: GroupPlace(*row) for group, row in zip(schedule.groups, rows, strict=False)
        }
        self.routes = [
            PathwayPlace(*row[: len(PathwayPlace._fields)]) for row in rows[len(schedule.groups) :]
        ]

    def steps(self, first: Value, count: Value, replaying: Value) -> None:
        """Emit `count` steps within one window, in stretches during which no group needs another."""
        groups, codes = self.schedule.groups, self.program.groups
        self._opened = first - first % self.frame.window_steps
        reached, end = Variable(first), first + count
        with as_long_as(reached, lambda step: step < end) as self.step:
            stretch = self._stretch(end)
            reached.set(self.step + stretch)
            for number, group in enumerate(groups):
                self._draw(group, self.frame.drawn + number)
            with when(self.window_step.equals(1)):
                for group in groups:
                    self._sweep(group, codes[group.name].opening)
            with when((self.step % FLUSH_EVERY).equals(0)):
                for group in groups:
                    self._sweep(group, codes[group.name].flush)
            for group in groups:
                code = codes[group.name]
                triggers = any(pathway.trigger == group.name for pathway in self.schedule.pathways)
                statements = [*code.before, *([] if code.waits else code.after)]
                if group.level:
                    with when(replaying):
                        self._sweep(group, statements, stretch, triggers)
                with when(replaying ^ 1 if group.level else replaying.like(1)):
                    self._sweep(group, statements, stretch, triggers, live=True)
            for pathway, route in zip(self.schedule.pathways, self.routes, strict=True):
                self._deliver(pathway, route)
            for group in groups:
                self._sweep(group, codes[group.name].after if codes[group.name].waits else [])

    @property
    def window_step(self) -> Value:
        return self.step - self._opened + 1

    def _stretch(self, end: Value) -> Value:
        """One step where spikes travel. Otherwise, the steps up to the next noise or flush."""
        if self.schedule.pathways:
            return end.like(1)
        period = end.like(FLUSH_EVERY)
        for group in self.schedule.groups:
            period = period.at_most(self.places[group.name].blocks * 4) if group.draws else period
        return ((self.step | (period - 1)) + 1).at_most(end) - self.step

    def _planes(self, group: Group, index: int) -> Memory:
        place = self.places[group.name]
        return self.frame.noise + (place.noise + place.plane * (4 * index))

    def _draw(self, group: Group, at_hand: Memory) -> None:
        if not group.draws:
            return
        place, frame = self.places[group.name], self.frame
        first_block = (self.step >> 2) & -place.blocks
        with when(first_block.differs(at_hand.load())):
            at_hand.store(first_block)
            for index, draw in enumerate(group.draws):
                out = self._planes(group, len(group.draws) if draw.mixed else index)
                numbers = (
                    place.noise_spans,
                    place.plane,
                    first_block,
                    self.step.like(stream(group.name, draw.name)),
                )
                fill(draw.kind, frame.counters + place.counters, out, *numbers, frame.seed)
                if draw.mixed:
                    self._mix(place, out, self._planes(group, index))

    def _mix(self, place: GroupPlace, independent: Memory, out: Memory) -> None:
        """Each lane's noise times the mixing matrix. What spills past a lane, the next one overwrites."""
        vectors = (place.size + (WIDTH - 1)) // WIDTH
        with loop(self.step.like(4)) as step, loop(place.blocks * place.elements // place.size) as lane:
            start = step * place.plane + lane * place.size
            with loop(vectors) as column:
                total = Variable(self.step.like(0).to(self.real).spread())
                with loop(place.size) as row:
                    factors = (self.frame.weights + (place.mixing + (row * vectors + column) * WIDTH)).load(
                        WIDTH
                    )
                    total.set(total.get() + factors * (independent + (start + row)).load().spread())
                (out + (start + column * WIDTH)).store(total.get())

    def _drawn(self, group: Group) -> dict[str, Memory]:
        """Where this step's value of each draw starts."""
        place = self.places[group.name]
        offset = (self.step & 3) * place.plane + ((self.step >> 2) & (place.blocks - 1)) * place.elements
        return {draw.name: self._planes(group, index) + offset for index, draw in enumerate(group.draws)}

    def _clock(self, name: str) -> Value:
        if name in ("t", "dt"):
            return (self.frame.dt * (self.step.to(F64, signed=True) if name == "t" else 1)).to(self.real)
        if name == "window_step":
            return self.window_step.to(self.real, signed=True)
        return self.frame.dt.like(self.program.units[name]).to(self.real)

    def _run(self, statements: Iterable[Statement], names: _Names, width: int) -> None:
        table = functions(self.builder, self.real, width)
        for name, value in statements:
            names[name] = evaluate(tree(value), names, table)

    def _slot(self, place: GroupPlace, step: Value) -> Memory:
        cells = self.frame.cells + (place.queue + step % place.depth * place.slot)
        return cells.of(I32 if self.real == F32 else I64)

    def _sweep(
        self,
        group: Group,
        statements: list[Statement],
        stretch: Value | None = None,
        triggers: bool = False,
        live: bool = False,
    ) -> None:
        """Emit one pass over the group's vectors. Each stays in registers for a `stretch` of steps.

        With `triggers`, it queues the spikes. A `live` pass is no replay, so it drops the work that only
        interventions need.
        """
        code, place, start = self.program.groups[group.name], self.places[group.name], self.step
        written = [
            name for name in code.state if name in dict(statements) and not (live and name == "peak_step")
        ]
        if not written and not (stretch and (triggers or code.waits)):
            return
        abreast = vectors_abreast(self.schedule) if stretch else 1
        with loop(place.vectors // abreast) as turn:
            numbers = [turn * abreast + member for member in range(abreast)]
            states = [
                {name: Variable(self._row(group, number, name).load(WIDTH)) for name in written}
                for number in numbers
            ]
            with loop(start + (stretch or 1), start) as self.step:
                for number, state in zip(numbers, states, strict=True):
                    names = _Names(partial(self._load, group, number, live))
                    names |= {name: variable.get() for name, variable in state.items()}
                    self._run(statements, names, WIDTH)
                    for name, variable in state.items():
                        variable.set(names[name].to(self.real))
                    if "_spiked" in dict(statements) and (triggers or code.waits):
                        (self._flags(place, I16) + number).store(truth(names["_spiked"]).bits(I16))
            self.step = start
            for number, state in zip(numbers, states, strict=True):
                for name, variable in state.items():
                    self._row(group, number, name).store(variable.get())
        if triggers:
            self._queue(place)

    def _row(self, group: Group, number: Value, name: str) -> Memory:
        code, place = self.program.groups[group.name], self.places[group.name]
        number = number * (1 - place.alike) if name in code.fixed else number
        return (
            self.frame.cells + (place.cells + number * stride(len(code.rows))) + code.rows.index(name) * WIDTH
        )

    def _load(self, group: Group, number: Value, live: bool, name: str) -> Value:
        """What a name means to one vector at this step."""
        code, place = self.program.groups[group.name], self.places[group.name]
        # This 0 keeps loads in the loop over steps. Outside it, they would spill from the registers,
        # and LLVM would not see the permutation below as one.
        anchor = self.step >> 62
        if live and (idle := [_IDLE[n] for n in names_in(code.fixed.get(name, "0")) if n in _IDLE]):
            return constant(self.builder, idle[0], self.real, WIDTH)
        if name == "_spiked":
            return (self._flags(place, I16) + number).load().bits(I1)
        if name in code.rows:
            return (self._row(group, number, name) + anchor).load(WIDTH)
        if name in (own := self._drawn(group)):
            return (own[name] + number * WIDTH).load(WIDTH)
        if name in group.common_draws:  # a vector spans few lanes
            lane_of = self.frame.links + (place.lane_of + number * WIDTH)
            nearby = (self._drawn(self.schedule.by_name[COMMON])[name] + lane_of.index()).load(WIDTH)
            picks = (lane_of + anchor).load(WIDTH) - lane_of.load().spread()
            return vector([nearby.item(picks.item(index)) for index in range(WIDTH)])
        return self._clock(name).spread()

    def _flags(self, place: GroupPlace, word: Any) -> Memory:
        return (self.frame.cells + place.flags).of(word)

    def _queue(self, place: GroupPlace) -> None:
        """List the flagged elements, 64 at a time, since the end of each loop is a wrong guess."""
        slot, queued = self._slot(place, self.step), Variable(self.step.like(0))
        with loop((place.elements + 63) // 64) as number:
            unused = 64 - (place.elements - number * 64).at_most(64)
            with each_bit((self._flags(place, I64) + number).load() << unused >> unused) as index:
                queued.set(queued.get() + 1)
                (slot + queued.get()).store(number * 64 + index)
        slot.store(queued.get())

    def _deliver(self, pathway: Pathway, route: PathwayPlace) -> None:
        links, trigger = self.frame.links, self.places[pathway.trigger]
        with loop(route.delay_count) as rank:
            delay = links.index(route.delays + rank)
            slot = self._slot(trigger, self.step + trigger.depth - delay)
            spikes = slot.index()
            if self.schedule.rest and pathway.event == "pre":
                spikes = (delay < self.window_step).choose(spikes, 0)
            with loop(spikes) as spike:
                element = slot.index(spike + 1)
                place = rank * trigger.elements + element
                begin, end = (links.index(table + place) for table in (route.begins, route.ends))
                with loop(end, begin) as entry:
                    self._synapse(pathway, route, element, entry)

    def _synapse(self, pathway: Pathway, route: PathwayPlace, element: Value, entry: Value) -> None:
        @cache
        def start(role: str, group: str) -> Value:
            if role in (pathway.event, "rewarded"):
                return self.places[group].cells + first_row(element, len(self.program.groups[group].rows))
            return self.frame.links.index(getattr(route, role) + entry)

        def cell(name: str) -> Any:
            role, group, variable = pathway.place(name)
            rows = self.program.groups[group].rows if group in self.places else []
            if variable not in rows:
                return self.frame.weights + (route.weights + entry) if name == "weight" else None
            return self.frame.cells + start(role, group) + rows.index(variable) * WIDTH

        names = _Names(lambda name: place.load() if (place := cell(name)) else self._clock(name))
        self._run(pathway.statements, names, 1)
        for name, place in [(name, cell(name)) for name in dict(pathway.statements)]:
            place.store(names[name])
