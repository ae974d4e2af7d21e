"""`simulate`: from a network to its trials."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from ..build.model import Model
from ..model.network import Network
from ..model.plasticity import eligibility
from ..support.checks import require_memory
from ..support.memory import in_large_pages
from ..support.progress import progress_bar
from ..trials.table import assemble
from .batch import Batch, Summaries, spike_dtype, window_summaries
from .bystanders import closest_left_out
from .division import each_batch
from .feedback import remedies
from .problems import Runaways, drive_problems
from .replay import exact_drives
from .run import Run, as_network
from .spike_times import record_spike_times
from .traces import record_traces

LONG_WINDOW = 0.03  # seconds, from which the time of the drive's peak is worth keeping for `adjust=True`
MANY_NEURONS = 1000
_REMEDY = "lower the duration or replicates, or choose some neurons"


def simulate(
    network: Network,
    duration: Any = 100.0,
    replicates: int = 1,
    seed: int = 0,
    engine: str = "fused",
    *,
    neurons: Any = None,
    traces: bool | Sequence[str] = False,
    spike_times: bool = False,
    precision: Any = "float32",
    threads: int | None = None,
    progress: bool = True,
) -> xr.Dataset:
    """Run a network, and give each window's drive, spikes, trace and reward.

    Parameters
    ----------
    network : Network
    duration : time
        Of each replicate, rounded down to whole windows or episodes. A plain number is seconds.
    replicates : int
        Independent runs.
    seed : int
        With the replicate's number, it fixes all noise.
    engine : {"fused", "brian2"}
        One compiled loop, or Brian2's own runtime: the slow reference.
    neurons : int, sequence of int or str, optional
        Keep only these neurons, or this layer. Those whose spike can come back to them then always get the
        exact drive, from a replay without their spikes.
    traces : bool or sequence of str
        Add `v`, `u`, `s` and `spike` at every step; with names, those variables of the neurons too.
    spike_times : bool
        Add `spike_time`, `spike_neuron` and `spike_replicate`, with one entry a spike.
    precision : {"float32", "float64"}
        A network that float32 would bias runs in float64 all the same.
    threads : int, optional
        By default, all cores. It changes no number.
    progress : bool
        Show a progress bar on long runs.

    Returns
    -------
    xarray.Dataset
        Trials over (replicate, window, neuron), for `estimate`.

    Examples
    --------
    >>> trials = sc.simulate(sc.presets.two_neuron(), duration=10, replicates=3, progress=False)
    >>> trials.drive.shape
    (3, 500, 2)
    """
    run = Run([recordable(as_network(network))], duration, replicates, seed, engine, precision, threads)
    chosen = run.neurons(neurons)
    named = [] if isinstance(traces, bool) else [traces] if isinstance(traces, str) else list(traces)
    if traces:
        cells = run.lanes * run.windows * network.steps * len(chosen)
        require_memory(cells * ((3 + len(named)) * run.dtype.itemsize + 1), "the traces", _REMEDY)
    with progress_bar("simulating", run.lanes * run.windows, progress) as advance:
        arrays = record(run, neurons, advance)
    trials = labelled_trials(run, arrays, chosen)
    if spike_times:
        trials = trials.merge(record_spike_times(run, chosen, int(arrays["spikes"].sum(dtype=np.int64))))
    return trials.merge(record_traces(run, chosen, named)) if traces else trials


def labelled_trials(run: Run, arrays: Summaries, chosen: np.ndarray) -> xr.Dataset:
    """What `record` gave for a run of one model, as the trials table."""
    of_model = {"threshold": arrays["threshold"][0], "drive_problem": _as_text(arrays["drive_problem"][0])}
    return assemble(arrays | of_model, run.labels(chosen), run.settings)


def _as_text(reasons: np.ndarray) -> np.ndarray:
    """NumPy gives each text the room of the longest, so one that thousands of neurons share is held once."""
    if len(reasons) > MANY_NEURONS and len(set(reasons)) == 1:
        return np.broadcast_to(reasons[:1].astype(str), reasons.shape)
    return reasons.astype(str)


def recordable(network: Network) -> Model:
    """The built model. Undelayed synapses from inputs keep R-STDP's eligibility, which changes no spike."""
    projections = network.projections
    from_inputs = [p for p in projections if p.source not in network.slices and not p.delay.value.any()]
    taken = any("eligibility" in layer.values for layer in network.layers)
    if from_inputs and not taken and not any(p.plasticity or p.synapse for p in projections):
        rule = eligibility(summed=True)
        projections = [replace(p, plasticity=rule) if p in from_inputs else p for p in projections]
        network = replace(network, projections=projections)
    return Model(network)


