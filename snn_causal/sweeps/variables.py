"""The variables of a sweep's results, and the inner dimensions that each lies over.

The grid's axes are the outer dimensions. The inner ones are those of one point's `estimate`, `true_effect` or
`learn`. A variable lists all that it can have, and a sweep leaves out those for which it has no labels.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..estimators.arrays import OF_TARGETS, VARIABLES
from ..estimators.verdict import OF_NET_SPIKES
from ..simulation.question import BESIDE_ESTIMATES

Labels = dict[str, np.ndarray]  # by inner dimension
INNER = ("stimulus", "time", "horizon", "replicate", "neuron", "weight", "target")  # in every array's order


class Column(NamedTuple):
    """A variable of the results. `blank` is what it holds where there is no result."""

    dimensions: tuple[str, ...] = ()
    units: str = ""
    blank: float | str = np.nan


ABSENT = "this neuron, stimulus or time is not recorded at this point"
PROBLEMS = ("problem", "truth_problem")
_OF_FIT = ("stimulus", "time", "horizon", "replicate", "neuron")
_OF_REPLAY = ("stimulus", "time", "horizon", "neuron")

OF_ACTIVITY = {
    **dict.fromkeys(("rate", "trace_mean", "trace_sd"), Column(("replicate", "neuron"), "Hz")),
    "mean_reward": Column(("replicate",)),
}
OF_LEARNING = {
    "final_weights": Column(("replicate", "weight")),
    **dict.fromkeys(("final_reward", "mean_reward", "learning_rate"), Column(("replicate",))),
    "problem": Column(("replicate",), blank=ABSENT),
}


def of_estimates(per_spike: bool) -> dict[str, Column]:
    """The variables of `estimate`."""
    columns = {}
    for name in (*VARIABLES, *(OF_NET_SPIKES if per_spike else ())):
        dimensions = (*_OF_FIT, "target") if name in OF_TARGETS else _OF_FIT
        columns[name] = Column(dimensions, blank=ABSENT if name in PROBLEMS else np.nan)
    return columns


def of_truths(per_spike: bool) -> dict[str, Column]:
    """The variables of `true_effect` that a sweep keeps, by the names that they have beside estimates."""
    effects = ("at_threshold", "at_threshold_se", "average", "average_se")
    columns = dict.fromkeys(effects, Column((*_OF_REPLAY, "target")))
    if per_spike:
        columns[BESIDE_ESTIMATES["net_spikes"]] = Column(_OF_REPLAY)
    columns[BESIDE_ESTIMATES["problem"]] = Column(_OF_REPLAY, blank=ABSENT)
    return columns


def sizes_of(column: Column, labels: Labels) -> dict[str, int]:
    """The inner dimensions that a variable has under these labels."""
    return {name: len(labels[name]) for name in column.dimensions if name in labels}


def coded_texts(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each text its place among the different ones, and those as Python strings."""
    codes, texts = pd.factorize(values.astype(object).ravel())
    return codes.reshape(values.shape), texts
