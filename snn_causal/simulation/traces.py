"""Every step of a run. It is a second pass over the same noise, so recording changes nothing."""

from collections.abc import Callable

import numpy as np
import xarray as xr

from ..build.schedule import SIGNALS
from ..model.expressions import names_in
from ..model.expressions import run as run_statements
from ..support.checks import choice
from ..trials.table import DIMENSIONS
from .batch import Batch
from .division import each_batch
from .run import Run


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

    def work(batch: Batch, chunks: list[range], report: Callable[[float], None]) -> None:
        for windows in chunks:
            for name, values in _chunk(batch, windows, named).items():
                arrays[name][batch.span, windows.start * steps : windows.stop * steps] = values[..., neurons]
            report(0)

    each_batch(run, work, each_step=True)
    time = ("time", np.arange(shape[1]) * run.model.dt, {"units": "s"})
    return xr.Dataset(
        {name: (("replicate", "time", "neuron"), a) for name, a in arrays.items()}, {"time": time}
    )


def _chunk(batch: Batch, windows: range, named: list[str]) -> dict[str, np.ndarray]:
    model, schedule = batch.model, batch.lanes.schedule
    length = len(windows) * model.steps
    made = {name: batch.blank("trace", length) for name in ("v", "u", "s", "spike")}
    tap = batch.by_layer("spike_trace", made["s"]) | batch.by_layer("spike_count", made["spike"])
    groups = [schedule.by_name[name] for name in model.slices]
    for group in groups:
        needed = names_in(group.drive.level) | names_in(group.drive.free_level)
        if needed & {draw.name for draw in (*group.draws, *group.common_draws)}:
            raise ValueError(f"{group.name} has a random threshold, so it has no trace v; drop traces=True")
        for name in sorted(needed.union(named).intersection(schedule.state(group))):
            tap[group.name, name] = np.empty(
                (batch.lanes.count, length, batch.lanes.sizes[group.name]), batch.run.dtype
            )
    feed = batch.stimulus_feed(windows)
    batch.engine.advance(len(windows), tap, feed, each_step=True)
    stepwise = tap | {key: values.repeat(model.steps, axis=1) for key, values in feed.items()}
    for group in groups:
        start = batch.lanes.starting_values(group)
        names = {name: np.atleast_2d(value)[:, None] for name, value in start.items()}
        names[SIGNALS] = start[SIGNALS]
        names["t"] = (windows.start * model.steps + np.arange(length)[:, None]) * model.dt
        names |= {name: values for (owner, name), values in stepwise.items() if owner == group.name}
        levels = run_statements([("_v", group.drive.level), ("_u", group.drive.free_level)], names)
        for name in "vu":
            made[name][..., model.slices[group.name]] = levels[f"_{name}"]
    counts = made["spike"].reshape(batch.lanes.count, len(windows), model.steps, -1)
    made["spike"] = np.diff(counts, axis=2, prepend=0).reshape(made["spike"].shape) > 0
    for name in named:  # NaN in layers that lack it
        made[name] = np.full_like(made["s"], np.nan)
        for layer, part in model.slices.items():
            made[name][..., part] = tap.get((layer, name), np.nan)
    return made
