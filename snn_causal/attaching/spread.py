"""The spread of each neuron's margin over the run, in the groups that could pass an echo on."""

from typing import Any

import numpy as np
from brian2 import NeuronGroup, Synapses
from brian2.core.variables import Variables

from ..support.brian import Stored, whole_group
from .plan import FollowerPlan, plan_for
from .reading import random_calls
from .slots import Script, Slot

SUMS = ("steps", "sum", "squares")


class Spread(Slot, Stored):
    """Running sums over the steps on which a neuron is not refractory."""

    def __init__(self, name: str, clock: Any) -> None:
        super().__init__(name, clock, "before_thresholds", 0)
        self.variables = Variables(self)
        self.plans: dict[str, FollowerPlan] = {}

    def watch(self, objects: list[Any], namespace: Any) -> None:
        """Watch each group that both takes and makes synapses, and whose threshold has a margin."""
        synapses = [item for item in objects if isinstance(item, Synapses)]
        relays = {whole_group(s.source) for s in synapses} & {whole_group(s.target) for s in synapses}
        for group in objects:
            if group not in relays or not isinstance(group, NeuronGroup) or "spike" not in group.events:
                continue
            plan = plan_for(group)
            if plan.problem or random_calls(plan.margin, group.thresholder["spike"]):
                continue
            if group.name not in self.plans:
                for name in SUMS:
                    self.variables.add_array(f"{group.name}_{name}", size=len(group), dtype=np.float64)
            self.plans[group.name] = plan
            code = Script()
            margin = code.let(plan.margin)
            weight = "int(not_refractory)" if "not_refractory" in group.variables else "1"
            for power, name in enumerate(SUMS):
                code.set(**{f"_rec_{name}": f"_rec_{name} + {weight}" + f" * {margin}" * power})
            sums = {f"_rec_{name}": self.variables[f"{group.name}_{name}"] for name in SUMS}
            self.fill(code, group, sums, namespace)

    def deviation(self, group: str) -> np.ndarray:
        steps, total, squares = (self.variables[f"{group}_{name}"].get_value() for name in SUMS)
        steps = np.maximum(steps, 1)
        return np.sqrt(np.maximum(squares / steps - (total / steps) ** 2, 0))
