"""The covariates of each neuron: only what its spike in this window cannot have changed."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..support.graph import downstream
from .prediction import Prediction, folds, predict
from .prospects import prospects
from .runs import Runs

FEW_NAMED, MOST_NAMED, WINDOWS_A_COLUMN = 10, 50, 100  # more named columns than this are condensed to one
FEW_REACHED = 16  # neurons whose part of the prediction is worked out window by window
TELLING = 0.1  # of the outcome's variance, which a window's activity must explain to count in episodes
EXOGENOUS = ("common_noise", "shared_spikes")


class _Activity(NamedTuple):
    """One run's reward, as predicted from all neurons' activity."""

    prediction: Prediction
    whole: np.ndarray  # its value in each window


class Covariates:
    """Named columns; the stimulus and shared input; and, with traces, the rest of the network.

    The reward is predicted from all neurons' activity. A neuron gets the part that comes from neurons
    it cannot reach as it is, and the part from itself and its targets as it was a window before. Of
    several targets, some may be the very neurons it cannot reach, so then all count as a window before.
    In episodes, what their earlier windows foretell is a covariate too.
    """

    def __init__(self, runs: Runs) -> None:
        self.runs, everyone = runs, range(runs.shape[0])
        self.which, self.reached = downstream(runs.arrays.get("connections"), runs.neurons)
        self.named = self._named()
        self._common = [self._common_of(run) for run in everyone]
        self._activity = {run: found for run in everyone if (found := self._activity_of(run))}
        self._part_of_many = lru_cache(maxsize=8)(self._part_of_set)

    def _named(self) -> np.ndarray:
        """The user's columns over (run, window, column), condensed to one if there are many."""
        runs, windows, _ = self.runs.shape
        named = self.runs.arrays.get("covariates", np.empty((runs, windows, 0)))
        if named.shape[2] <= np.clip(windows // WINDOWS_A_COLUMN, FEW_NAMED, MOST_NAMED):
            return named.astype(np.float64, copy=False)
        pairs = zip(named, self.runs.outcomes.nearest, strict=True)
        return np.array([predict(each.astype(np.float64), reward).part() for each, reward in pairs])[
            ..., None
        ]

    def _common_of(self, run: int) -> list[np.ndarray]:
        """The columns that serve every neuron."""
        arrays = self.runs.arrays
        columns = [arrays[name][run] for name in EXOGENOUS if name in arrays]
        if "stimulus" in arrays:
            columns.append(_stimulus_means(arrays["stimulus"][run], self.runs.outcomes.nearest[run]))
        return columns + (prospects(self.runs, run) if self.runs.outcomes.episodes else [])

    def _activity_of(self, run: int) -> _Activity | None:
        """From traces or from spikes, whichever predicts better."""
        arrays, reward = self.runs.arrays, self.runs.outcomes.nearest[run]
        if "trace" not in arrays:
            return None
        tables = [arrays[name][run] for name in ("trace", "spikes") if name in arrays]
        predictions = [predict(table.astype(np.float32, copy=False), reward) for table in tables]
        best = min(predictions, key=lambda prediction: prediction.error)
        whole = best.part()
        if self.runs.outcomes.episodes and not whole.var() > TELLING * np.ma.masked_invalid(reward).var():
            return None  # its nine columns would cost more than they give
        return _Activity(best, whole)

    def of(self, run: int, neuron: int, windows: np.ndarray, with_previous: bool) -> tuple[np.ndarray, int]:
        """The covariates over (column, window), and how many of them cost a degree of freedom.

        `with_previous` says whether the previous reward is known to be beyond the spike's reach.
        """
        arrays = self.runs.arrays
        derived = [column[windows] for column in self._common[run]]
        if with_previous and ("trace" in arrays or "covariates" not in arrays):
            derived.append(self.runs.previous_reward[run, windows])
        if run in self._activity:
            derived += self._network_state(run, neuron, windows)
        named = list(self.named[run, windows].T)
        few_named = "covariates" not in arrays or arrays["covariates"].shape[2] <= FEW_NAMED
        columns = np.array(derived + named, np.float64).reshape(len(derived) + len(named), len(windows))
        return np.nan_to_num(columns), len(derived) if few_named else len(columns)

    def _network_state(self, run: int, neuron: int, windows: np.ndarray) -> list[np.ndarray]:
        """The prediction's two parts with their products, the neuron's last trace, and its last miss.

        That miss foretells when in the window a spike comes.
        """
        has_past = windows % self.runs.replicate_length > 0
        earlier = windows - has_past
        whole = self._activity[run].whole
        now = whole[windows] - self._within_reach(run, neuron, windows)
        before = self._within_reach(run, neuron, earlier) * has_past
        others_before = whole[earlier] * has_past - before
        trace = self.runs.arrays["trace"][run, earlier, neuron] * has_past
        margin = self.runs.arrays["drive"][run, earlier, neuron] - self.runs.threshold[run, neuron]
        missed = has_past & (margin <= 0)
        return [now, before, now**2, now * before, before**2, others_before, trace, margin * missed, missed]

    def _within_reach(self, run: int, neuron: int, windows: np.ndarray) -> np.ndarray:
        """The part of the prediction that comes from the neuron and all that it reaches."""
        activity, reached = self._activity[run], self.reached[self.which[neuron]]
        if len(reached) == self.runs.shape[2] or self.runs.outcomes.targets > 1:
            return activity.whole[windows]
        if len(reached) <= FEW_REACHED:
            return activity.prediction.part_in(windows, np.union1d(reached, [neuron]))
        part = self._part_of_many(run, self.which[neuron])[windows]
        return part if neuron in reached else part + activity.prediction.part_in(windows, np.array([neuron]))

    def _part_of_set(self, run: int, which: int) -> np.ndarray:
        return self._activity[run].prediction.part(self.reached[which])

    def includes(self, runs: np.ndarray, neurons: np.ndarray, others: np.ndarray) -> np.ndarray:
        """For each pair, whether the other's activity in the same window is a covariate of the neuron."""
        beyond = [
            other not in self.reached[self.which[each]] for each, other in zip(neurons, others, strict=True)
        ]
        active = np.isin(runs, list(self._activity)) & (self.runs.outcomes.targets == 1)
        return np.array(beyond) & (others >= 0) & active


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
