"""What `true_effect` is asked, and the dimensions of its answer."""

from typing import Any

import numpy as np

from ..build.model import Model
from ..support.checks import choice, flag
from ..trials.horizons import horizons_of, times_of

OUTCOMES = ("reward", "spikes", "trace")
# In one table with estimates, which have variables of these names too, the truth's are called:
BESIDE_ESTIMATES = {"problem": "truth_problem", "net_spikes": "true_net_spikes"}


class Question:
    """The checked options of `true_effect` that say which effect is meant."""

    def __init__(
        self,
        model: Model,
        horizon: Any = None,
        outcome: str = "reward",
        per_spike: bool = False,
        by_stimulus: bool | None = None,
        by_time: bool | None = None,
    ) -> None:
        self._model, has_episodes = model, bool(model.phases)
        self.outcome, self.per_spike = choice("outcome", outcome, OUTCOMES), flag("per_spike", per_spike)
        self.targets = 1 if outcome == "reward" else model.size
        self.coordinates: dict[str, np.ndarray] = {}  # of the dimensions that come before `neuron`
        by_stimulus = has_episodes and model.stimulus.count > 0 if by_stimulus is None else by_stimulus
        if flag("by_stimulus", by_stimulus):
            if not model.stimulus.count:
                raise ValueError("by_stimulus is True, but the network has no stimulus; drop it")
            self.coordinates["stimulus"] = np.arange(model.stimulus.count)
        if flag("by_time", has_episodes if by_time is None else by_time):
            if not has_episodes:
                raise ValueError("by_time is True, but the network has no episode; drop it")
            self.coordinates["time"] = times_of(np.arange(model.episode_windows), model.window)
        self.selections = tuple(len(self.coordinates.get(name, [0])) for name in ("stimulus", "time"))
        self.horizons = np.array([model.episode_windows])  # in windows
        if horizon is not None:
            self.horizons, times, is_listed = horizons_of(horizon, model.window)
            self.coordinates |= {"horizon": times} if is_listed else {}
        self.longest = int(self.lengths(np.zeros(1, int))[0])

    def lengths(self, position: np.ndarray) -> np.ndarray:
        """How many windows a replay runs, from these places in an episode."""
        left = self._model.episode_windows - position if self._model.phases else self.horizons.max()
        return np.minimum(np.full(len(position), self.horizons.max()), left)
