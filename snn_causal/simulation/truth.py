"""`true_effect`: what a spike does to the reward, by paired replay."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import xarray as xr

from ..build.model import Model
from ..model.network import Network
from ..model.reward import Expression, block_windows, evaluate_reward
from ..support.checks import number, require_memory
from ..support.progress import progress_bar
from ..support.provenance import versions
from ..support.threads import in_parallel
from .batch import Batch, Summaries, finite
from .division import each_batch
from .problems import Runaways, drive_problems
from .replay import Arm, Round, replay, rounds
from .run import Run, as_network

BAND = 0.02  # of the distance from reset to threshold
CLUSTERS = 100  # runs of windows whose means give the standard error
RARITY = 50  # about one window in so many is within the band
EFFECTS = ("at_threshold", "average")


def true_effect(
    network: Network,
    duration: Any = 100.0,
    replicates: int = 1,
    seed: int = 0,
    engine: str = "fused",
    *,
    neurons: Any = None,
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
    any window.

    Parameters
    ----------
    network, duration, replicates, seed, engine, neurons, precision, threads, progress
        As for `simulate`.
    band : float, optional
        How near the threshold a drive must be. By default, 2% of the distance from reset.
    sample : float, optional
        The share of windows used for `average`; 50 times it is the share used of those in the band. By
        default it is 1, unless there are more neurons than steps in a window.

    Returns
    -------
    xarray.Dataset
        Over `neuron`: `at_threshold` and `average`, each with its `_se` and its count `n_`, and `band`. Where
        `at_threshold` is NaN, `problem` says why.

    Examples
    --------
    >>> truth = sc.true_effect(sc.presets.two_neuron(), duration=100, progress=False)
    >>> truth.at_threshold.values.round()
    array([ 6., -4.])
    """
    run = Run([Model(as_network(network))], duration, replicates, seed, engine, precision, threads)
    with progress_bar("replaying", run.lanes * run.windows, progress) as advance:
        results = true_effects(run, neurons, band, sample, advance)
    variables = {name: ("neuron", values[0]) for name, values in results.items()}
    return xr.Dataset(variables, run.labels(run.neurons(neurons)), {**run.settings, "versions": versions()})


def true_effects(
    run: Run,
    neurons: Any = None,
    band: float | None = None,
    sample: float | None = None,
    progress: Callable[[float], None] | None = None,
) -> dict[str, np.ndarray]:
    """The variables of `true_effect`, over (model, neuron)."""
    model, chosen = run.model, run.neurons(neurons)
    share = min(model.steps / len(chosen), 1.0) if sample is None else number("sample", sample, 1e-9, 1)
    band = band if band is None else number("band", band, 0)
    clusters = _clusters(run)
    shape = (run.lanes, clusters.max() + 1, len(chosen))
    require_memory(
        32 * np.prod(shape, dtype=float), "the replay", "lower the replicates, or choose some neurons"
    )
    totals = {effect: np.zeros((2, *shape)) for effect in EFFECTS}  # sums and counts
    bands, runaways = np.empty((run.lanes, len(chosen))), Runaways(run, chosen)
    all_rounds, cyclic = rounds(model.graph, chosen, model.size), model.graph.on_cycle

    def work(batch: Batch, chunks: list[range], report: Callable[[float], None]) -> None:
        threshold, distance = batch.thresholds(), batch.spans()
        width = BAND * distance if band is None else np.full_like(distance, band)
        bands[batch.span] = width[:, chosen]
        for windows in chunks:
            chunk = _Chunk(batch, windows, threshold, width, share)
            if not np.isfinite(chunk.base["drive"]).all():
                runaways.note_chunk(
                    batch, {name: chunk.base[name][..., chosen] for name in ("drive", "spikes")}
                )
            for together in all_rounds:
                for effect, (lane, window, member), change in chunk.changes(
                    together, cyclic[together.neurons]
                ):
                    place = (
                        batch.span.start + lane,
                        clusters[windows.start + window],
                        together.places[member],
                    )
                    flat = np.ravel_multi_index(place, shape)
                    np.add.at(totals[effect][0].reshape(-1), flat, change)  # in window order
                    np.add.at(totals[effect][1].reshape(-1), flat, 1.0)
                report(0)
            report(batch.lanes.count * len(windows))

    each_batch(run, work, progress, replaying=True)
    results: dict[str, np.ndarray] = {}
    for effect, total in totals.items():
        mean, error, count = _mean_and_error(*total.reshape(2, len(run.models), -1, len(chosen)))
        results |= {effect: mean, f"{effect}_se": error, f"n_{effect}": count}
    empty = "no window came within the band of the threshold; run longer, or widen the band"
    unusable = drive_problems(model)[chosen]
    unusable = np.where(unusable != "", unusable, runaways.overflows())
    problem = np.where(unusable != "", unusable, np.where(results["n_at_threshold"] == 0, empty, ""))
    for name in ("at_threshold", "at_threshold_se"):
        results[name] = np.where(unusable != "", np.nan, results[name])
    return results | {"band": bands[:: run.replicates], "problem": problem.astype(str)}


