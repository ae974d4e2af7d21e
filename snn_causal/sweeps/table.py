"""The sweep's numbers as they arrive, and the labelled Dataset that they end as."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ..support.checks import require_memory
from ..support.provenance import versions
from .measures import ESTIMATES, TRUTHS, Block
from .plan import ACTIVITY, LEARNING, TRUTH, Plan, measure_of
from .shapes import Shape

ABSENT = "this neuron is not recorded at this point"


class Variable(NamedTuple):
    blank: Any = np.nan
    by_replicate: bool = True
    by_neuron: bool = True
    units: str = ""


_OF_ESTIMATOR = {
    **{name: Variable(0 if name.startswith("n_") else np.nan) for name in ESTIMATES},
    "problem": Variable(ABSENT),
}
_OF_MEASURE = {
    ACTIVITY: {
        **dict.fromkeys(("rate", "trace_mean", "trace_sd"), Variable(units="Hz")),
        "mean_reward": Variable(by_neuron=False),
    },
    LEARNING: {
        "final_weights": Variable(),
        **dict.fromkeys(("final_reward", "mean_reward", "learning_rate"), Variable(by_neuron=False)),
        "problem": Variable(ABSENT, by_neuron=False),
    },
    TRUTH: {
        **dict.fromkeys(TRUTHS, Variable(by_replicate=False)),
        "truth_problem": Variable(ABSENT, by_replicate=False),
    },
}


class Table:
    def __init__(self, plan: Plan, shapes: list[Shape]) -> None:
        self.plan, self.shapes = plan, shapes
        self.neurons = np.unique(np.concatenate([shape.neurons for shape in shapes]))
        self.variables = {measure: _OF_MEASURE.get(measure, _OF_ESTIMATOR) for measure in plan.measures}
        taken = {plan.column, "layer", "owner", "replicate"}.union(*self.variables.values())
        if clash := taken.intersection(plan.order):
            name = clash.pop()
            raise ValueError(f"axis {name} has the name of a result; put its owner first, as in layer.{name}")
        columns = [*self.variables.values(), *[_OF_ESTIMATOR] * len(plan.cells)]
        self.bytes = 8 * sum(
            float(np.prod(self._shape(variable), dtype=float))
            for each in columns
            for variable in each.values()
        )
        require_memory(self.bytes, "the results", "take fewer points, pool replicates or choose some neurons")
        self.done = {measure: np.zeros(plan.points, bool) for measure in plan.measures}
        self.failures: dict[int, str] = {}
        self.arrays = {
            measure: {name: self._blank(variable) for name, variable in variables.items()}
            for measure, variables in self.variables.items()
        }

    def _shape(self, variable: Variable) -> tuple[int, int, int]:
        replicates = self.plan.replicates if variable.by_replicate and not self.plan.pool else 1
        return self.plan.points, replicates, len(self.neurons) if variable.by_neuron else 1

    def _blank(self, variable: Variable) -> np.ndarray:
        array = np.empty(self._shape(variable), object if variable.blank is ABSENT else type(variable.blank))
        array.fill(variable.blank)
        return array

    def add(self, block: Block) -> None:
        columns = np.searchsorted(self.neurons, block.neurons)
        for measure in block.measures.keys() & self.done.keys():
            for name, variable in self.variables[measure].items():
                values = block.measures[measure][name]
                if variable.blank is ABSENT:  # equal reasons share one string
                    texts, which = np.unique(values, return_inverse=True)
                    values = texts.astype(object)[which].reshape(values.shape)
                across = columns if variable.by_neuron else np.arange(1)
                place = np.ix_(block.points, np.arange(values.shape[1]), across)
                self.arrays[measure][name][place] = values
            self.done[measure][block.points] = True

    def fail(self, failures: Mapping[int, str]) -> None:
        self.failures |= failures
        for measure, variables in self.variables.items():
            for name in (name for name, variable in variables.items() if variable.blank is ABSENT):
                for point, reason in failures.items():
                    if not self.done[measure][point]:
                        self.arrays[measure][name][point] = reason

    def dataset(self, settings: Mapping[str, Any]) -> xr.Dataset:
        plan, data = self.plan, {}
        for name, variable in _OF_ESTIMATOR.items() if plan.cells else ():
            cells = [self.arrays[measure_of(options)][name] for options in plan.cells]
            data[name] = self._labelled(np.stack(cells, axis=1), variable, plan.axes + plan.estimator_axes)
        for measure in (measure for measure in _OF_MEASURE if measure in self.arrays):
            for name, variable in self.variables[measure].items():
                data[name] = self._labelled(self.arrays[measure][name], variable, plan.axes)
        axes = {axis.name: axis.coordinate for axis in plan.axes + plan.estimator_axes}
        coords: dict[str, Any] = {name: axes[name] for name in plan.order}
        coords |= {} if plan.pool else {"replicate": np.arange(plan.replicates)}
        attrs = {
            "seed": plan.seed,
            "replicates": plan.replicates,
            "settings": json.dumps(settings),
            "versions": versions(),
            "sampled_neurons": int(any(shape.sampled for shape in self.shapes)),
            "failed_points": len(self.failures),
        }
        return xr.Dataset(data, coords | self._neuron_labels(), attrs)

    def _labelled(self, values: np.ndarray, variable: Variable, axes: tuple[Any, ...]) -> xr.Variable:
        sizes = {axis.name: len(axis) for axis in axes}
        inner = {"replicate": self.plan.replicates} if variable.by_replicate and not self.plan.pool else {}
        inner |= {self.plan.column: len(self.neurons)} if variable.by_neuron else {}
        attrs = {"units": variable.units} if variable.units else {}
        labelled = xr.Variable((*sizes, *inner), values.reshape([*sizes.values(), *inner.values()]), attrs)
        return labelled.transpose(*(name for name in self.plan.order if name in sizes), *inner)

    def _neuron_labels(self) -> dict[str, Any]:
        """Neurons have a `layer` only if it is the same at every point."""
        pairs = {pair for shape in self.shapes for pair in zip(shape.neurons, shape.layers, strict=True)}
        name = "owner" if self.plan.learning else "layer"
        layers = {name: (self.plan.column, [str(layer) for _, layer in sorted(pairs)])}
        return {self.plan.column: self.neurons} | (layers if len(pairs) == len(self.neurons) else {})
