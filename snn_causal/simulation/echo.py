"""Measuring how far echoes move the drive, by replaying a sample of spikes without them.

The marginal spikes are the half with the least margins, and their largest margin is the band. The echo is the
mean distance between their running and their exact drives, in bands and at most 1.
"""

from collections.abc import Callable

import numpy as np

from ..build.model import Model
from ..engine import Lanes, Replays
from ..model.expressions import names_in
from .batch import Batch
from .division import each_batch
from .replay import rerun
from .run import Run

LIMIT = 0.02
PILOT_WINDOWS, PILOT_SHOWINGS = 200, 10
TIME_CONSTANTS = 5  # of the slowest variable, which those windows must last
SPIKES, FEWEST_SPIKES = 240, 100  # of each kind
CLOSER_LOOK = 5  # times as many windows and spikes, where the first look leaves doubt
FEWEST_WINDOWS = 1000  # a shorter run would cost less than the measurement
ALWAYS_CHEAP = 50_000  # neuron-steps in a window, up to which it is made all the same


def why_not_measured(run: Run) -> str:
    """What stands in the way of measuring the echo, or nothing."""
    model = run.model
    if any((each.ends.synapse, "weight") in model.schedule.changing for each in model.schedule.influences):
        return "its weights change, so no sample can speak for it"
    if run.replicates * run.windows < FEWEST_WINDOWS and model.size * model.steps > ALWAYS_CHEAP:
        return f"the echo is measured only in runs of {FEWEST_WINDOWS:,} windows or more"
    return ""


def measured_echoes(run: Run, model: Model, kinds: list[np.ndarray]) -> np.ndarray:
    """The echo of each kind of neuron in one of the run's models, or NaN where too few spiked."""
    order = () if model.stimulus.sequence is None else model.stimulus.sequence
    windows = max(PILOT_SHOWINGS, len(order)) * model.stimulus.hold * model.episode_windows
    if not _settles_early(model):
        windows = run.windows
    windows = max(min(windows, run.windows), PILOT_WINDOWS)
    echoes = _sampled(run.pilot([model], windows), kinds, SPIKES)
    doubtful = np.flatnonzero(~((echoes < LIMIT / 2) | (echoes > 3 * LIMIT)))
    if len(doubtful):
        longer = run.pilot([model], max(windows, CLOSER_LOOK * PILOT_WINDOWS))
        echoes[doubtful] = _sampled(longer, [kinds[at] for at in doubtful], CLOSER_LOOK * SPIKES)
    return echoes


def _settles_early(model: Model) -> bool:
    """Whether a run's start stands for the rest: nothing reads the time, and all that changes leaks fast."""
    schedule, lanes = model.schedule, Lanes([model], np.zeros(1, int), 0, np.float64)
    if any("t" in names_in(text) for _, text in schedule.expressions()):
        return False
    for owner, name in schedule.changing:
        if schedule.variables[owner, name].role != "own" or name == "spike_trace":
            continue
        if owner not in model.slices:
            return False
        leak = np.abs(lanes.slope(schedule.by_name[owner], name) - 1)
        if not np.all(leak * model.steps * PILOT_WINDOWS > TIME_CONSTANTS):
            return False
    return True


def _sampled(pilot: Run, kinds: list[np.ndarray], spikes: int) -> np.ndarray:
    """The echoes, from about so many spikes of each kind."""
    pilot.engine, random = "fused", np.random.default_rng(pilot.seed)
    margins: list[list[np.ndarray]] = [[] for _ in kinds]  # over (running and exact, spike)

    def work(batch: Batch, chunks: list[range], report: Callable[[float], None]) -> None:
        threshold = batch.thresholds()[0]
        for windows in chunks:
            base = batch.advance(windows, ["drive", "spikes"], keep=True)
            quota = -(-spikes * len(windows) // pilot.windows)
            for kind, found in zip(kinds, margins, strict=True):
                spiked = np.argwhere(base["spikes"][0][:, kind] > 0)
                window, member = spiked[np.sort(random.permutation(len(spiked))[:quota])].T
                neuron, each = kind[member], np.arange(len(window))
                held = np.zeros((1, len(window), pilot.model.size), pilot.dtype)
                held[0, each, neuron] = pilot.model.steps
                exact = rerun(batch, Replays(window, np.ones_like(window)), ["drive"], held, 0 * held[:, :1])
                drives = np.array([base["drive"][0, window, neuron], exact["drive"][0, each, neuron]])
                found.append(drives - threshold[neuron])
                report(0)

    each_batch(pilot, work, replaying=True)
    return np.array([_echo(*np.concatenate(found, axis=1)) for found in margins])


def _echo(running: np.ndarray, exact: np.ndarray) -> float:
    """From the margins of sampled spikes. An echo may move a spike into the band, or out of it."""
    if len(exact) < FEWEST_SPIKES:
        return np.nan
    band = np.median(exact)
    with np.errstate(all="ignore"):
        moved = np.where(running == exact, 0, np.fmin(abs(running - exact) / band, 1))
    return float(moved[~(np.minimum(running, exact) > band)].mean())
