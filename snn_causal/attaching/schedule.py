"""Where in a time step the follower's statements run."""

import math
from collections import defaultdict
from dataclasses import replace
from typing import Any

from ..support.brian import event_list
from . import follower
from .audit import LIFTED, Audit
from .plan import FollowerPlan
from .reading import own_runners, statements_of
from .slots import Script, Slot
from .tally import shared_variables

BESIDE = 1e-3  # an order this near to a user's object leaves nothing between the two
LAST = 1e9


class SlotTable:
    """The slots around one group's own code runners."""

    def __init__(self, name: str, group: Any) -> None:
        self.slots: list[Slot] = []
        self._places: list[tuple[Any, tuple[str, float]]] = []
        self._name, self._group = name, group
        self.mirrored = own_runners(group)
        together = defaultdict(list)
        for runner in sorted(self.mirrored, key=lambda runner: runner.name):
            together[runner.clock, runner.when, runner.order].append(runner)
        self._steps = [(self._beside(runners[0], -1), runners) for runners in together.values()]
        threshold, reset = group.thresholder["spike"], group.resetter.get("spike")
        self._watch, self._spike = self._beside(threshold, -1), self._beside(threshold, 1)
        self._reset = {"+": self._beside(reset, -1), "-": self._beside(reset, 1)} if reset else {}
        orders = (LIFTED[0] - 2, LIFTED[0] - 1, LIFTED[1] + BESIDE, LIFTED[1] + 2 * BESIDE)
        self._lift = [self._slot(group.clock, "synapses", order) for order in orders]
        self._poisson = self._slot(group.clock, "synapses", 0)
        self._count, self._clear = (self._slot(group.clock, "after_end", LAST + k) for k in (2, 3))

    def is_current(self, plan: FollowerPlan) -> bool:
        """Whether the group's code still stands where the slots were put."""
        late = [runner for runner in own_runners(self._group) if runner not in self.mirrored]
        written = {statement.target for runner in late for statement in statements_of(runner)}
        moved = any((runner.when, runner.order) != place for runner, place in self._places)
        return not moved and written.isdisjoint(plan.touched)

    def _slot(self, clock: Any, when: str, order: float) -> Slot:
        self.slots.append(Slot(f"{self._name}_slot{len(self.slots)}", clock, when, order))
        return self.slots[-1]

    def _beside(self, runner: Any, side: int) -> Slot:
        self._places.append((runner, (runner.when, runner.order)))
        return self._slot(runner.clock, runner.when, runner.order + side * BESIDE)

    def fill(
        self, plan: FollowerPlan, found: Audit, tally: Any, some: bool, trace_tau: float, namespace: Any
    ) -> None:
        """Write the statements for one run, for `some` of the neurons or for all."""
        group, dt = self._group, float(self._group.clock.dt_)
        decay = math.exp(-dt / trace_tau)
        followed = tally.variables["_followedspace"] if some else None
        spiking = event_list(group, "spike")
        if not plan.margin:
            plan, found = replace(plan, touched=(), reset=()), Audit()

        def put(slot: Slot, code: Script, events: Any) -> None:
            slot.fill(code, group, shared_variables(tally), namespace, events)

        for slot, runners in self._steps:
            put(slot, follower.step(group, plan, [runner for runner in runners if runner.active]), followed)
        put(self._watch, follower.watch(group, plan, decay), followed)
        put(self._spike, follower.count_spike(decay, dt), spiking)
        for slot, code in zip(self._lift, follower.lift(plan), strict=True) if found.lift else ():
            put(slot, code, followed)
        put(self._poisson, follower.missed_poisson(found.poisson_inputs), followed)
        for sign, slot in self._reset.items():
            put(slot, follower.around_reset(group, plan, sign), spiking)
        put(self._count, follower.count_step(), None)
        put(self._clear, follower.new_window(plan), event_list(tally, "close"))