def has_eligibility(model: Model) -> bool:
    return any(
        {(layer, "eligibility"), (layer, "post_timing")} <= model.schedule.changing for layer in model.slices
    )


def _allocate(run: Run, neurons: int, with_bystanders: bool) -> Summaries:
    model, shape = run.model, (run.lanes, run.windows)
    by_neuron = {"drive": run.dtype, "spikes": spike_dtype(model), "trace": run.dtype}
    optional = {"eligibility": has_eligibility(model), "bystander_margin": with_bystanders}
    by_neuron |= {name: run.dtype for name, wanted in optional.items() if wanted}
    by_neuron |= {"peak_step": spike_dtype(model)} if model.window >= LONG_WINDOW else {}
    by_window = {
        name: np.dtype(np.int32) if name == "stimulus" else run.dtype for name in window_summaries(model)
    }
    by_window["reward"] = np.dtype(float)
    size = neurons * sum(kind.itemsize for kind in by_neuron.values())
    size += sum(kind.itemsize for kind in by_window.values())
    require_memory(size * run.lanes * run.windows, "the trials", _REMEDY)
    arrays = {name: in_large_pages((*shape, neurons), kind) for name, kind in by_neuron.items()}
    return arrays | {name: np.zeros(shape, kind) for name, kind in by_window.items()}


def record(
    run: Run,
    neurons: Any = None,
    progress: Callable[[float], None] | None = None,
    sample: np.ndarray | None = None,
) -> Summaries:
    """The arrays of the trials table, by lane; `threshold` and `drive_problem` are by model.

    Feedback costs no neuron in `sample` its drive: it is replayed if need be.
    """
    model, chosen = run.model, run.neurons(neurons)
    bystanders = closest_left_out(run, chosen)
    arrays = _allocate(run, len(chosen), bool((bystanders >= 0).any()))
    unusable = drive_problems(model)[chosen]
    feedback = remedies(run, chosen[unusable == ""], exactly=neurons is not None, sample=sample)
    replaying = bool(feedback.rounds)
    of_lane = np.arange(run.lanes) // run.replicates
    threshold, runaways = np.empty((len(run.models), len(chosen))), Runaways(run, chosen)

    def work(batch: Batch, chunks: list[range], report: Callable[[float], None]) -> None:
        thresholds, beside = batch.thresholds(), bystanders[of_lane[batch.span], None]
        threshold[of_lane[batch.span]] = thresholds[:, chosen]
        runaways.note_start(batch)
        for windows in chunks:
            parts = {name: array[batch.span, windows.start : windows.stop] for name, array in arrays.items()}
            whole = [
                name
                for name in parts
                if name == "common_noise" or (parts[name].ndim == 3 and neurons is None)
            ]
            made = batch.advance(windows, parts, {name: parts[name] for name in whole}, replaying, report)
            exact_drives(batch, made, feedback.rounds, feedback.replayed[of_lane[batch.span]])
            if "bystander_margin" in parts:
                margins = np.take_along_axis(made["drive"] - thresholds[:, None], beside, axis=2)
                parts["bystander_margin"][...] = np.where(beside >= 0, margins, np.nan)
            batch.rewards(made, windows, parts["reward"])
            for name in made.keys() - whole:
                parts[name][...] = made[name][..., chosen] if made[name].ndim == 3 else made[name]
            runaways.note_chunk(batch, parts)

    each_batch(run, work, progress, replaying)
    for place, lag in enumerate(each.reward_lag for each in run.models):
        if lag:  # the run ends before these rewards arrive
            arrays["reward"][place * run.replicates : (place + 1) * run.replicates, -lag:] = np.nan
    problem = np.where(unusable != "", unusable, runaways.problems(arrays, threshold))
    problem = np.where(problem != "", problem, feedback.problem[:, chosen])
    if model.phases:
        episodes = np.arange(run.lanes * run.windows, dtype=np.int32) // model.episode_windows
        arrays["episode"] = episodes.reshape(run.lanes, run.windows)
    return arrays | {"threshold": threshold, "drive_problem": problem, "connections": model.graph.edges}
