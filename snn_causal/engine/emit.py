"""The fused time loop: a program's statements, evaluated on values that emit vector instructions."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ..model.equations import Statement
from ..model.expressions import evaluate, names_in, tree
from ..model.schedule import COMMON, Group, Pathway, Schedule
from .functions import functions, truth
from .layout import GroupPlace, PathwayPlace, stride
from .noise import stream
from .philox import fill
from .program import Program
from .simd import F64, I32, WIDTH, Memory, Value, Variable, constant, each_flag, loop, vector, when

_IDLE = {"held_steps": -math.inf, "forced_step": math.nan}  # values that LLVM folds away


class Frame(NamedTuple):
    """The kernel's arguments for one tile."""

    cells: Memory
    counters: Memory
    table: Memory
    links: Memory
    weights: Memory
    noise: Memory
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

    def steps(self, first: Value, count: Value, fresh: Value, replaying: Value) -> None:
        """Emit `count` steps within one window. With `fresh`, the noise at hand is not these steps'."""
        groups, codes = self.schedule.groups, self.program.groups
        before_first = first % self.frame.window_steps
        with loop(count) as offset:
            self.step, self.window_step = first + offset, before_first + offset + 1
            for group in groups:
                self._draw(group, truth(fresh) & offset.equals(0))
            with when(self.window_step.equals(1)):
                for group in groups:
                    self._sweep(group, codes[group.name].opening)
            with when((self.step & 63).equals(63)):
                for group in groups:
                    self._sweep(group, codes[group.name].flush)
            for group in groups:
                code = codes[group.name]
                triggers = any(pathway.trigger == group.name for pathway in self.schedule.pathways)
                statements = [*code.before, *([] if code.waits else code.after)]
                if group.level:
                    with when(replaying):
                        self._sweep(group, statements, triggers)
                with when(replaying ^ 1 if group.level else replaying.like(1)):
                    self._sweep(group, statements, triggers, live=True)
            for pathway, route in zip(self.schedule.pathways, self.routes, strict=True):
                self._deliver(pathway, route)
            for group in groups:
                self._sweep(group, codes[group.name].after if codes[group.name].waits else [])

    def _planes(self, group: Group, index: int) -> Memory:
        place = self.places[group.name]
        return self.frame.noise + (place.noise + place.plane * (4 * index))

    def _draw(self, group: Group, fresh: Value) -> None:
        if not group.draws:
            return
        place, frame = self.places[group.name], self.frame
        with when(fresh | (self.step & (place.blocks * 4 - 1)).equals(0)):
            first_block = (self.step >> 2) & -place.blocks
            for index, draw in enumerate(group.draws):
                out = self._planes(group, len(group.draws) if draw.mixed else index)
                numbers = (
                    place.noise_vectors,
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
        return self.frame.cells + (place.queue + step % place.depth * place.slot)

    def _sweep(
        self, group: Group, statements: list[Statement], triggers: bool = False, live: bool = False
    ) -> None:
        """Emit one pass over the group's vectors. With `triggers`, it queues the spikes.

        A `live` pass is no replay, so it drops the work that only interventions need.
        """
        code, place = self.program.groups[group.name], self.places[group.name]
        written = [
            name for name in code.state if name in dict(statements) and not (live and name == "peak_step")
        ]
        if not written and not triggers:
            return
        own, common = self._drawn(group), self._drawn(self.schedule.by_name[COMMON])
        if triggers:
            slot, queued = self._slot(place, self.step), Variable(self.step.like(0))
        with loop(place.vectors) as number:
            first, cells = number * WIDTH, self.frame.cells + (place.cells + number * stride(len(code.rows)))

            fixed = self.frame.cells + (place.cells + number * (1 - place.alike) * stride(len(code.rows)))

            def load(name: str) -> Value:
                if live and (idle := [_IDLE[n] for n in names_in(code.fixed.get(name, "0")) if n in _IDLE]):
                    return constant(self.builder, idle[0], self.real, WIDTH)
                if name in code.rows:
                    return ((fixed if name in code.fixed else cells) + code.rows.index(name) * WIDTH).load(
                        WIDTH
                    )
                if name in own:
                    return (own[name] + first).load(WIDTH)
                if name in group.common_draws:
                    return self._of_lane(common[name], self.frame.links + (place.lane_of + first))
                return self._clock(name).spread()

            names = _Names(load)
            self._run(statements, names, WIDTH)
            for name in written:
                (cells + code.rows.index(name) * WIDTH).store(names[name])
            if triggers:
                with each_flag(truth(names["_spiked"])) as index, when(first + index < place.elements):
                    queued.set(queued.get() + 1)
                    (slot + queued.get()).store((first + index).to(self.real, signed=True))
        if triggers:
            slot.store(queued.get().to(self.real, signed=True))

    def _of_lane(self, values: Memory, lane_of: Memory) -> Value:
        """Each element's lane's value. A vector spans few lanes, so this is one load and one permutation."""
        nearby = (values + lane_of.index()).load(WIDTH)
        picks = lane_of.load(WIDTH) - lane_of.load().to(I32).spread()
        return vector([nearby.item(picks.item(place)) for place in range(WIDTH)])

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
                lane = links.index(trigger.lane_of + element)
                neuron = element - lane * trigger.size
                begin, end = (
                    links.index(table + rank * trigger.size + neuron) for table in (route.begins, route.ends)
                )
                with loop(end, begin) as entry:
                    self._synapse(pathway, route, lane, neuron, entry)

    def _synapse(
        self, pathway: Pathway, route: PathwayPlace, lane: Value, neuron: Value, entry: Value
    ) -> None:
        def cell(name: str) -> Any:
            role, group, variable = pathway.place(name)
            rows = self.program.groups[group].rows if group in self.places else []
            if variable not in rows:
                return self.frame.weights + (route.weights + entry) if name == "weight" else None
            index = (
                neuron
                if role in (pathway.event, "rewarded")
                else self.frame.links.index(getattr(route, role) + entry)
            )
            element = lane * self.places[group].size + index
            start = self.places[group].cells + rows.index(variable) * WIDTH
            return self.frame.cells + start + (element // WIDTH * stride(len(rows)) + element % WIDTH)

        names = _Names(lambda name: place.load() if (place := cell(name)) else self._clock(name))
        self._run(pathway.statements, names, 1)
        for name, place in [(name, cell(name)) for name in dict(pathway.statements)]:
            place.store(names[name])
