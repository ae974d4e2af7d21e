"""All that a learner holds, in one netCDF file, so that a resumed run equals an unbroken one."""

import json
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ..engine.fused.state import load_state, saved_state
from ..support.checks import whole
from ..support.folders import sole_writer
from ..support.identity import definition, how_to_vouch
from ..trials import load_dataset, save_dataset
from .curves import History
from .regression import FORMER_BANDWIDTH, is_automatic
from .rule import Rule
from .task import Task

FORMAT = ("snn_causal.checkpoint", 1)
Arrays = dict[str, np.ndarray]


def definitions_of(task: Task, rule: Rule) -> dict[str, str]:
    """Checksums of the code and attributes of a user's own task and rule, by what a message calls them.

    Take them before either is started, since it may then change its attributes.
    """
    found = {"task": definition(task, but=("state", "network")), "rule": definition(rule, but=("state",))}
    if "code" not in found["rule"]:  # a built-in rule is known by its options
        del found["rule"]
    return {f"{owner}'s {name}": digest for owner, parts in found.items() for name, digest in parts.items()}


def keep_former_bandwidth(rule: Rule, path: Path) -> None:
    """Fix an automatic bandwidth at release 0.1.0's default, if the fit in `path` was begun with it."""
    if not (is_automatic(rule) and path.exists()):
        return
    stored, former = load_dataset(path, *FORMAT), (FORMER_BANDWIDTH, FORMER_BANDWIDTH)
    bandwidth = json.loads(stored.attrs.get("options", "{}")).get("bandwidth")
    if bandwidth == list(former) and "rule:memory" in stored:
        rule.bandwidth = former
        warnings.warn(
            f"{path} was begun with bandwidth={FORMER_BANDWIDTH}, the default of release 0.1.0, and keeps it;"
            " for the automatic bandwidth, start afresh",
            stacklevel=3,
        )


@contextmanager
def checkpointing(
    history: History, path: Path, settings: dict[str, Any], definitions: dict[str, str], resume: bool
) -> Iterator[Callable[[], None]]:
    """Be the only writer of `path`, resume from it if asked and it exists, and yield a function that saves.

    `settings` and `definitions` identify the run: a checkpoint with others is refused.
    """
    with sole_writer(path):
        if resume and path.exists():
            stored = load_dataset(path, *FORMAT)
            _require_same_run(stored, history, path, settings, definitions)
            _restore(stored, history, path)
        yield partial(_save, history, path, settings | {"definitions": json.dumps(definitions)})


def _sections(history: History) -> dict[str, Arrays]:
    learner = history.learner
    progress = {"index": np.array(learner.index), "interval": np.array(history.interval)}
    return {
        "progress": progress | {"rate": learner.rate, "problems": learner.problems.astype(str)},
        "engine": saved_state(learner.engine),
        "rule": learner.rule.state,
        "task": learner.task.state,
        "weights": {some.name: some.values for some in learner.weights},
        "direction": {
            some.name: total for some, total in zip(learner.weights, history.direction, strict=True)
        },
        "open": history.open,
        "points": {
            name: points[:, : history.closed].swapaxes(0, 1) for name, points in history.points.items()
        },
        "waiting": _stacked(list(learner.waiting.windows)),
    }


def _stacked(records: list[Arrays]) -> Arrays:
    return {name: np.stack([record[name] for record in records]) for name in (records[0] if records else ())}


def _unstacked(arrays: Arrays) -> list[Arrays]:
    return [dict(zip(arrays, row, strict=True)) for row in zip(*arrays.values(), strict=True)]


def _save(history: History, path: Path, identity: dict[str, Any]) -> None:
    arrays = {
        f"{section}:{name}": a for section, part in _sections(history).items() for name, a in part.items()
    }
    variables = {name: ([f"{name}:{axis}" for axis in range(np.ndim(a))], a) for name, a in arrays.items()}
    save_dataset(xr.Dataset(variables, attrs=identity), path, *FORMAT, overwrite=True)


def _require_same_run(
    stored: xr.Dataset, history: History, path: Path, settings: dict[str, Any], definitions: dict[str, str]
) -> None:
    same = {name: str(stored.attrs.get(name)) == str(value) for name, value in settings.items()}
    rates = stored["progress:rate"].values  # those from a pilot run may differ by rounding
    same["rates"] = not same["runs"] or np.allclose(rates, history.learner.rate, rtol=1e-9, atol=0)
    recorded = "definitions" in stored.attrs
    if recorded:
        theirs = json.loads(stored.attrs["definitions"])
        same |= {name: theirs.get(name) == definitions.get(name) for name in theirs | definitions}
        if "rule's code" in definitions:  # the options' text may hold addresses in memory
            del same["options"]
    others = [name for name in same if not same[name]]
    if others:
        remark = how_to_vouch(stored.attrs.get("reward"), settings["reward"]) if "reward" in others else ""
        if any(name.endswith("code") for name in others):
            remark += ". Python code also counts as changed on another minor version of Python"
        raise ValueError(
            f"{path} is of a run that differs in its {' and '.join(others)};"
            f" restore that, or choose another place{remark}"
        )
    if definitions and not recorded:
        warnings.warn(
            f"{path} is from a release that recorded no code of your task or rule; it is taken as unchanged",
            stacklevel=5,
        )


def _restore(stored: xr.Dataset, history: History, path: Path) -> None:
    sections: dict[str, Arrays] = {name: {} for name in _sections(history)}
    for key, variable in stored.data_vars.items():
        section, _, name = str(key).partition(":")
        sections[section][name] = np.array(variable.values)
    learner, progress = history.learner, sections["progress"]
    learner.index = whole(f"{path}: index", progress["index"].item())
    history.interval = whole(f"{path}: interval", progress["interval"].item(), history.interval)
    if learner.index > learner.count:
        asked, reached = (steps * learner.period for steps in (learner.count, learner.index))
        raise ValueError(f"duration is {asked:g} s, but {path} has reached {reached:g} s; give at least that")
    learner.rate = progress["rate"]
    learner.stops.restore(progress["problems"])
    load_state(learner.engine, sections["engine"], learner.index * learner.model.episode_windows)
    learner.rule.state.update(sections["rule"])
    learner.task.state.update(sections["task"])
    for some, total in zip(learner.weights, history.direction, strict=True):
        some.values[...], total[...] = (sections[section][some.name] for section in ("weights", "direction"))
    for name, total in history.open.items():
        total[...] = sections["open"][name].reshape(total.shape)
    for name, points in history.points.items():
        earlier = sections["points"][name].swapaxes(0, 1)
        points[:, : history.closed] = earlier.reshape(*earlier.shape[:2], points.shape[2])
    learner.waiting.windows.extend(_unstacked(sections["waiting"]))
