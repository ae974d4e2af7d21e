"""The sweep's numbers as they arrive: from stored parts, and from finished tasks."""

import math
from collections.abc import Mapping

import numpy as np

from ..simulation.sample import NOT_SAMPLED
from ..support.checks import require_memory
from .measures import Block
from .origins import Origin
from .plan import Plan, measure_of
from .shapes import FEWER_RESULTS, Shape
from .variables import INNER, PROBLEMS, Column, Labels, coded_texts, sizes_of

NOT_DONE = -1
CSV_COPIES = 3  # of the table, while pandas builds and writes it


class Results:
    """For each measure, its variables over (point, inner dimensions), and who made each point.

    Attributes
    ----------
    labels : dict
        Along each inner dimension, all that any point has.
    origins, origin_at
        The different origins, and for each measure which of them made each point, or `NOT_DONE`.
    always_whole : dict
        By variable, whether every block gave it as integers.
    """

    def __init__(self, plan: Plan, shapes: list[Shape]) -> None:
        self.plan, self.shapes = plan, shapes
        self.labels = {
            dimension: np.unique(np.concatenate([shape.labels[dimension] for shape in shapes]))
            for dimension in INNER
            if dimension in shapes[0].labels
        }
        self.columns = {measure: plan.columns(measure) for measure in plan.measures}
        taken = {*self.labels, "layer", "owner", "replicate", "made_by", "outdated"}
        if clash := taken.union(*self.columns.values()).intersection(plan.names):
            name = clash.pop()
            raise ValueError(f"axis {name} has the name of a result; put its owner first, as in layer.{name}")
        copied = [*map(measure_of, plan.cells), *plan.truths]  # into the Dataset
        sizes = (self._size(each, name) for each in (*plan.measures, *copied) for name in self.columns[each])
        self.bytes = 8.0 * sum(map(math.prod, sizes))
        require_memory(self.bytes, "the results", FEWER_RESULTS)
        self.failures: dict[int, str] = {}
        self.always_whole: dict[str, bool] = {}
        self.origins: list[Origin] = []
        self.origin_at = {measure: np.full(plan.points, NOT_DONE, np.int16) for measure in plan.measures}
        self._arrays: dict[tuple[str, str], np.ndarray] = {}  # by measure and variable
        self._shape_at = np.empty(plan.points, np.int32)
        for number, shape in enumerate(shapes):
            self._shape_at[shape.points] = number

    @property
    def done(self) -> dict[str, np.ndarray]:
        """For each measure, which points have it."""
        return {measure: origins != NOT_DONE for measure, origins in self.origin_at.items()}

    @property
    def samples(self) -> list[np.ndarray]:
        """The neurons that get the truth, for each shape in which not all do."""
        return [shape.sample for shape in self.shapes if shape.sample is not None and self.plan.truth]

    @property
    def csv_bytes(self) -> float:
        """What it takes to write the results as rows, in which every variable has every dimension."""
        inner = math.prod(map(len, self.labels_of(self.plan.measures[-1]).values()))
        rows = self.plan.points * max(len(self.plan.cells), 1) * inner
        return 8.0 * CSV_COPIES * rows * len({*self.plan.names, *self.labels}.union(*self.columns.values()))

    @property
    def outdated_points(self) -> int:
        return int(np.any([self.outdated(origins) for origins in self.origin_at.values()], axis=0).sum())

    def outdated(self, origins: np.ndarray) -> np.ndarray:
        """For values of `origin_at`, whether each is outdated."""
        return np.isin(origins, [number for number, origin in enumerate(self.origins) if origin.outdated])

    def labels_of(self, measure: str) -> Labels:
        return self.labels | self.plan.horizon_labels(measure)

    def _size(self, measure: str, name: str) -> tuple[int, ...]:
        return self.plan.points, *sizes_of(self.columns[measure][name], self.labels_of(measure)).values()

    def array(self, measure: str, name: str) -> np.ndarray:
        """A variable's values, which start blank."""
        if (measure, name) not in self._arrays:
            blank = self.columns[measure][name].blank
            values = np.empty(self._size(measure, name), object if isinstance(blank, str) else float)
            values.fill(blank)  # unlike np.full, this shares one string
            self._arrays[measure, name] = values
        return self._arrays[measure, name]

    def add(self, block: Block, origins: Mapping[str, Origin], refresh: bool = False) -> None:
        """Take in the block's measures. Outdated numbers replace no others, and `refresh` leaves them out.

        A measure is outdated too if it covers other neurons than it would today. Release 0.1.0 kept only a
        sample of a large network.
        """
        shape, column = self.shapes[self._shape_at[block.points[0]]], self.plan.column
        if not np.isin(block.neurons, shape.labels[column]).all():
            return
        for measure in origins.keys() & self.origin_at.keys():
            origin, origin_at = origins[measure], self.origin_at[measure]
            if not np.array_equal(block.neurons, shape.covered(measure, column)):
                origin = origin._replace(outdated=True)
            rows = np.full(len(block.points), True)
            if origin.outdated:
                rows = (origin_at[block.points] == NOT_DONE) & (not refresh)
            if rows.any():
                self._fill(measure, shape, block, rows)
                if origin not in self.origins:
                    self.origins.append(origin)
                origin_at[block.points[rows]] = self.origins.index(origin)

    def _fill(self, measure: str, shape: Shape, block: Block, rows: np.ndarray) -> None:
        points, labels = block.points[rows], shape.labels | {self.plan.column: block.neurons}
        for name, column in self.columns[measure].items():
            array = self.array(measure, name)
            array[points] = np.array(column.blank, array.dtype)  # outdated numbers may cover other neurons
            values = block.measures[measure].get(name)  # a part lacks the variables of later releases
            is_whole = values is not None and values.dtype.kind in "iu"
            self.always_whole[name] = self.always_whole.get(name, True) and is_whole
            if values is None:
                continue
            values = values[rows]
            if array.dtype == object:  # equal texts share one string
                codes, texts = coded_texts(values)
                values = texts[codes]
            if name == "truth_problem" and shape.sample is not None:
                array[self._cells(measure, column, points, shape.labels)] = np.array(NOT_SAMPLED, object)
            cells = self._cells(measure, column, points, labels)
            array[cells] = values.reshape([places.size for places in cells])

    def _cells(
        self, measure: str, column: Column, points: np.ndarray, labels: Labels
    ) -> tuple[np.ndarray, ...]:
        """The index of a variable's array that picks these points and labels, and every horizon."""
        places = []
        for name, size in sizes_of(column, self.labels_of(measure)).items():
            places.append(
                np.searchsorted(self.labels[name], labels[name]) if name in labels else np.arange(size)
            )
        return np.ix_(points, *places)

    def fail(self, failures: Mapping[int, str]) -> None:
        """Give these points' reasons, wherever they have no numbers."""
        self.failures |= failures
        for measure, columns in self.columns.items():
            for name in columns.keys() & PROBLEMS:
                for point, reason in failures.items():
                    if self.origin_at[measure][point] == NOT_DONE:
                        self.array(measure, name)[point] = reason
