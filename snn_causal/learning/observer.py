"""Running one window, or one episode, of all the runs, and gathering what a rule sees of it."""

from fractions import Fraction
from typing import Any

import numpy as np

from ..engine import Key
from ..engine.fused.engine import WORTH_A_THREAD, FusedEngine
from ..model.expressions import names_in
from ..simulation.batch import Batch
from ..simulation.run import Run
from ..support.checks import choice
from ..support.native import Dense
from .formulas import calculate, rows_of
from .returns import Method, array_from, arrays_from, method_name
from .tape import Tape, recording, submit, taped


def _key(name: str) -> Key:
    owner, _, variable = name.partition(".")
    return owner, variable


class Observer:
    """The simulation of lanes that go (run, batch). `reads` are the variables wanted beside the summaries."""

    def __init__(self, run: Run, shape: tuple[int, int], reads: list[str]) -> None:
        self.simulation = simulation = Batch(run, range(run.lanes), run.threads)
        self.engine: FusedEngine = simulation.engine  # type: ignore[assignment]
        self._shape, self._sizes = shape, simulation.lanes.sizes
        self._windows = windows = run.model.episode_windows
        self._threshold = simulation.thresholds().repeat(windows, axis=0).astype(run.dtype).ravel()
        spans = simulation.spans().repeat(windows, axis=0).ravel()
        self._per_span = (1 / np.where(spans > 0, spans, 1)).astype(run.dtype)
        known = [".".join(key) for key in self.engine.program.state_keys]
        keys = [_key(choice("variable", name, known)) for name in reads]
        self._reads = {key: (run.lanes, windows, self._sizes[key[0]]) for key in keys}
        rows = run.model.stimulus_rows(np.arange(run.model.stimulus.count)[:, None], np.arange(windows))
        self._stimuli = {key: table[rows] for key, table in run.model.stimulus_tables.items()}
        self._tapes: dict[Any, tuple[Tape, dict[Any, np.ndarray], dict[str, np.ndarray]]] = {}

    def feed_from(self, method: Method, parameters: Any) -> dict[Key, np.ndarray]:
        """The parameters that a method sets, checked, over (lane, 1, element or 1)."""
        runs, showings = self._shape
        feed, known = {}, self.simulation.lanes.schedule.variables
        for name, values in arrays_from(method, parameters).items():
            if (key := _key(name)) not in known:
                choice(f"{method_name(method)}: parameter", name, sorted(map(".".join, known)))
            self._refuse_in_fixed_threshold(method, key)
            # An axis that is broadcast stays so, since a copy of weights for each showing would be large.
            batch, width = (1, 1, *getattr(values, "shape", (0, 0)))[-2:]
            own = (runs, 1 if batch == 1 else showings, 1 if width == 1 else self._sizes[key[0]])
            array = array_from(method, values, own, f"(run, batch, element) of {name}")
            if own[:2] != self._shape:
                array = np.broadcast_to(array, (*self._shape, own[2]))
            feed[key] = array.reshape(self.simulation.lanes.count, 1, own[2])
        return feed

    def _refuse_in_fixed_threshold(self, method: Method, key: Key) -> None:
        if key[1] in names_in(self.simulation.lanes.schedule.by_name[key[0]].drive.bar):
            raise ValueError(
                f"{method_name(method)} sets {'.'.join(key)}, but margins are measured from its first value;"
                f" move it to the other side of the threshold, as in 'v - {key[1]} > 0'"
            )

    def observe(self, feed: dict[Key, np.ndarray], labels: np.ndarray | None) -> dict[str, np.ndarray]:
        """Run the next window, with stimuli over (lane, 1), and give its arrays over (run, batch, ...).

        Of an episode, they have its windows in place of the batch.
        """
        inputs: dict[Any, np.ndarray] = feed if labels is None else {**feed, "stimulus": labels}
        if recording() or self.engine.work * self._windows >= WORTH_A_THREAD:
            return self._window(inputs)
        # A small window takes less time than binding its calls, so they are bound once, to arrays of our own.
        form = tuple([(name, array.shape, array.dtype) for name, array in inputs.items()])
        if form not in self._tapes:
            own = {name: array.copy() for name, array in inputs.items()}
            with (tape := Tape()).record():
                self._tapes[form] = tape, own, self._window(own)
        tape, own, outputs = self._tapes[form]
        for name, array in inputs.items():
            own[name][...] = array
        for call in tape.calls:
            call.run()
        return {name: array.copy() for name, array in outputs.items()}

    def _window(self, inputs: dict[Any, np.ndarray]) -> dict[str, np.ndarray]:
        simulation, feed = self.simulation, dict(inputs)
        names = {"drive", "spikes", "trace", *simulation.rewarded} - {"stimulus"}
        arrays = {name: simulation.blank(name, self._windows) for name in sorted(names)}
        tap, averaging = simulation.filling(arrays)
        if (labels := feed.pop("stimulus", None)) is not None:
            shape = (len(labels), self._windows, -1)
            feed = {key: rows_of(table, labels).reshape(shape) for key, table in self._stimuli.items()} | feed
            arrays["stimulus"] = labels
        read = {key: np.empty(shape, simulation.run.dtype) for key, shape in self._reads.items()}
        arrays |= {".".join(key): array for key, array in read.items()}
        self._advance(read | tap, feed)
        for key in read.keys() & tap.keys():
            calculate("same", read[key], same=tap[key])
        for call in averaging:
            submit(call)
        drive = arrays.pop("drive")
        arrays |= {"margin": np.empty_like(drive), "spiked": np.empty_like(drive)}
        cells = [array.ravel() for array in (arrays["margin"], arrays["spiked"], drive, arrays["spikes"])]
        submit(_margins.bind(*cells, self._threshold, self._per_span), per_lane=drive[0].size)
        runs, batch = self._shape
        return {name: a.reshape(runs, batch * a.shape[1], *a.shape[2:]) for name, a in arrays.items()}

    def _advance(self, tap: dict[Key, np.ndarray], feed: dict[Key, np.ndarray]) -> None:
        if not recording():
            self.engine.advance(self._windows, tap, feed)
            return
        by_lane, by_tile = self.engine.window_calls(self._windows, tap, feed)
        for call in by_lane:
            submit(call)
        for call in by_tile:
            submit(call, per_lane=Fraction(self.engine.layout.fold, self.engine.layout.per_tile))


@taped(margin="cell", spiked="cell", drive="cell", spikes="cell", threshold="cell", per_span="cell")
def _margins(
    cells: range, margin: Dense, spiked: Dense, drive: Dense, spikes: Dense, threshold: Dense, per_span: Dense
) -> None:
    for cell in cells:
        place = np.uint64(cell)  # unsigned, so that LLVM makes vectors
        margin[place] = (drive[place] - threshold[place]) * per_span[place]
        spiked[place] = spikes[place] > 0