def _clusters(run: Run) -> np.ndarray:
    """Each window's cluster in its replicate. Neighbours are alike, so clusters outlast the trace."""
    memory = 10 * run.model.trace_tau / run.model.window
    count = int(max(min(-(-CLUSTERS // run.replicates), run.windows / max(memory, 1)), 1))
    return np.arange(run.windows) * count // run.windows


def _mean_and_error(sums: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From sums and counts over (model, cluster, neuron)."""
    count, used = counts.sum(axis=1), (counts > 0).sum(axis=1)
    with np.errstate(all="ignore"):
        mean = sums.cumsum(axis=1)[:, -1] / count
        scatter = np.square(sums - mean[:, None] * counts).cumsum(axis=1)[:, -1]
        return (
            mean,
            np.where(used > 1, np.sqrt(scatter * used / (used - 1)) / count, np.nan),
            count.astype(int),
        )


class _Chunk:
    """Windows that have just run, and can be replayed."""

    def __init__(
        self, batch: Batch, windows: range, threshold: np.ndarray, band: np.ndarray, share: float
    ) -> None:
        self.batch = batch
        self.low, self.high = ((threshold + sign * band).astype(batch.run.dtype)[:, None] for sign in (-1, 1))
        self.base = batch.advance(windows, {"drive", "spikes", *batch.rewarded}, keep=True)
        lottery = batch.draws("uniform", "sample", windows)[..., None]
        self.sampled, self.sampled_near = lottery < share, lottery < share * RARITY
        self.step = (
            np.floor(batch.draws("uniform", "step", windows)[..., None] * float(batch.model.steps)) + 1
        )
        self.near = self._in_band(self.base["drive"], slice(None))

    def _in_band(self, drive: np.ndarray, neurons: Any) -> np.ndarray:
        return (drive > self.low[..., neurons]) & (drive < self.high[..., neurons]) & self.sampled_near

    def changes(
        self, together: Round, cyclic: np.ndarray
    ) -> list[tuple[str, tuple[np.ndarray, ...], np.ndarray]]:
        """For each effect: the (lane, window, member) that were replayed, and the reward's change in each."""
        batch, base, neurons = self.batch, self.base, together.neurons
        names, steps = batch.rewarded, batch.model.steps
        near = self.near.take(neurons, axis=2)
        if cyclic.any():  # after a spike with an echo, only the control arm knows the drive
            near |= (base["spikes"].take(neurons, axis=2) > 0) & cyclic & self.sampled_near
        control = replay(
            batch, base, near | self.sampled, ["drive", "peak_step", *names], neurons, held=steps
        )
        if not control.summaries["drive"].size:
            return []
        if cyclic.any():
            near &= self._in_band(control.summaries["drive"].take(neurons, axis=2)[:, control.place], neurons)
        peak = control.summaries["peak_step"].take(neurons, axis=2)[:, control.place]
        arms = (
            (near, replay(batch, base, near, names, neurons, held=peak, forced=peak)),
            (self.sampled, replay(batch, base, self.sampled, names, neurons, held=steps, forced=self.step)),
        )
        changes = []
        for effect, (used, arm) in zip(EFFECTS, arms, strict=True):
            where = np.unravel_index(np.flatnonzero(np.broadcast_to(used, near.shape)), near.shape)
            changes.append((effect, where, self._differences(together, where, arm, control)))
        return changes

    def _differences(
        self, together: Round, where: tuple[np.ndarray, ...], arm: Arm, control: Arm
    ) -> np.ndarray:
        """Both arms' rewards see blocks of one shape, so no change gives a difference of exactly 0."""
        batch, result = self.batch, np.empty(len(where[0]))
        size, jobs = 4 * block_windows(batch.model.size), []
        for reward, lanes in batch.reward_groups:
            # A function's rounding may depend on its block, so a block holds one lane's windows.
            edges = (
                [lanes.start, lanes.stop]
                if isinstance(reward, Expression)
                else range(lanes.start, lanes.stop + 1)
            )
            for begin, end in pairwise(np.searchsorted(where[0], edges)):
                jobs += [(reward, slice(start, min(start + size, end))) for start in range(begin, end, size)]

        def subtract(job: tuple[Any, slice]) -> None:
            reward, part = job
            pairs = [index[part] for index in where]
            spike, none = (
                evaluate_reward(reward, self._composed(together, pairs, one)) for one in (arm, control)
            )
            result[part] = finite(spike[0] - none[0])

        in_parallel(subtract, jobs, batch.reward_threads)
        return result

    def _composed(self, together: Round, pairs: list[np.ndarray], arm: Arm) -> Summaries:
        """Each window as it was, but for what one member of the round reaches."""
        lane, window, member = pairs
        composed = {}
        for name in self.batch.rewarded or ["spikes"]:
            if name in arm.summaries and len(together.neurons) == 1:
                rows = arm.summaries[name][lane, arm.place[window]]
            else:
                rows = self.base[name][lane, window]
            if name in arm.summaries and len(together.neurons) > 1:
                reach = together.reach[member]
                changed = arm.summaries[name][lane[:, None], arm.place[window][:, None], reach]
                rows[np.arange(len(rows))[:, None], reach] = changed
            composed[name] = rows[None]
        return composed
