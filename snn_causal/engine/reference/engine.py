"""The reference engine: Brian2's own runtime, on the same noise as the fused engine."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...build.schedule import COMMON, Key
from ...support import brian
from ...support.brian import brian2, cause, runtime
from ..lanes import Arrays, Lanes, Replays
from ..noise import draws, stream
from .objects import build


def _passes(replays: Replays) -> list[list[int]]:
    """The stretches, dealt into sets within which they don't overlap. Brian2's clock only runs forwards."""
    passes: list[list[int]] = []
    ends = replays.starts + replays.lengths
    for stretch in np.argsort(replays.starts, kind="stable"):
        free = next((each for each in passes if ends[each[-1]] <= replays.starts[stretch]), None)
        if free is None:
            passes.append(free := [])
        free.append(stretch)
    return passes


class Brian2Engine:
    def __init__(self, lanes: Lanes) -> None:
        b2 = brian2()
        self.lanes = lanes
        with runtime() as code:
            self.objects = build(lanes, code)
            self._clock = self.objects[COMMON].clock
            self.network = b2.Network(
                *self.objects.values(),
                b2.NetworkOperation(self._before, clock=self._clock, when="before_start", name="_before"),
                b2.NetworkOperation(self._after, clock=self._clock, when="after_end", name="_after"),
            )
        self._kept: list[Any] = []

    def _variable(self, key: Key) -> np.ndarray:
        return self.objects[key[0]].variables[key[1]].get_value().reshape(self.lanes.count, -1)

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
        lanes = self.lanes
        self._tap, self._keep, self._each_step, self._progress = tap, keep, each_step, progress
        self._feed = {
            key: np.broadcast_to(v, (lanes.count, windows, lanes.sizes[key[0]])) for key, v in feed.items()
        }
        with runtime():
            if keep:
                self._kept = []
                self.network.store("kept")
            if rewind is None:
                self._visit({window: window for window in range(windows)}, restored=set())
            else:
                self._replay(rewind)

    def _replay(self, replays: Replays) -> None:
        self.network.store("live")
        starts, lengths, firsts = replays.starts, replays.lengths, replays.firsts
        for stretches in _passes(replays):
            self.network.restore("kept")
            places = {starts[one] + k: firsts[one] + k for one in stretches for k in range(lengths[one])}
            self._visit(places, restored=set(starts[stretches]))
        self.network.restore("live")

    def _visit(self, places: dict[int, int], restored: set[int]) -> None:
        """Run on through the windows that have places in the feeds and taps. Some start as they were kept."""
        self._places, self._restored = places, restored
        self._first = round(self.network.t_ / self.lanes.dt)
        self._run((max(places) + 1) * self.lanes.steps)

    def _run(self, steps: int) -> None:
        b2 = brian2()
        try:
            with np.errstate(all="ignore"):
                self.network.run(steps * self.lanes.dt * b2.second, namespace={})
        except b2.BrianObjectException as error:
            raise ValueError(cause(error)) from None
        if round(self.network.t_ / self.lanes.dt) < self._first + steps:
            raise KeyboardInterrupt  # Brian2's handler of Ctrl-C only stops the run

    def _now(self) -> tuple[int, int]:
        return divmod(int(self._clock.timestep[:]) - self._first, self.lanes.steps)

    def _before(self) -> None:
        window, step = self._now()
        if step == 0:
            self._open(window)
        for key, values in self._noise.items():
            self._variable(key)[...] = values[:, step]

    def _open(self, window: int) -> None:
        lanes, first = self.lanes, self._first + window * self.lanes.steps
        if self._keep:
            self._kept.append(brian.snapshot(self.network))
        if window in self._places:
            if window in self._restored:
                brian.restore(self._kept[window])
            for key, values in self._feed.items():
                self._variable(key)[...] = values[:, self._places[window]]
        self._noise = {}
        for group in (group for group in lanes.schedule.groups if group.name in self.objects):
            for name, kind, mixed in group.draws:
                where = (
                    lanes.replicates,
                    range(first, first + lanes.steps),
                    np.arange(lanes.sizes[group.name]),
                )
                values = draws(kind, lanes.seed, stream(group.name, name), *where)
                self._noise[group.name, name] = values @ lanes.model.mixing[group.name] if mixed else values

    def _after(self) -> None:
        window, step = self._now()
        last = step == self.lanes.steps - 1
        if window in self._places and (last or self._each_step):
            place = self._places[window]
            for key, out in self._tap.items():
                out[:, place * self.lanes.steps + step if self._each_step else place] = self._variable(key)
            if last and self._progress:
                self._progress(self.lanes.count)
