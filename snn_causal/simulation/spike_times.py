"""Every spike's time. As with traces, it is a second pass over the same noise, in bounded memory."""

from collections.abc import Callable

import numpy as np
import xarray as xr

from ..support.checks import require_memory
from .batch import Batch, spike_dtype
from .division import each_batch
from .run import Run

BYTES_A_SPIKE = 64  # while they are gathered and sorted


def mark_spikes(counts: np.ndarray, window_steps: int, out: np.ndarray) -> np.ndarray:
    """Where counts over (lane, step, neuron) rise. Each window counts from 0."""
    np.greater(counts[:, 1:], counts[:, :-1], out=out[:, 1:])
    np.greater(counts[:, ::window_steps], 0, out=out[:, ::window_steps])
    return out


def record_spike_times(run: Run, neurons: np.ndarray, count: int) -> xr.Dataset:
    """The `count` spikes of these neurons, over `event`, by replicate and then by time."""
    require_memory(count * BYTES_A_SPIKE, "the spike times", "lower the duration, or choose some neurons")
    model, found = run.model, [np.zeros((3, 0), np.int64)]
    is_kept = np.isin(np.arange(model.size), neurons)

    def work(batch: Batch, chunks: list[range], report: Callable[[float], None]) -> None:
        for windows in chunks:
            counts = np.empty((batch.lanes.count, len(windows) * model.steps, model.size), spike_dtype(model))
            feed = batch.stimulus_feed(windows)
            batch.engine.advance(len(windows), batch.by_layer("spike_count", counts), feed, each_step=True)
            spiked = mark_spikes(counts, model.steps, np.empty(counts.shape, bool))
            lane, step, neuron = np.unravel_index(np.flatnonzero(spiked), counts.shape)
            events = np.array([lane + batch.span.start, step + windows.start * model.steps, neuron])
            found.append(events[:, is_kept[neuron]])
            report(0)

    each_batch(run, work, each_step=True)
    events = np.concatenate(found, axis=1)
    lane, step, neuron = events[:, np.argsort(events[0], kind="stable")]
    return xr.Dataset(
        {
            "spike_time": ("event", step * model.dt, {"units": "s"}),
            "spike_neuron": ("event", neuron.astype(np.int32)),
            "spike_replicate": ("event", lane.astype(np.int32)),
        }
    )
