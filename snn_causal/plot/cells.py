"""Which effect a result holds: picking among its cells, naming it, and pairing it with its truth.

A cell is one number of a result: the effect of one neuron, on one target, to one horizon, and so on.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from ..support.checks import choice, shown
from ..trials.horizons import in_seconds, times_of
from ..trials.table import labels_of
from .styling import literal

CELL = ("stimulus", "time", "horizon", "replicate", "neuron", "target")
TIMES = ("time", "horizon")
_CONDITIONS = ("neuron", "replicate", "stimulus", "time", "horizon")
_SPLIT_BY = {"stimulus": "by_stimulus", "time": "by_time", "target": "outcome"}  # the option that adds each


def estimates(effects: Any) -> list[xr.Dataset]:
    """One result of `estimate`, or several, as a checked list."""
    listed = list(effects) if isinstance(effects, Sequence) else [effects]
    if not listed or not all(isinstance(each, xr.Dataset) and "ci_low" in each for each in listed):
        raise TypeError(f"effects is {shown(effects)}; give one or more results of estimate")
    return listed


def position(table: xr.Dataset, label: Any, dimension: str = "neuron") -> int:
    """Where a label lies along a dimension. Names may also be counted from 0, and times have units."""
    labels = labels_of(table, dimension).tolist()
    wanted = np.round(in_seconds(dimension, label), 12).tolist() if dimension in TIMES else label
    if np.ndim(wanted) == 0:
        if wanted in labels:
            return labels.index(wanted)
        if isinstance(labels[0], str) and wanted in range(len(labels)):
            return int(wanted)
    raise ValueError(f"{dimension} {shown(label)} is unknown; choose from {shown(labels)}")


def _with_stated_horizon(result: xr.Dataset) -> xr.Dataset:
    """One horizon is an attribute of a result. Here it becomes a label, as each of a list is."""
    if "horizon" in result.attrs and "horizon" not in result.coords:
        return result.assign_coords(horizon=result.attrs["horizon"])
    return result


def spread(result: xr.Dataset) -> xr.Dataset:
    """The result with a dimension for each label of its cells, also those that have just one value."""
    result = _with_stated_horizon(result)
    single = [name for name in CELL if name in result.coords and name not in result.dims]
    return result.expand_dims(single).transpose(*CELL, ..., missing_dims="ignore")


def picked(
    result: xr.Dataset, at: Mapping[str, Any] | None, keep: Collection[str] = (), **fixed: Any
) -> xr.Dataset:
    """The cells with the labels in `at` and `fixed`. Only the dimensions to `keep` may have several."""
    if not isinstance(at, Mapping | None):
        raise TypeError(f'at is {shown(at)}; give labels by dimension, such as {{"target": 1}}')
    result = spread(result)
    free = [str(name) for name in result.dims if name not in keep and name not in fixed]
    labels = {choice("at: dimension", name, free): label for name, label in (at or {}).items()}
    labels |= {name: label for name, label in fixed.items() if name in result.dims}
    lacking = [name for name in free if name not in labels and result.sizes[name] > 1]
    if lacking:
        example = dict(at or {}) | {name: labels_of(result, name).tolist()[0] for name in lacking}
        raise ValueError(
            f"effects has several values of {' and '.join(lacking)}; choose with at=, such as at={example}"
        )
    places = {name: position(result, label, name) for name, label in labels.items()}
    return result.isel(dict.fromkeys(free, 0) | places)


def truth_for(
    effects: xr.Dataset, truth: Any, against: str = "at_threshold", along: str | None = None
) -> xr.DataArray:
    """The true effect in each cell of an estimate, NaN where it was not measured.

    A truth that answers another question is refused. Along the dimension `along`, it keeps its own labels.
    """
    if not (isinstance(truth, xr.Dataset) and {"at_threshold", against} & set(truth.data_vars)):
        raise TypeError(f"truth is {shown(truth)}; give the result of true_effect")
    truth = truth[[choice("against", against, map(str, truth.data_vars))]]
    found, truth = spread(effects[["effect"]]), spread(truth)
    _require_same_question(found, truth)
    if "horizon" in found.dims or "horizon" in truth.dims:
        found, truth = _with_horizon(found, truth), _with_horizon(truth, found)
    true = truth[against].reset_coords(drop=True)
    for name in CELL:
        if name not in true.indexes or name not in found.indexes or name == along:
            continue
        wanted, measured = found[name].values, true[name].values
        if name != "neuron" and not set(wanted.tolist()) & set(measured.tolist()):
            raise ValueError(
                f"truth has {name} {shown(measured.tolist())}, but effects has {shown(wanted.tolist())};"
                " give true_effect the same options as estimate"
            )
        true = true.reindex({name: wanted})
    true = true.squeeze([name for name in true.dims if name not in effects.dims])
    if along:
        return true
    return true.broadcast_like(effects.effect).transpose(*effects.effect.dims)


def _require_same_question(found: xr.Dataset, truth: xr.Dataset) -> None:
    pairs = {
        "outcome": [each.attrs.get("outcome", "reward") for each in (truth, found)],
        "per_spike": [bool(each.attrs.get("per_spike")) for each in (truth, found)],
    }
    for name, option in _SPLIT_BY.items():
        pairs.setdefault(option, [name in each.dims for each in (truth, found)])
    for option, (true, estimated) in pairs.items():
        if true != estimated:
            raise ValueError(
                f"truth has {option}={true!r}, but effects has {estimated!r};"
                " give true_effect the same options as estimate"
            )


def _with_horizon(result: xr.Dataset, other: xr.Dataset) -> xr.Dataset:
    """The result with its horizon stated. By default that is the end of the window, or of the episode."""
    if "horizon" in result.dims:
        return result
    settings = other.attrs | result.attrs
    seconds = sum(phases(settings).values()) or settings.get("window", 1)
    return result.expand_dims(horizon=times_of(np.ones(1), seconds))


def phases(settings: Mapping[Any, Any]) -> dict[str, float]:
    """The length in seconds of each phase of the episode, from a result's attributes."""
    return json.loads(settings.get("phases", "{}"))


