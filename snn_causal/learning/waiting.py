"""Windows whose reward has not arrived."""

from collections import deque

import numpy as np

from ..support.native import Dense, Read
from .tape import recording, taped

Arrays = dict[str, np.ndarray]


class Waiting:
    """A queue of windows' arrays, each over (run, ...). While a tape plays, it is a ring for each array."""

    def __init__(self, lag: int, clock: np.ndarray) -> None:
        self.lag, self._clock = lag, clock
        self.windows: deque[Arrays] = deque()  # the oldest first
        self._rings: Arrays = {}  # over (run, place, ...)

    @property
    def is_full(self) -> bool:
        return len(self.windows) == self.lag

    def exchange(self, arrays: Arrays, index: int) -> Arrays | None:
        """Take in the window with this number, and give the one whose reward arrives now, if any does."""
        if not recording():
            self.windows.append({name: array.copy() for name, array in arrays.items()})
            return self.windows.popleft() if len(self.windows) > self.lag else None
        self._rings = {name: np.stack([each[name] for each in self.windows], axis=1) for name in arrays}
        due = {name: np.empty_like(array) for name, array in arrays.items()}
        for name, array in arrays.items():
            ring = self._rings[name].reshape(len(array), self.lag, -1)
            _swap(due[name].reshape(len(array), -1), ring, array.reshape(len(array), -1), self._clock, index)
        return due

    def after_tape(self, played: int) -> None:
        """Take the windows back from the rings."""
        places = (played + np.arange(self.lag)) % max(self.lag, 1)
        self.windows = deque(
            {name: ring[:, at].copy() for name, ring in self._rings.items()} for at in places
        )


@taped(due="run value", ring="run place value", fresh="run value", clock="run")
def _swap(runs: range, due: Dense, ring: Dense, fresh: Read, clock: Dense, first: int) -> None:
    for run in runs:
        place = (clock[run] - first) % ring.shape[1]
        for value in range(due.shape[1]):
            due[run, value] = ring[run, place, value]
            ring[run, place, value] = fresh[run, value]
