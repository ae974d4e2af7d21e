"""Dividing a run into batches of lanes and chunks of windows."""

from collections.abc import Callable

import numpy as np

from ..engine.fused.layout import TILE
from ..model.reward import Expression, block_windows
from ..support.cancelling import stop_if_cancelled
from ..support.threads import in_parallel
from .batch import Batch
from .run import Run

CHUNK_CELLS = 2**18  # a lane's neuron-windows between two returns to Python
BATCH_CELLS = 2**22  # and those of all lanes that run together
BATCHES_A_THREAD = 4  # so that a slow one holds up little
Report = Callable[[float], None]


def each_batch(
    run: Run,
    work: Callable[[Batch, list[range], Report], None],
    progress: Report | None = None,
    replaying: bool = False,
    each_step: bool = False,
) -> None:
    """Call `work(batch, chunks of windows, report)` on each batch. It reports the lane-windows done.

    With lanes enough, each thread takes whole batches, and never waits for another.
    """
    share, neurons = -(-run.lanes // (BATCHES_A_THREAD * run.threads)), run.model.size
    apart = _has_text_rewards(run) and run.engine == "fused" and run.lanes * neurons >= TILE * run.threads
    together = max(share, TILE // 2 // neurons) if apart else run.lanes
    chunks, size = _division(run, min(together * run.threads, run.lanes), replaying, each_step)
    if apart:
        size = min(max(size // run.threads, 1), together)
    firsts = range(0, run.lanes, size)
    outer, inner = (run.threads, 1) if apart and len(firsts) >= run.threads else (1, run.threads)

    def one(first: int) -> None:
        batch = Batch(run, range(first, min(first + size, run.lanes)), inner)
        work(batch, chunks, progress or (lambda _: stop_if_cancelled()))

    in_parallel(one, firsts, outer)


def _has_text_rewards(run: Run) -> bool:
    return all(isinstance(model.reward, Expression) for model in run.models)


def _division(run: Run, at_once: int, replaying: bool, each_step: bool) -> tuple[list[range], int]:
    """The chunks of windows, and how many lanes may go through them together.

    A Python reward sees the same blocks of windows whatever a lane's company.
    """
    model = run.model
    width = (model.size + sum(model.inputs.values())) * (model.steps if each_step else 1)
    length = int(np.clip(CHUNK_CELLS // width, 1, 2048))
    in_blocks = not (each_step or _has_text_rewards(run))
    if not (replaying or (in_blocks and model.phases)):  # few lanes go further at a time
        length = max(length, BATCH_CELLS // (width * at_once))
    if in_blocks and not model.phases:
        length += -length % block_windows(model.size)
    synaptic = sum(model.sizes[owner] for owner, _ in model.schedule.changing if owner in model.synapses)
    if replaying and synaptic:  # every window's starting state is kept
        length = min(length, max(16 * BATCH_CELLS // synaptic, 1))
    if not each_step:  # a reward needs its whole episode
        length += -length % model.episode_windows
    chunks = [range(first, min(first + length, run.windows)) for first in range(0, run.windows, length)]
    size = BATCH_CELLS // (
        width * max(len(chunks[0]), 32) + synaptic * (len(chunks[0]) // 16 + 4 if replaying else 4)
    )
    if replaying:  # a window is replayed for a whole batch if any lane needs it
        size = min(size // 4, run.threads * (TILE // 2 // width))
    return chunks, max(size // run.threads, 1) * run.threads
