"""`simulate`: from a network to its trials."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from ..model.graph import Graph
from ..model.network import Network
from ..model.plasticity import eligibility
from ..support.checks import require_memory
from ..support.progress import progress_bar
from ..trials.table import assemble
from .batch import Batch, Summaries, spike_dtype, window_summaries
from .bystanders import closest_left_out
from .replay import exact_drives, rounds
from .run import Run, as_network
from .sample import affordable_count
from .traces import record_traces

RUNAWAY = 1e30  # the drive of a spike whose equations blew up
FEEDBACK = (
    "feedback: its spike can come back to it within a window;"
    " simulate it with neurons=[...] for the exact drive"
)
BLEW_UP = "no usable margin: its equations run away above threshold, or dt is too long for them"


def simulate(
    network: Network,
    duration: Any = 100.0,
    replicates: int = 1,
    seed: int = 0,
    engine: str = "fused",
    *,
    neurons: Any = None,
    traces: bool | Sequence[str] = False,
    precision: Any = "float32",
    threads: int | None = None,
    progress: bool = True,
) -> xr.Dataset:
    """Run each replicate for `duration`, and give each window's drive, spikes, trace and reward.

    `neurons` (numbers, or a layer's name) keeps only those, and gives those on a cycle the exact drive
    from a replay without their spikes. `traces` adds `v`, `u`, `s` and `spike` at every step;
    as a list of names, it adds those variables of the neurons too.
    """
    run = Run([with_eligibility(as_network(network))], duration, replicates, seed, engine, precision, threads)
    chosen = run.neurons(neurons)
    named = [] if isinstance(traces, bool) else [traces] if isinstance(traces, str) else list(traces)
    if traces:
        size = (
            run.lanes
            * run.windows
            * network.steps
            * len(chosen)
            * ((3 + len(named)) * run.dtype.itemsize + 1)
        )
        require_memory(size, "the traces", "lower the duration or replicates, or choose some neurons")
    with progress_bar("simulating", run.lanes * run.windows, progress) as advance:
        arrays = record(run, neurons, advance)
    arrays |= {name: arrays[name][0] for name in ("threshold", "drive_problem")}
    arrays["drive_problem"] = arrays["drive_problem"].astype(str)
    trials = assemble(arrays, run.labels(chosen), run.settings)
    return trials.merge(record_traces(run, chosen, named)) if traces else trials


def with_eligibility(network: Network) -> Network:
    """Undelayed synapses from spiking inputs keep R-STDP's eligibility, which changes no spike."""
    open_to = [
        p
        for p in network.projections
        if p.source not in network.slices and not (p.plasticity or p.delay.value.any())
    ]
    if not open_to or any(p.plasticity for p in network.projections):
        return network
    rule = eligibility(summed=True)
    return replace(
        network, projections=[replace(p, plasticity=rule) if p in open_to else p for p in network.projections]
    )


def _allocate(run: Run, neurons: int) -> Summaries:
    network, shape = run.network, (run.lanes, run.windows)
    kinds = {"drive": run.dtype, "spikes": spike_dtype(network), "trace": run.dtype}
    if any(p.plasticity == eligibility(summed=True) for p in network.projections):
        kinds["eligibility"] = run.dtype
    single = {
        name: np.dtype(np.int32) if name == "stimulus" else run.dtype for name in window_summaries(network)
    }
    single["reward"] = np.dtype(float)
    size = neurons * sum(kind.itemsize for kind in kinds.values()) + sum(
        kind.itemsize for kind in single.values()
    )
    require_memory(
        size * run.lanes * run.windows,
        "the trials",
        "lower the duration or replicates, or choose some neurons",
    )
    arrays = {name: np.zeros((*shape, neurons), kind) for name, kind in kinds.items()}
    return arrays | {name: np.zeros(shape, kind) for name, kind in single.items()}


def record(run: Run, neurons: Any = None, progress: Callable[[float], None] | None = None) -> Summaries:
    """The arrays of the trials table, by lane; `threshold` and `drive_problem` are by network."""
    network, chosen = run.network, run.neurons(neurons)
    arrays = _allocate(run, len(chosen))
    graph = Graph(network)
    cyclic = graph.on_cycle()[chosen]
    exact = cyclic & (neurons is not None or cyclic.sum() <= affordable_count(network))
    turns = rounds(graph, chosen[exact])
    points = np.arange(run.lanes) // run.replicates
    bystanders = closest_left_out(run, chosen)
    if (bystanders >= 0).any():
        arrays["bystander_margin"] = np.empty_like(arrays["drive"])
    threshold = np.empty((len(run.networks), len(chosen)))
    problem = np.full(threshold.shape, "", object)
    problem[:, cyclic & ~exact] = FEEDBACK

    def work(batch: Batch, chunks: list[range], report: Callable[[float], None]) -> None:
        thresholds, beside = batch.thresholds(), bystanders[points[batch.span], None]
        threshold[points[batch.span]] = thresholds[:, chosen]
        for windows in chunks:
            parts = {name: array[batch.span, windows.start : windows.stop] for name, array in arrays.items()}
            direct = {
                name: part
                for name, part in parts.items()
                if name == "common_noise" or (part.ndim == 3 and neurons is None)
            }
            made = batch.advance(windows, parts, direct, keep=bool(turns), progress=report)
            exact_drives(batch, made, turns)
            if "bystander_margin" in parts:
                margins = np.take_along_axis(made["drive"] - thresholds[:, None], beside, axis=2)
                parts["bystander_margin"][...] = np.where(beside >= 0, margins, np.nan)
            batch.rewards(made, windows, parts["reward"])
            for name in made.keys() - direct.keys():
                parts[name][...] = made[name][..., chosen] if made[name].ndim == 3 else made[name]
            if not np.isfinite(parts["drive"]).all():
                lane, neuron = np.nonzero(_blown_up(batch, parts, chosen))
                problem[points[batch.span][lane], neuron] = BLEW_UP

    run.each_batch(work, progress, replaying=bool(turns))
    for point, lag in enumerate(other.reward_lag for other in run.networks):
        if lag:  # the run ends before these rewards arrive
            arrays["reward"][point * run.replicates : (point + 1) * run.replicates, -lag:] = np.nan
    return arrays | {"threshold": threshold, "drive_problem": problem, "connections": graph.edges}


def _blown_up(batch: Batch, parts: Summaries, chosen: np.ndarray) -> np.ndarray:
    """For each (lane, neuron), whether its drive overflowed. A window spent refractory rightly has none."""
    drive, spiked = parts["drive"], parts["spikes"] > 0
    period = batch.per_neuron(
        lambda group: group.refractory if group.refractory == "refractory_period" else "1e9"
    )
    may_rest = (period > batch.network.window)[:, None, chosen]
    wild = np.isinf(drive) | (np.isnan(drive) & (spiked | ~may_rest))
    drive[wild] = np.where(spiked[wild], RUNAWAY, np.nan)
    return np.any(wild, axis=1)
