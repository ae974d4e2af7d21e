"""The sweep's numbers as they arrive, and the labelled Dataset that they end as."""

import json
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ..estimators.arrays import VARIABLES
from ..support.checks import require_memory
from ..support.provenance import versions
from .axes import Axis
from .measures import TRUTHS, Block
from .origins import Origin, described
from .plan import ACTIVITY, LEARNING, TRUTH, Plan, measure_of
from .shapes import Shape

ABSENT = "this neuron is not recorded at this point"
PROBLEMS = ("problem", "truth_problem")
NOT_DONE = -1


class Column(NamedTuple):
    """Which of the inner dimensions a variable of the results has, and its units."""

    by_replicate: bool = True
    by_neuron: bool = True
    units: str = ""


_OF_POINT = Column(by_replicate=False, by_neuron=False)
_OF_ESTIMATOR = dict.fromkeys(VARIABLES, Column())
_OF_MEASURE = {
    ACTIVITY: {
        **dict.fromkeys(("rate", "trace_mean", "trace_sd"), Column(units="Hz")),
        "mean_reward": Column(by_neuron=False),
    },
    LEARNING: {
        "final_weights": Column(),
        **dict.fromkeys(("final_reward", "mean_reward", "learning_rate", "problem"), Column(by_neuron=False)),
    },
    TRUTH: dict.fromkeys((*TRUTHS, "truth_problem"), Column(by_replicate=False)),
}


