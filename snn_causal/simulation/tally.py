"""Adding up the changes that replays find, by clusters of windows, into means with standard errors."""

import math

import numpy as np

from ..support.checks import require_memory
from .comparison import Changes
from .question import Question
from .run import Run

CLUSTERS = 100  # runs of windows whose means give the standard error
FEWEST_CLUSTERS, MOST_CELLS = 20, 2**24  # a large answer has fewer


def clusters_of(run: Run, question: Question, neurons: int) -> np.ndarray:
    """Each window's cluster in its replicate: whole episodes, or more than the trace and horizon last."""
    model = run.model
    cells = math.prod(question.selections) * neurons * len(question.horizons) * question.targets
    wanted = np.clip(MOST_CELLS // cells, FEWEST_CLUSTERS, CLUSTERS)
    memory = 1 if model.phases else 10 * model.trace_tau / model.window + 4 * (question.longest - 1)
    episodes = run.windows // model.episode_windows
    count = int(max(min(-(-wanted // run.replicates), episodes / max(memory, 1)), 1))
    return np.arange(run.windows) // model.episode_windows * count // episodes


class Tally:
    """One effect's sums, over (lane, cluster, stimulus, time, neuron, horizon, target)."""

    def __init__(self, run: Run, question: Question, clusters: int, neurons: int) -> None:
        self._models, self._question = len(run.models), question
        places = (run.lanes, clusters, *question.selections, neurons)
        shape = (*places, len(question.horizons), question.targets)
        remedy = "lower the replicates or the horizons, or choose some neurons"
        require_memory(64 * math.prod(map(float, shape)), "the replay", remedy)
        self._counts, self._sums = np.zeros((*places, 1, 1)), np.zeros(shape)
        self._net_spikes = np.zeros((*shape[:-1], 1)) if question.per_spike else None

    def add(self, place: tuple[np.ndarray, ...], changes: Changes) -> None:
        """`place` holds each pair's first five indices."""
        rows = np.ravel_multi_index(place, self._sums.shape[:5])
        parts = (self._counts, 1.0), (self._sums, changes.outcome), (self._net_spikes, changes.net_spikes)
        for total, values in parts:
            if total is not None and values is not None:
                width = math.prod(total.shape[5:])
                cells = rows if width == 1 else (rows[:, None] * width + np.arange(width)).ravel()
                np.add.at(total.reshape(-1), cells, np.ravel(values))  # in window order

    def results(self) -> dict[str, np.ndarray]:
        """`mean`, `se`, `count` and `net_spikes`, over (model, stimulus, time, horizon, neuron, target)."""
        counts, sums = self._by_model(self._counts), self._by_model(self._sums)
        divisors = counts if self._net_spikes is None else self._by_model(self._net_spikes)
        count, used, divisor = counts.sum(axis=1), (counts > 0).sum(axis=1), divisors.sum(axis=1)
        with np.errstate(all="ignore"):
            mean = np.where(divisor != 0, _in_order(sums) / divisor, np.nan)
            scatter = _in_order(np.square(sums - mean[:, None] * divisors))
            se = np.where(used > 1, np.sqrt(scatter * used / (used - 1)) / abs(divisor), np.nan)
            found = {"mean": mean, "se": se, "count": count.astype(int), "net_spikes": divisor / count}
        return {name: values.swapaxes(3, 4) for name, values in found.items()}

    def _by_model(self, values: np.ndarray) -> np.ndarray:
        """With the clusters of all a model's replicates along one axis."""
        return values.reshape(self._models, -1, *values.shape[2:])


def _in_order(values: np.ndarray) -> np.ndarray:
    """The sum over clusters, one after another, so that the other axes can't change its rounding."""
    return values.cumsum(axis=1)[:, -1]
