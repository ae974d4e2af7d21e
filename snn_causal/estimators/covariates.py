"""The covariates of each neuron: only what its spike in this window cannot have changed."""

from typing import NamedTuple

import numpy as np

from .graph import downstream
from .prediction import Prediction, folds, predict
from .runs import Runs

FEW_NAMED, MOST_NAMED, WINDOWS_A_COLUMN = 10, 50, 100  # more named columns than this are condensed to one
EXOGENOUS = ("common_noise", "shared_spikes")


class _Run(NamedTuple):
    shared: list[np.ndarray]  # columns that serve every neuron
    derived: int  # how many of them cost a degree of freedom
    activity: Prediction | None


class Covariates:
    """Named columns; the stimulus and shared input; and, with traces, the rest of the network.

    The reward is predicted from all neurons' activity. A neuron gets the part that comes from neurons
    it cannot reach as it is, and the part from itself and its targets as it was a window before.
    """

    def __init__(self, runs: Runs) -> None:
        self.runs = runs
        self.which, self.reached = downstream(runs.arrays.get("connections"), runs.neurons)
        self.prepared = [self._prepare(run) for run in range(runs.shape[0])]
        self.only_named = not self.prepared[0].derived
        self._parts: dict[tuple[int, int], tuple[np.ndarray, np.ndarray]] = {}

    def _prepare(self, run: int) -> _Run:
        arrays, reward = self.runs.arrays, self.runs.reward[run]
        shared = [arrays[name][run] for name in EXOGENOUS if name in arrays]
        if "stimulus" in arrays:
            shared.append(_stimulus_means(arrays["stimulus"][run], reward))
        if "trace" in arrays or "covariates" not in arrays:
            shared.append(self.runs.previous_reward[run])
        derived = len(shared)
        if "covariates" in arrays:
            named = arrays["covariates"][run].astype(np.float64, copy=False)
            windows, count = named.shape
            if count > np.clip(windows // WINDOWS_A_COLUMN, FEW_NAMED, MOST_NAMED):
                named = predict(named, reward).part()[:, None]
            shared += list(named.T)
            derived += named.shape[1] if count > FEW_NAMED else 0
        activity = None
        if "trace" in arrays:
            candidates = [
                arrays[name][run].astype(np.float32, copy=False)
                for name in ("trace", "spikes")
                if name in arrays
            ]
            activity = min((predict(each, reward) for each in candidates), key=lambda found: found.error)
        return _Run(shared, derived, activity)

    def of(self, run: int, neuron: int, windows: np.ndarray) -> tuple[np.ndarray, int]:
        """The covariates over (column, window), and how many of them cost a degree of freedom."""
        shared, derived, activity = self.prepared[run]
        columns = [column[windows] for column in shared]
        if activity:
            beyond, reached = self._divided(run, self.which[neuron], activity)
            if neuron not in self.reached[self.which[neuron]]:
                own = activity.part(np.array([neuron]))
                beyond, reached = beyond - own, reached + own
            now, before = beyond[windows], np.nan_to_num(self.runs.earlier(reached)[windows])
            columns += [now, before, now**2, now * before, before**2, self.runs.earlier(beyond)[windows]]
            columns += self._own_state(run, neuron, windows)
        return np.nan_to_num(np.array(columns, np.float64)), derived + len(columns) - len(shared)

    def _own_state(self, run: int, neuron: int, windows: np.ndarray) -> list[np.ndarray]:
        """The neuron's last trace, and its last miss, which foretells when in the window a spike comes."""
        trace, drive = (
            self.runs.earlier(self.runs.arrays[name][run, :, neuron])[windows] for name in ("trace", "drive")
        )
        margin = drive - self.runs.threshold[run, neuron]
        return [trace, np.minimum(margin, 0), margin <= 0]

    def includes(self, neurons: np.ndarray, others: np.ndarray) -> np.ndarray:
        """For each pair, whether the other's activity in the same window is a covariate of the neuron."""
        beyond = [
            other not in self.reached[self.which[each]] for each, other in zip(neurons, others, strict=True)
        ]
        return np.array(beyond) & ("trace" in self.runs.arrays)

    def _divided(self, run: int, which: int, activity: Prediction) -> tuple[np.ndarray, np.ndarray]:
        """The prediction's parts from outside and inside a set of reached neurons. Neighbours share them."""
        parts = self._parts.get((run, which))
        if parts is None:
            inside = self.reached[which]
            parts = activity.part(np.setdiff1d(np.arange(self.runs.shape[2]), inside)), activity.part(inside)
            self._parts = {(run, which): parts}
        return parts


def _stimulus_means(labels: np.ndarray, reward: np.ndarray) -> np.ndarray:
    """The mean reward of each window's stimulus, in the other folds."""
    group, known = np.unique(labels, return_inverse=True)[1], ~np.isnan(reward)
    means = np.empty(len(reward))
    for fold in folds(len(reward)):
        others = known.copy()
        others[fold] = False
        total, count = np.bincount(group, np.where(others, reward, 0)), np.bincount(group, others)
        means[fold] = np.where(count > 0, total / count, total.sum() / count.sum())[group[fold]]
    return means