class Results:
    """For each measure, its variables over (point, replicate or 1, neuron or 1), and who made each point."""

    def __init__(self, plan: Plan, shapes: list[Shape]) -> None:
        self.plan, self.shapes = plan, shapes
        self.neurons = np.unique(np.concatenate([shape.neurons for shape in shapes]))
        self._variables = {measure: _OF_MEASURE.get(measure, _OF_ESTIMATOR) for measure in plan.measures}
        labels = {plan.column, "layer", "owner", "replicate", "made_by", "outdated"}
        if clash := labels.union(*self._variables.values()).intersection(plan.names):
            name = clash.pop()
            raise ValueError(f"axis {name} has the name of a result; put its owner first, as in layer.{name}")
        columns = [*self._variables.values(), *[_OF_ESTIMATOR] * len(plan.cells)]
        self.bytes = 8.0 * sum(math.prod(self._size(one)) for each in columns for one in each.values())
        require_memory(self.bytes, "the results", "take fewer points, pool replicates or choose some neurons")
        self.failures: dict[int, str] = {}
        self._arrays: dict[tuple[str, str], np.ndarray] = {}  # by measure and variable
        self._texts: set[str] = set()  # the variables that blocks gave as text
        self._always_whole: dict[str, bool] = {}  # by variable: whether every block gave it as integers
        self._origins: list[Origin] = []
        self._origin_at = {measure: np.full(plan.points, NOT_DONE, np.int16) for measure in plan.measures}
        self._shape_at = np.empty(plan.points, np.int32)
        for number, shape in enumerate(shapes):
            self._shape_at[shape.points] = number

    @property
    def done(self) -> dict[str, np.ndarray]:
        """For each measure, which points have it."""
        return {measure: origins != NOT_DONE for measure, origins in self._origin_at.items()}

    @property
    def outdated_points(self) -> int:
        return int(np.any([self._outdated(origins) for origins in self._origin_at.values()], axis=0).sum())

    def _outdated(self, origins: np.ndarray) -> np.ndarray:
        return np.isin(origins, [number for number, origin in enumerate(self._origins) if origin.outdated])

    def _size(self, variable: Column) -> tuple[int, int, int]:
        replicates = self.plan.replicates if variable.by_replicate and not self.plan.pool else 1
        return self.plan.points, replicates, len(self.neurons) if variable.by_neuron else 1

    def _array(self, measure: str, name: str) -> np.ndarray:
        """A variable's values, which start blank."""
        if (measure, name) not in self._arrays:
            blank = ABSENT if name in PROBLEMS else "" if name in self._texts else np.nan
            size = self._size(self._variables[measure][name])
            self._arrays[measure, name] = np.empty(size, object if isinstance(blank, str) else float)
            self._arrays[measure, name].fill(blank)  # unlike np.full, this shares one string
        return self._arrays[measure, name]

    def add(self, block: Block, origins: Mapping[str, Origin]) -> None:
        """Take in the block's measures that have an origin. Outdated numbers never replace others."""
        if not np.array_equal(block.neurons, self.shapes[self._shape_at[block.points[0]]].neurons):
            return  # other versions drew another sample of neurons
        for measure in origins.keys() & self._origin_at.keys():
            origin, origin_at = origins[measure], self._origin_at[measure]
            rows = (
                origin_at[block.points] == NOT_DONE if origin.outdated else np.full(len(block.points), True)
            )
            if rows.any():
                self._fill(measure, block, rows)
                if origin not in self._origins:
                    self._origins.append(origin)
                origin_at[block.points[rows]] = self._origins.index(origin)

    def _fill(self, measure: str, block: Block, rows: np.ndarray) -> None:
        columns = np.searchsorted(self.neurons, block.neurons)
        for name, variable in self._variables[measure].items():
            values = block.measures[measure].get(name)  # a part lacks the variables of later releases
            is_whole = values is not None and values.dtype.kind in "iu"
            self._always_whole[name] = self._always_whole.get(name, True) and is_whole
            if values is None:
                continue
            values = values[rows]
            if values.dtype.kind in "OU":  # equal texts share one string
                self._texts.add(name)
                texts, which = np.unique(values, return_inverse=True)
                values = texts.astype(object)[which].reshape(values.shape)
            across = columns if variable.by_neuron else np.arange(1)
            place = np.ix_(block.points[rows], np.arange(values.shape[1]), across)
            self._array(measure, name)[place] = values

    def fail(self, failures: Mapping[int, str]) -> None:
        """Give these points' reasons, wherever they have no numbers."""
        self.failures |= failures
        for measure, variables in self._variables.items():
            for name in variables.keys() & PROBLEMS:
                for point, reason in failures.items():
                    if self._origin_at[measure][point] == NOT_DONE:
                        self._array(measure, name)[point] = reason

    def dataset(self, settings: Mapping[str, Any]) -> xr.Dataset:
        """The results, with one dimension an axis. `settings` become an attribute."""
        plan, data = self.plan, {}
        all_axes = plan.axes + plan.estimator_axes
        for name, variable in _OF_ESTIMATOR.items() if plan.cells else ():
            values = np.stack([self._array(measure_of(options), name) for options in plan.cells], axis=1)
            if self._always_whole.get(name):
                values = np.nan_to_num(values).astype(int)  # a point with no estimate counts no windows
            data[name] = self._labelled(values, variable, all_axes)
        for measure in (measure for measure in _OF_MEASURE if measure in self._variables):
            for name, variable in self._variables[measure].items():
                data[name] = self._labelled(self._array(measure, name), variable, plan.axes)
        marks = [self._marks(measure) for measure in list(map(measure_of, plan.cells)) or [LEARNING]]
        for name, cells in zip(("made_by", "outdated"), zip(*marks, strict=True), strict=True):
            data[name] = self._labelled(np.stack(cells, axis=1), _OF_POINT, all_axes)
        by_name = {axis.name: axis for axis in all_axes}
        coords: dict[str, Any] = {}
        for name in plan.order:
            coords |= by_name[name].coordinates
        coords |= {} if plan.pool else {"replicate": np.arange(plan.replicates)}
        attrs = {
            "seed": plan.seed,
            "replicates": plan.replicates,
            "settings": json.dumps(settings),
            "versions": versions(),
            "sampled_neurons": int(any(shape.sampled for shape in self.shapes)),
            "failed_points": len(self.failures),
            "outdated_points": self.outdated_points,
        }
        return xr.Dataset(data, coords | self._neuron_labels(), attrs)

    def _marks(self, measure: str) -> tuple[np.ndarray, np.ndarray]:
        """Over points: the versions that made the rows of this estimator, and whether any is outdated."""
        parts = {"estimate": measure, ACTIVITY: ACTIVITY, TRUTH: TRUTH}
        origins = {part: self._origin_at[name] for part, name in parts.items() if name in self._origin_at}
        stacked = np.stack(list(origins.values()), axis=1)
        combinations, which = np.unique(stacked, axis=0, return_inverse=True)
        texts = [
            described(
                {part: self._origins[at] for part, at in zip(origins, row, strict=True) if at != NOT_DONE}
            )
            for row in combinations
        ]
        return np.array(texts, object)[which.ravel()], np.asarray(self._outdated(stacked).any(axis=1))

    def _labelled(self, values: np.ndarray, variable: Column, axes: tuple[Axis, ...]) -> xr.Variable:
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
