"""`true_effect`: what a spike does to the reward, or to other spikes, by paired replay."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr

from ..build.model import Model
from ..model.network import Network
from ..support.checks import number
from ..support.progress import progress_bar
from ..support.provenance import versions
from .arms import Chunk, Shares
from .batch import Batch
from .division import each_batch
from .problems import Runaways, drive_problems
from .question import Question
from .replay import rounds
from .run import Run, as_network
from .tally import Tally, clusters_of

BAND = 0.02  # of the distance from reset to threshold
RARITY = 50  # about one window in so many is within the band
AVERAGE_COST = 1000  # by default `average` may cost one simulation, or as much as one of so many neurons
FEWEST_AVERAGED = 100  # windows for each of its numbers, whatever that costs
FEWEST_DRAWN = 10  # of those in each replicate
EFFECTS = ("at_threshold", "average")
EMPTY_BAND = "no window came within the band of the threshold; run longer, or widen the band"
NO_NET_SPIKES = "the neuron gains no spikes in all, so there is no effect per spike"


def true_effect(
    network: Network,
    duration: Any = 100.0,
    replicates: int = 1,
    seed: int = 0,
    engine: str = "fused",
    *,
    neurons: Any = None,
    horizon: Any = None,
    outcome: str = "reward",
    per_spike: bool = False,
    by_stimulus: bool | None = None,
    by_time: bool | None = None,
    band: float | None = None,
    sample: float | None = None,
    precision: Any = "float32",
    threads: int | None = None,
    progress: bool = True,
) -> xr.Dataset:
    """Measure what a spike does to the reward, by running each window again with and without it.

    Both arms start from the same state and see the same noise, and all else responds. In the control arm the
    neuron has no spike. `at_threshold`, which the discontinuity estimates, puts its first spike at the
    drive's peak, in windows whose drive is near the threshold. `average` puts one spike at a random step of
    any window. In later windows the neuron is free in both arms.

    Parameters
    ----------
    network, duration, replicates, seed, engine, neurons, precision, threads, progress
        As for `simulate`.
    horizon : time or list of times, optional
        Sum the outcome from the window's start to this time, in whole windows. A list adds a dimension
        `horizon`. By default it is the window's end or, in episodes, the episode's, which no sum passes.
    outcome : {"reward", "spikes", "trace"}
        The last two give the effect on every neuron, over a dimension `target`.
    per_spike : bool
        Divide by the neuron's own spikes gained, summed in the same way.
    by_stimulus, by_time : bool, optional
        An effect for each `stimulus`, and for each `time` in the episode. By default both hold for episodes.
    band : float, optional
        How near the threshold a drive must be. By default, 2% of the distance from reset.
    sample : float, optional
        The share of windows used for `average`; 50 times it is the share used of those in the band. By
        default it is 1 in small networks, and less where replays are costly.

    Returns
    -------
    xarray.Dataset
        Over (stimulus, time, horizon, neuron, target), as far as those apply: `at_threshold` and `average`,
        each with its `_se` and its count `n_`; `band`; and with `per_spike`, `net_spikes` at the threshold.
        Where `at_threshold` is NaN, `problem` says why.

    Examples
    --------
    >>> truth = sc.true_effect(sc.presets.two_neuron(), duration=100, progress=False)
    >>> truth.at_threshold.values.round()
    array([ 6., -4.])
    >>> course = sc.true_effect(sc.presets.two_neuron(), horizon=["20 ms", "100 ms"], progress=False)
    >>> course.at_threshold.dims
    ('horizon', 'neuron')
    """
    run = Run([Model(as_network(network))], duration, replicates, seed, engine, precision, threads)
    question = Question(run.model, horizon, outcome, per_spike, by_stimulus, by_time)
    with progress_bar("replaying", run.lanes * run.windows, progress) as advance:
        found = true_effects(run, neurons, band, sample, advance, question).isel(model=0)
    coords = {**question.coordinates, **run.labels(run.neurons(neurons))}
    coords |= {} if outcome == "reward" else {"target": np.arange(run.model.size)}
    asked = {"outcome": outcome, "per_spike": int(per_spike)}
    if horizon is not None and "horizon" not in coords:
        asked["horizon"] = round(question.horizons[0] * run.model.window, 12)
    return found.assign_coords(coords).assign_attrs({**run.settings, **asked, "versions": versions()})


def true_effects(
    run: Run,
    neurons: Any = None,
    band: float | None = None,
    sample: float | None = None,
    progress: Callable[[float], None] | None = None,
    question: Question | None = None,
) -> xr.Dataset:
    """The variables of `true_effect`, with a first dimension `model` and no labels."""
    model, chosen, asked = run.model, run.neurons(neurons), question or Question(run.model)
    band = band if band is None else number("band", band, 0)
    all_rounds, echoing = rounds(model.graph, chosen, model.size), model.loop_steps < model.steps
    shares = _shares(run, asked, len(chosen), len(all_rounds), sample)
    clusters = clusters_of(run, asked, len(chosen))
    tallies = {effect: Tally(run, asked, clusters.max() + 1, len(chosen)) for effect in EFFECTS}
    bands, runaways = np.empty((run.lanes, len(chosen))), Runaways(run, chosen)

    def work(batch: Batch, chunks: list[range], report: Callable[[float], None]) -> None:
        threshold, distance = batch.thresholds(), batch.spans()
        width = BAND * distance if band is None else np.full_like(distance, band)
        bands[batch.span] = width[:, chosen]
        limits = np.stack([threshold - width, threshold + width], axis=1).astype(run.dtype)
        for windows in chunks:
            chunk = Chunk(batch, windows, limits, shares, asked)
            if not np.isfinite(chunk.base["drive"]).all():
                own = {name: chunk.base[name][..., chosen] for name in ("drive", "spikes")}
                runaways.note_chunk(batch, own)
            for together in all_rounds:
                for changes in chunk.changes(together, echoing[together.neurons]):
                    lane, window, member = changes.pairs
                    cluster = batch.span.start + lane, clusters[windows.start + window]
                    selection = chunk.selection(lane, window)
                    tallies[changes.effect].add((*cluster, *selection, together.places[member]), changes)
                    report(0)
            report(batch.lanes.count * len(windows))

    each_batch(run, work, progress, replaying=True)
    unusable = drive_problems(model)[chosen]
    unusable = np.where(unusable != "", unusable, runaways.overflows())
    found = _as_dataset(tallies, asked, unusable)
    return found.assign(band=(("model", "neuron"), bands[:: run.replicates]))


def _shares(run: Run, question: Question, neurons: int, round_count: int, sample: float | None) -> Shares:
    """With more neurons than steps in a window, their rewards would cost more than the replays."""
    if sample is not None:
        return Shares(RARITY * number("sample", sample, 1e-9, 1), sample)
    share = min(run.model.steps / neurons, 1.0)
    affordable = max(AVERAGE_COST / run.model.size, 1) / (round_count * question.longest)
    needed = max(FEWEST_AVERAGED / run.replicates, FEWEST_DRAWN) * np.prod(question.selections) / run.windows
    return Shares(RARITY * share, min(share, max(affordable, needed)))


def _as_dataset(tallies: dict[str, Tally], question: Question, unusable: np.ndarray) -> xr.Dataset:
    """`unusable` says, over (model, neuron), why a drive has no band."""
    dimensions = ("model", "stimulus", "time", "horizon", "neuron", "target")
    kept = {"model", *question.coordinates, "neuron", *["target"] * (question.outcome != "reward")}

    def labelled(values: np.ndarray, *lacking: str) -> xr.Variable:
        dropped = [name for name in dimensions if name not in kept or name in lacking]
        return xr.Variable(dimensions, values).squeeze(dropped)

    near, average = (tallies[effect].results() for effect in EFFECTS)
    unusable = unusable[:, None, None, None, :, None]
    problem = np.where(near["count"] == 0, EMPTY_BAND, "")
    if question.per_spike:
        problem = np.where(near["net_spikes"] == 0, NO_NET_SPIKES, problem)
    near |= {name: np.where(unusable != "", np.nan, near[name]) for name in ("mean", "se", "net_spikes")}
    variables: dict[str, xr.Variable] = {}
    for effect, found in zip(EFFECTS, (near, average), strict=True):
        variables |= {effect: labelled(found["mean"]), f"{effect}_se": labelled(found["se"])}
        variables[f"n_{effect}"] = labelled(found["count"], "horizon", "target")
    if question.per_spike:
        variables["net_spikes"] = labelled(near["net_spikes"], "target")
    problem = np.where(unusable != "", unusable, problem).astype(str)
    variables["problem"] = labelled(problem, "target", *["horizon"] * (not question.per_spike))
    return xr.Dataset(variables)
