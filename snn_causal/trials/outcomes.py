"""Outcomes other than the reward: a variable of the trials, or a user's own values for each window."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ..support.checks import choice
from .building import column_labels, with_axes
from .episodes import delivered
from .layout import Alignment
from .table import DIMENSIONS, PER_NEURON, PER_WINDOW, arrays_of, labels_of

GIVEN = "outcome"  # the name of one that came as values


class OutcomeTable(NamedTuple):
    """An outcome in the order of the trials' windows."""

    name: str
    values: np.ndarray  # over (replicate, window), or (replicate, window, target)
    targets: np.ndarray | None  # the labels along that last axis


def outcome_of(trials: xr.Dataset, outcome: Any, arrays: Mapping[str, np.ndarray]) -> OutcomeTable:
    """Look up a name, or match values to the trials' windows. `arrays` are `arrays_of(trials)`."""
    if not isinstance(outcome, str):
        return _matched(trials, GIVEN, outcome)
    over_windows = [
        str(name)
        for name, variable in trials.variables.items()
        if "window" in variable.dims and name != "window" and variable.dtype.kind in "biuf"
    ]
    name = choice("outcome", outcome, dict.fromkeys(["reward", *over_windows]))
    if DIMENSIONS.get(name) in (PER_WINDOW, PER_NEURON):
        return OutcomeTable(
            name, arrays[name], labels_of(trials, "neuron") if arrays[name].ndim == 3 else None
        )
    return _matched(trials, name, trials[name])


def with_outcome(trials: xr.Dataset, values: Any) -> xr.Dataset:
    """The trials with a variable `outcome`. A dict of one column gives it no dimension `target`."""
    if isinstance(values, Mapping) and len(values) == 1:
        (values,) = values.values()
    _, table, targets = _matched(trials, GIVEN, values)
    if targets is None:
        return trials.assign({GIVEN: (PER_WINDOW, table)})
    return trials.assign({GIVEN: ((*PER_WINDOW, "target"), table)}).assign_coords(target=targets)


def _matched(trials: xr.Dataset, name: str, given: Any) -> OutcomeTable:
    (values, _), axes = with_axes("outcome", given)
    layout = Alignment.of_trials(trials, given, values.shape)
    if "window" not in [axis.name for axis in axes]:
        layout.roles["time"] = "window"
    table = layout.arranged("outcome", values, axes, repeat=True)
    if "episode" in trials.variables:  # one value an episode, such as a choice, counts once, as a reward does
        codes = arrays_of(trials)["episode"]
        table = np.stack([delivered(column, codes) for column in np.moveaxis(table, 2, 0)], axis=2)
    columns = layout.columns_among(axes)
    if columns is None:
        return OutcomeTable(name, table[..., 0], None)
    labels = range(table.shape[2]) if columns.labels is None else columns.labels
    return OutcomeTable(name, table, column_labels("outcome", list(labels)))
