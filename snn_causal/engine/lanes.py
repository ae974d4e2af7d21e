"""What an engine is given, and its one verb."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..build.model import Model
from ..build.schedule import SIGNALS, Group, Key
from ..model.expressions import needed_for, run

Arrays = Mapping[Key, np.ndarray]


class Lanes:
    """Independent copies of a model, each with its own numbers and its own replicate's noise.

    The models, one a lane, share a `sharing_key`. `values` are over (lane or 1, element or 1).
    """

    def __init__(self, models: Sequence[Model], replicates: np.ndarray, seed: int, dtype: Any) -> None:
        self.model = first = models[0]
        self.count, self.replicates, self.seed, self.dtype = len(models), replicates, seed, np.dtype(dtype)
        self.schedule, self.dt, self.steps, self.sizes = first.schedule, first.dt, first.steps, first.sizes
        self.rest_steps = first.steps * first.episode_windows  # from one rest to the next, if there are any
        distinct = {id(model): model for model in models}
        places = {identity: place for place, identity in enumerate(distinct)}
        of_lane = np.array([places[id(model)] for model in models])
        self.values = {
            key: _stacked([model.numbers.values[key] for model in distinct.values()], of_lane)
            for key in first.numbers.values
            if key[0] not in first.synapses
        }
        self.values |= {
            key: value.reshape(1, -1)
            for key, value in first.numbers.values.items()
            if key[0] in first.synapses
        }
        self._starts: dict[str, dict[str, Any]] = {}

    def starting_values(self, group: Group) -> dict[str, Any]:
        """Every name that the group's statements read, before the first step and without noise."""
        if group.name not in self._starts:
            self._starts[group.name] = self._start_of(group)
        return dict(self._starts[group.name])

    def _start_of(self, group: Group) -> dict[str, Any]:
        silent = dict.fromkeys([draw.name for draw in (*group.common_draws, *group.draws)], 0.0)
        own = {
            each.name: self.values.get((group.name, each.name), np.zeros((1, 1))) for each in group.variables
        }
        clock = {"dt": self.dt, "t": 0.0, "not_refractory": 1.0, "window_step": 1.0, "no_drive": np.nan}
        return {**dict(self.schedule.units), **clock, **silent, **own, SIGNALS: self.model.numbers.table}

    def at_start(self, group: Group, expression: str, after_reset: bool = False) -> np.ndarray:
        """An expression over (lane, element), in the starting state or just after a reset from it."""
        statements = [*(group.reset if after_reset else ()), ("_value", expression)]
        return np.broadcast_to(
            run(statements, self.starting_values(group))["_value"], (self.count, self.sizes[group.name])
        )

    def slope(self, group: Group, name: str, **changes: Any) -> np.ndarray:
        """The factor by which one step multiplies a small change of a variable, from the starting state."""
        state = self.starting_values(group) | changes
        nudge = 1e-6 * np.maximum(np.abs(state[name]), 1e-3)
        update, _ = needed_for((name,), group.update)
        low, high = (run(update, {**state, name: state[name] + step})[name] for step in (0, nudge))
        return np.real(high - low) / nudge


def _stacked(arrays: list[np.ndarray], of_lane: np.ndarray) -> np.ndarray:
    if len(arrays) == 1:
        return np.array(arrays[0], float).reshape(1, -1)
    if len({array.shape for array in arrays}) > 1:
        arrays = list(np.broadcast_arrays(*arrays))
    table = np.array(arrays, dtype=float).reshape(len(arrays), -1)
    return table[:1] if (table == table[0]).all() else table[of_lane]


class Replays(NamedTuple):
    """Stretches of windows to run again, each from the kept state of its first. They may overlap."""

    starts: np.ndarray  # among the windows last kept
    lengths: np.ndarray  # a stretch may run on past those

    @property
    def firsts(self) -> np.ndarray:
        """Where each stretch begins, when they are laid end to end."""
        return self.lengths.cumsum() - self.lengths

    @property
    def offsets(self) -> np.ndarray:
        """For each window of those, how many come before it in its stretch."""
        return np.arange(self.lengths.sum()) - self.firsts.repeat(self.lengths)

    @property
    def windows(self) -> np.ndarray:
        """And its number, counted from the first that was kept."""
        return self.starts.repeat(self.lengths) + self.offsets


class Engine(Protocol):
    def advance(
        self,
        windows: int,
        tap: Arrays,
        feed: Arrays,
        *,
        keep: bool = False,
        rewind: Replays | None = None,
        each_step: bool = False,
        progress: Callable[[float], None] | None = None,
    ) -> None:
        """Run `windows` windows. Arrays are over (lane, window, element); feeds may broadcast to that.

        `feed` sets variables as each window starts. A parameter that was fed once must be fed from then
        on. `tap` arrays are filled with variables as each window ends, or with `each_step`, each step.
        `keep` remembers the state at each window's start. With `rewind`, the windows are those of its
        stretches, end to end, and the live state stays as it is.
        """