def time_text(result: xr.Dataset, time: float) -> str:
    """A time or a horizon, which counts windows if the result does not know their length."""
    if "window" not in result.attrs:
        return f"{time:g} window{'s' * (time != 1)}"
    return f"{time * 1e3:g} ms" if time < 1 else f"{time:g} s"


def outcome_name(result: xr.Dataset) -> str:
    """What the effect is on, such as "reward" or "spikes of target 1"."""
    name = result.attrs.get("outcome", "reward")
    if name == "reward" and result.attrs.get("goal") == "minimize":
        name = "cost"
    if "target" in result.coords and "target" not in result.dims:
        name = f"{name} of target {result.target.item()}"
    return literal(name)


def effect_name(result: xr.Dataset) -> str:
    """The label of an axis of effects."""
    return f"effect on {outcome_name(result)}{per_spike_words(result)}"


def per_spike_words(result: xr.Dataset) -> str:
    """What follows an effect's name if it was divided by the net spikes."""
    return " per net spike" * bool(result.attrs.get("per_spike"))


def common_name(results: list[xr.Dataset]) -> str:
    """The label of an axis that several estimates share, which must be of the same effect."""
    descriptions = (", ".join([effect_name(each), *conditions(each, ["horizon"])]) for each in results)
    first, *others = dict.fromkeys(descriptions)
    if others:
        raise ValueError(f"effects holds both ({first}) and ({others[0]}); draw each in its own axes")
    return effect_name(results[0])


def conditions(result: xr.Dataset, names: Sequence[str] = _CONDITIONS) -> list[str]:
    """Phrases for a title, which say what was picked. The target is part of `outcome_name`."""
    phrases, result = [], _with_stated_horizon(result)
    for name in names:
        if name in result.coords and name not in result.dims:
            label = result[name].item()
            phrases.append(literal(f"{name} {time_text(result, label) if name in TIMES else label}"))
    return phrases
