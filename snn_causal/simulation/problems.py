"""Why a simulated neuron's drive can't be trusted."""

import numpy as np

from ..build.model import Model
from ..build.schedule import Group
from ..build.threshold import RUNAWAY, runaway_problem
from ..model.expressions import names_in
from .batch import Batch, Summaries
from .run import Run

OVERFLOWN = 1e30  # the drive of a spike whose equations blew up
BLEW_UP = "no usable margin: its equations run away above threshold, or dt is too long for them"


def drive_problems(model: Model) -> np.ndarray:
    """For each neuron, what its equations alone hold against its drive, or nothing."""
    problems = np.full(model.size, "", object)
    for name, part in model.slices.items():
        problems[part] = model.schedule.by_name[name].drive.problem
    return problems


class Runaways:
    """Finds the neurons whose reset-free copy runs away, over (model, chosen neuron)."""

    def __init__(self, run: Run, chosen: np.ndarray) -> None:
        self._replicates, self._chosen = run.replicates, chosen
        shape = (len(run.models), len(chosen))
        self._overflowed = np.zeros(shape, bool)
        self._span = np.full(shape, np.nan)  # of those that are unstable at their threshold

    def _models(self, batch: Batch) -> np.ndarray:
        return np.arange(batch.span.start, batch.span.stop) // self._replicates

    def note_start(self, batch: Batch) -> None:
        unstable = batch.per_neuron(lambda layer: _is_unstable(batch, layer))
        if unstable.any():
            self._span[self._models(batch)] = np.where(unstable, batch.spans(), np.nan)[:, self._chosen]

    def note_chunk(self, batch: Batch, parts: Summaries) -> None:
        """Look at a chunk's drives, and replace those that overflowed."""
        drive = parts["drive"]
        if np.isfinite(drive).all():
            return
        spiked = parts["spikes"] > 0
        may_lack = batch.per_neuron(lambda layer: _may_lack_a_drive(batch, layer))[:, None, self._chosen] > 0
        has_margin = (
            batch.per_neuron(lambda layer: layer.drive.level != "no_drive")[:, None, self._chosen] > 0
        )
        wild = has_margin & (np.isinf(drive) | (np.isnan(drive) & (spiked | ~may_lack)))
        drive[wild] = np.where(spiked[wild], OVERFLOWN, np.nan)
        lane, neuron = np.nonzero(wild.any(axis=1))
        self._overflowed[self._models(batch)[lane], neuron] = True

    def overflows(self) -> np.ndarray:
        return np.array(["", BLEW_UP], object)[self._overflowed.astype(int)]

    def problems(self, arrays: Summaries, threshold: np.ndarray) -> np.ndarray:
        """Once all windows are in `arrays`. The rule for an unstable neuron is that of `attach`."""
        problems = self.overflows()
        for model, neuron in np.argwhere((self._span >= 0) & ~self._overflowed):
            lanes = slice(model * self._replicates, (model + 1) * self._replicates)
            margin = arrays["drive"][lanes, :, neuron] - threshold[model, neuron]
            spikes = arrays["spikes"][lanes, :, neuron]
            span = max(self._span[model, neuron], -np.nanmin(margin, initial=0))
            ran_away = np.count_nonzero((spikes > 0) & (margin > RUNAWAY * span * spikes))
            problems[model, neuron] = runaway_problem(int(ran_away), int(np.count_nonzero(spikes)))
        return problems


def _is_unstable(batch: Batch, layer: Group) -> np.ndarray:
    """Whether a variable of the level, once at the threshold, would move away of itself."""
    lanes = batch.lanes
    unstable = np.zeros((lanes.count, lanes.sizes[layer.name]), bool)
    for name in names_in(layer.drive.level).intersection(equation.name for equation in layer.equations):
        unstable |= lanes.slope(layer, name, **{name: lanes.at_start(layer, layer.drive.bar)}) > 1 + 1e-6
    return unstable


def _may_lack_a_drive(batch: Batch, layer: Group) -> np.ndarray | bool:
    """A window spent refractory, or behind a closed gate, rightly has none."""
    if layer.drive.gate or layer.refractory_kind != "fixed period":
        return True
    return batch.lanes.at_start(layer, layer.refractory) > batch.model.window
