"""Neurons that are simulated but not recorded, and could cross together with a recorded one."""

from collections.abc import Callable

import numpy as np

from .batch import Batch
from .division import each_batch
from .run import Run

PILOT_WINDOWS = 512
ALIKE = 0.7  # the size of correlation between two drives from which a bystander is kept


def closest_left_out(run: Run, chosen: np.ndarray) -> np.ndarray:
    """Over (model, chosen neuron): the neuron left out whose drive is most like its own, or −1 for none.

    The first windows of replicate 0 decide, so the choice depends neither on threads nor on other replicates.
    """
    closest = np.full((len(run.models), len(chosen)), -1)
    if len(chosen) == run.model.size:
        return closest
    others = np.setdiff1d(np.arange(run.model.size), chosen)
    pilot = run.pilot(run.models, min(run.windows, PILOT_WINDOWS))

    def work(batch: Batch, chunks: list[range], report: Callable[[float], None]) -> None:
        drives = np.concatenate([batch.advance(windows, ["drive"])["drive"] for windows in chunks], axis=1)
        for lane, drive in zip(range(run.lanes)[batch.span], drives, strict=True):
            standard = _standardised(drive)
            likeness = np.abs(standard[:, chosen].T @ standard[:, others])
            closest[lane] = np.where(likeness.max(axis=1) > ALIKE, others[likeness.argmax(axis=1)], -1)

    each_batch(pilot, work)
    return closest


def _standardised(drive: np.ndarray) -> np.ndarray:
    """Columns of length 1 and mean 0. A window with no drive counts as an average one."""
    known = np.isfinite(drive)
    values = np.where(known, drive, 0).astype(float)
    values = (values - values.sum(axis=0) / np.maximum(known.sum(axis=0), 1)) * known
    return values / np.maximum(np.linalg.norm(values, axis=0), np.finfo(float).tiny)
