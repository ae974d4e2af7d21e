"""Every step of a run. It is a second pass over the same noise, so recording changes nothing."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import xarray as xr

from ..build.schedule import SIGNALS, Group, Schedule
from ..model.expressions import names_in
from ..model.expressions import run as run_statements
from ..support.checks import choice
from ..trials.table import DIMENSIONS
from .batch import Batch
from .division import each_batch
from .run import Run
from .spike_times import mark_spikes


class _Column(NamedTuple):
    """An expression in one layer's variables, and the array over (lane, step, neuron) that gets it."""

    layer: Group
    text: str
    out: np.ndarray


def record_traces(run: Run, neurons: np.ndarray, named: list[str]) -> xr.Dataset:
    """As each step ends: `v` (the thresholded quantity), `u` (its free copy), `s`, `spike` and `named`."""
    schedule = run.model.schedule
    known = {
        name
        for layer, name in schedule.changing
        if layer in run.model.slices and schedule.variables[layer, name].role == "own"
    }
    for name in named:
        choice("traces: variable", name, sorted(known - {"spike", *DIMENSIONS}))
    steps = run.model.steps
    shape = (run.lanes, run.windows * steps, len(neurons))
    arrays = {
        name: np.empty(shape, bool if name == "spike" else run.dtype)
        for name in ("v", "u", "s", "spike", *named)
    }

    keeps_all = np.array_equal(neurons, np.arange(run.model.size))

    def work(batch: Batch, chunks: list[range], report: Callable[[float], None]) -> None:
        for windows in chunks:
            span = batch.span, slice(windows.start * steps, windows.stop * steps)
            parts = {name: array[span] for name, array in arrays.items()}
            if keeps_all:
                _fill(batch, windows, named, parts)
            else:
                whole = {n: np.empty((*p.shape[:2], run.model.size), p.dtype) for n, p in parts.items()}
                _fill(batch, windows, named, whole)
                for name, values in whole.items():
                    parts[name][...] = values.take(neurons, axis=2)
            report(0)

    each_batch(run, work, each_step=True)
    time = ("time", np.arange(shape[1]) * run.model.dt, {"units": "s"})
    return xr.Dataset(
        {name: (("replicate", "time", "neuron"), a) for name, a in arrays.items()}, {"time": time}
    )


def _fill(batch: Batch, windows: range, named: list[str], made: dict[str, np.ndarray]) -> None:
    """Run the next windows, and write each step of all neurons into `made`."""
    model, length = batch.model, len(windows) * batch.model.steps
    counts = batch.blank("spikes", length)
    tap = batch.by_layer("spike_count", counts)
    columns = [
        column
        for layer, part in model.slices.items()
        for column in _columns(batch.lanes.schedule, layer, named, {n: a[..., part] for n, a in made.items()})
    ]
    for layer, text, out in columns:
        for name in sorted(names_in(text).intersection(batch.lanes.schedule.state(layer))):
            is_itself = text in (name, f"plain({name})")  # then the engine can write the result
            tap.setdefault((layer.name, name), out if is_itself else np.empty_like(out))
    feed = batch.stimulus_feed(windows)
    batch.engine.advance(len(windows), tap, feed, each_step=True)
    mark_spikes(counts, model.steps, made["spike"])
    stepwise = tap | {key: values.repeat(model.steps, axis=1) for key, values in feed.items()}
    time = (windows.start * model.steps + np.arange(length)[:, None]) * model.dt
    for layer, text, out in columns:
        if not any(out is array for array in tap.values()):
            start = batch.lanes.starting_values(layer)
            names = {name: np.atleast_2d(value)[:, None] for name, value in start.items()}
            names |= {SIGNALS: start[SIGNALS], "t": time}
            names |= {name: values for (owner, name), values in stepwise.items() if owner == layer.name}
            out[...] = run_statements([("_value", text)], names)["_value"]


def _columns(schedule: Schedule, name: str, named: list[str], out: dict[str, np.ndarray]) -> list[_Column]:
    """What is recorded of one layer, but for its spikes. A variable that it lacks is NaN."""
    layer = schedule.by_name[name]
    texts = {"v": layer.drive.level, "u": layer.drive.free_level, "s": "spike_trace"}
    draws = {draw.name for draw in (*layer.draws, *layer.common_draws)}
    if any(names_in(text) & draws for text in texts.values()):
        raise ValueError(f"{name} has a random threshold, so it has no trace v; drop traces=True")
    texts |= {each: each if each in schedule.state(layer) else "no_drive" for each in named}
    return [_Column(layer, text, out[each]) for each, text in texts.items()]
