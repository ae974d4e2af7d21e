"""The labelled Dataset that a sweep's numbers end as."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from ..estimators import Options
from ..support.provenance import versions
from .axes import Axis
from .origins import described
from .plan import ACTIVITY, LEARNING, Plan, measure_of
from .table import NOT_DONE, Results
from .variables import INNER, Column, Labels, sizes_of

Variables = dict[str, xr.Variable]


def dataset(table: Results, settings: Mapping[str, Any]) -> xr.Dataset:
    """The results, with one dimension an axis. `settings` become an attribute."""
    plan = table.plan
    labels = table.labels_of(plan.measures[-1])  # of an estimator, which has every inner dimension
    if plan.learning:
        data = _of_points(table, LEARNING)
    else:
        data = _estimates(table, labels) | _of_points(table, ACTIVITY) | _truths(table, labels)
    attrs = {
        "seed": plan.seed,
        "replicates": plan.replicates,
        "settings": json.dumps(settings),
        "versions": versions(),
        "sampled_neurons": int(bool(table.samples)),
        "failed_points": len(table.failures),
        "outdated_points": table.outdated_points,
    }
    return xr.Dataset(data | _marks(table), _coordinates(table, labels), attrs)


def _of_points(table: Results, measure: str) -> Variables:
    """The variables of a measure that no estimator axis changes."""
    return {
        name: _labelled(table.plan, table.array(measure, name), column, table.labels)
        for name, column in table.columns[measure].items()
    }


def _estimates(table: Results, labels: Labels) -> Variables:
    plan, data = table.plan, {}
    measures = list(map(measure_of, plan.cells))
    for name, column in table.columns[measures[0]].items():
        values = np.stack([table.array(measure, name) for measure in measures], axis=1)
        if table.always_whole.get(name):
            values = np.nan_to_num(values).astype(int)  # a point with no estimate counts no windows
        data[name] = _labelled(plan, values, column, labels, plan.estimator_axes)
    outcomes = sorted({options.outcome for options in plan.cells})
    per_spike = all(options.per_spike for options in plan.cells)
    data["effect"].attrs["long_name"] = f"effect on {' or '.join(outcomes)}{' per net spike' * per_spike}"
    return data


def _truths(table: Results, labels: Labels) -> Variables:
    """The truth of each question that an estimator asks."""
    plan, data = table.plan, {}
    if not plan.truths:
        return {}
    cells = np.arange(len(plan.cells)).reshape([len(axis) for axis in plan.estimator_axes])
    asking = [axis.name for axis in plan.question_axes]
    one_for_each_question = tuple(slice(None) if axis.name in asking else 0 for axis in plan.estimator_axes)
    questions = [plan.cells[at] for at in np.ravel(cells[one_for_each_question])]
    for name, column in table.columns[next(iter(plan.truths))].items():
        values = np.stack([_truth_of(table, options, name) for options in questions], axis=1)
        data[name] = _labelled(plan, values, column, labels, plan.question_axes)
    return data


def _truth_of(table: Results, options: Options, name: str) -> np.ndarray:
    """A variable of the replay that answers this estimator, at the estimator's own horizons."""
    asked = table.plan.replay_of[options]
    values = table.array(asked.measure, name)
    if asked.horizon is None:
        return values
    dimensions = ["point", *sizes_of(table.columns[asked.measure][name], table.labels_of(asked.measure))]
    return values.take(np.searchsorted(asked.horizon, options.horizon), axis=dimensions.index("horizon"))


def _marks(table: Results) -> Variables:
    """`made_by` and `outdated`, for each point and estimator."""
    plan = table.plan
    rows: list[dict[str, str]] = [{"estimate": LEARNING}] if plan.learning else []
    for options in plan.cells:
        truth = {"truth": plan.replay_of[options].measure} if plan.truth else {}
        rows.append({"estimate": measure_of(options), "activity": ACTIVITY, **truth})
    by_variable = zip(*(_made_by(table, parts) for parts in rows), strict=True)
    return {
        name: _labelled(plan, np.stack(cells, axis=1), Column(), {}, plan.estimator_axes)
        for name, cells in zip(("made_by", "outdated"), by_variable, strict=True)
    }


def _made_by(table: Results, parts: dict[str, str]) -> tuple[np.ndarray, np.ndarray]:
    """Over points: the versions behind the measures that are a row's `parts`, and whether any is outdated."""
    origins = np.stack([table.origin_at[measure] for measure in parts.values()], axis=1)
    combinations, which = np.unique(origins, axis=0, return_inverse=True)
    texts = [
        described({part: table.origins[at] for part, at in zip(parts, row, strict=True) if at != NOT_DONE})
        for row in combinations
    ]
    return np.array(texts, object)[which.ravel()], np.asarray(table.outdated(origins).any(axis=1))


def _labelled(
    plan: Plan, values: np.ndarray, column: Column, labels: Labels, estimator_axes: tuple[Axis, ...] = ()
) -> xr.Variable:
    """`values` lie over the points, then these estimator axes, and then the inner dimensions."""
    outer = {axis.name: len(axis) for axis in plan.axes + estimator_axes}
    inner = sizes_of(column, labels)
    attrs = {"units": column.units} if column.units else {}
    labelled = xr.Variable((*outer, *inner), values.reshape([*outer.values(), *inner.values()]), attrs)
    return labelled.transpose(*(name for name in plan.order if name in outer), *inner)


def _coordinates(table: Results, labels: Labels) -> dict[str, Any]:
    """Of the axes and the inner dimensions. Neurons have a `layer` only if it is the same at every point."""
    plan = table.plan
    by_name = {axis.name: axis for axis in plan.axes + plan.estimator_axes}
    coords: dict[str, Any] = {}
    for name in plan.order:
        coords |= by_name[name].coordinates
    for name in (name for name in INNER if name in labels):
        coords[name] = name, labels[name], {"units": "s"} if name in ("time", "horizon") else {}
    pairs = {
        pair for each in table.shapes for pair in zip(each.labels[plan.column], each.layers, strict=True)
    }
    if len(pairs) == len(labels[plan.column]):
        layers = [str(layer) for _, layer in sorted(pairs)]
        coords["owner" if plan.learning else "layer"] = plan.column, layers
    return coords
