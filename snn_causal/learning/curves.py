"""The history of learning, in bounded memory, and the network that it leaves."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from ..model.network import Network
from ..model.projection import Listed
from ..model.units import Quantity
from ..support.checks import whole
from ..support.native import Dense, Strided
from ..trials.storage import FilePath, load_dataset, save_dataset
from .learner import Learner
from .tape import interpreted, is_tapeable, recording, taped
from .weights import Gains, Synaptic
from .window import Window

FORMAT = ("snn_causal.curves", 1)
MOST_POINTS = 512
MOST_WEIGHTS = 2**20  # of one run, over all points
FIRST_INTERVAL = 0.25  # seconds


class History:
    """Points at even intervals. When they grow too many, pairs merge and the interval doubles.

    `points` are over (run, point, ...), and the first is the start. `open` sums up the interval under way.
    """

    def __init__(self, learner: Learner) -> None:
        self.learner = learner
        size = sum(some.values[0].size for some in learner.weights)
        self._most = 2 * int(np.clip(MOST_WEIGHTS // max(size, 1), 8, MOST_POINTS) // 2) + 3
        self.interval = max(round(FIRST_INTERVAL / learner.period), 1)
        self.direction: list[np.ndarray] = [np.zeros(some.values.shape) for some in learner.weights]
        self.open = {
            "reward": np.zeros((learner.runs, 1)),
            "spikes": np.zeros((learner.runs, learner.model.size)),
        }
        self._beta: Any = np.zeros_like(self.open["spikes"]) if "beta" in learner.rule.state else None
        count = min(1 + math.ceil(learner.count / self.interval), self._most)
        widths = {"weights": size, "reward": 1, "spikes": learner.model.size}
        widths |= {} if self._beta is None else {"beta": learner.model.size}
        self.points = {name: np.zeros((learner.runs, count, width)) for name, width in widths.items()}
        self._note(np.full(learner.runs, -1))

    @property
    def closed(self) -> int:
        """How many points are complete."""
        return 1 + self.learner.index // self.interval

    def _note(self, clock: np.ndarray, clearing: bool = False) -> None:
        """Fill a point with the present values, in the runs whose window on the `clock` ends an interval."""
        rule, first = self.learner.rule, 0
        for values in (some.by_run() for some in self.learner.weights):
            end = first + values.shape[1]
            _keep(values, self.points["weights"][..., first:end], clock, self.interval, False)
            first = end
        for name, values in self.open.items():
            _keep(values, self.points[name], clock, self.interval, clearing)
        if (beta := self._beta) is not None:
            if recording() and is_tapeable(rule.credit):
                beta = rule.state["beta"]
            else:  # a user's rule may replace its array
                interpreted(self._copy_beta)
            _keep(beta, self.points["beta"], clock, self.interval, False)

    def _copy_beta(self) -> None:
        rule, beta = self.learner.rule, self._beta
        try:
            np.copyto(beta, rule.state["beta"])
        except KeyError, TypeError, ValueError:
            raise ValueError(
                f"{type(rule).__name__} must keep state['beta'] over (run, neuron) = {np.shape(beta)}"
            ) from None

    def _add(self, window: Window, reward: np.ndarray, directions: list[np.ndarray]) -> None:
        _sum_up(self.open["reward"], reward[..., None])
        _sum_up(self.open["spikes"], window.spikes)
        for total, direction in zip(self.direction, directions, strict=True):
            _sum_up(total.reshape(len(total), -1), direction[:, None])
        if recording() or (self.learner.index + 1) % self.interval == 0:
            self._note(self.learner.clock, clearing=True)

    def advance(self, most: int) -> int:
        """Let the learner run up to so many windows, and say how many it ran."""
        until_full = (self._most - 1) * self.interval - self.learner.index
        windows = self.learner.advance(min(most, until_full), self._add)
        if self.closed == self._most:
            for name, points in self.points.items():
                early, late = points[:, 1::2], points[:, 2::2]
                points[:, 1 : 1 + late.shape[1]] = early + late if name in self.open else late
            self.interval *= 2
        return windows

    def arrays(self) -> dict[str, np.ndarray]:
        """The curves, with runs first."""
        learner, window = self.learner, self.learner.period
        windows = np.array([0, *[self.interval] * (self.closed - 1)], float)
        if begun := learner.index % self.interval:
            self._note(np.full(learner.runs, self.closed * self.interval - 1))
            windows = np.append(windows, begun)
        curves = {
            name: np.ascontiguousarray(points[:, : len(windows)]) for name, points in self.points.items()
        }
        showings = np.where(windows > 0, windows * learner.task.batch, np.nan)
        return curves | {
            "time": np.round(windows.cumsum() * window, 12),
            "reward": curves["reward"][..., 0] / showings,
            "firing_rate": curves["spikes"] / (showings[:, None] * window),
            "mean_update": _joined(self.direction, learner.runs) / max(learner.index, 1),
            "rate": learner.rate,
            "problem": learner.problems.astype(str),
        }


@taped(total="run place", values="run batch place")
def _sum_up(runs: range, total: Dense, values: Dense) -> None:
    for run in runs:
        for showing in range(values.shape[1]):
            for place in range(values.shape[2]):
                total[run, place] += values[run, showing, place]


@taped(values="run place", points="run point place", clock="run")
def _keep(runs: range, values: Dense, points: Strided, clock: Dense, interval: int, clearing: int) -> None:
    point, begun = divmod(clock[runs.start] + 1, interval)  # the runs of one call are at the same window
    for run in runs:
        for place in range(0 if begun or point >= points.shape[1] else values.shape[1]):
            points[run, point, place] = values[run, place]
            if clearing:
                values[run, place] = 0


def _joined(parts: list[np.ndarray], runs: int) -> np.ndarray:
    return np.concatenate([np.zeros((runs, 0)), *(part.reshape(runs, -1) for part in parts)], axis=1)


_DIMENSIONS = {
    "weights": ("run", "time", "weight"),
    "reward": ("run", "time"),
    "firing_rate": ("run", "time", "neuron"),
    "beta": ("run", "time", "neuron"),
    "mean_update": ("run", "weight"),
    "rate": ("run",),
    "problem": ("run",),
}


def as_dataset(history: History, settings: dict[str, Any]) -> xr.Dataset:
    """The curves as `learn` returns them, with `settings` as their attributes."""
    learner, arrays = history.learner, history.arrays()
    owners, sources, targets = [np.zeros(0, str)], [np.zeros(0, int)], [np.zeros(0, int)]
    for some in learner.weights:
        count = some.values[0].size
        ends = some.synapses[:2] if isinstance(some, Synaptic) else (np.full(count, -1),) * 2
        owners.append(np.full(count, some.name))
        sources.append(ends[0])
        targets.append(np.arange(count) if isinstance(some, Gains) else ends[1])
    labels = zip(("owner", "source", "target"), (owners, sources, targets), strict=True)
    coords = {
        "run": np.arange(learner.runs),
        "time": ("time", arrays["time"], {"units": "s"}),
        **{name: ("weight", np.concatenate(parts)) for name, parts in labels},
        **learner.run.labels(np.arange(learner.model.size)),
    }
    variables = {name: (dims, arrays[name]) for name, dims in _DIMENSIONS.items() if name in arrays}
    return xr.Dataset(variables, coords, settings)


def save_curves(curves: xr.Dataset, path: FilePath, overwrite: bool = False) -> None:
    """Write a result of `learn` as netCDF.

    Parameters
    ----------
    curves : xarray.Dataset
        What `learn` returned.
    path : str or path-like
        The file. It appears only once it is complete.
    overwrite : bool, default False
        Whether to replace an existing file. Otherwise that is a `FileExistsError`.

    Examples
    --------
    >>> sc.save_curves(sc.learn(sc.presets.banana(), duration=10), "curves.nc")
    """
    save_dataset(curves, path, *FORMAT, overwrite)


def load_curves(path: FilePath) -> xr.Dataset:
    """Read what `save_curves` or `snn-causal learn --out` wrote.

    Parameters
    ----------
    path : str or path-like
        The netCDF file.

    Returns
    -------
    xarray.Dataset
        The curves, as `learn` returned them.

    Examples
    --------
    >>> sc.save_curves(sc.learn(sc.presets.banana(), duration=10), "curves.nc")
    >>> ax = sc.plot.learning(sc.load_curves("curves.nc"))
    """
    return load_dataset(path, *FORMAT)


def learned_network(network: Network, curves: xr.Dataset, run: int = 0) -> Network:
    """The network with the weights at which one run of `learn` ended.

    Parameters
    ----------
    network : Network
        The network that learned. It is not changed.
    curves : xarray.Dataset
        What `learn` returned for it.
    run : int, default 0
        The run whose last weights to take.

    Returns
    -------
    Network
        A copy with those gains and synaptic weights. Weights of your own kind are left in the curves.

    Examples
    --------
    >>> network = sc.presets.banana()
    >>> trained = sc.learned_network(network, sc.learn(network, duration=10))
    >>> trials = sc.simulate(trained, 10)
    """
    final = curves.weights.isel(run=whole("run", run, 0, curves.sizes["run"] - 1), time=-1)
    settings = {}
    for part in network.parts:
        own = final[final.owner.values == part.name]
        if own.size and part.name in network.groups:
            settings[f"{part.name}.w"] = Quantity(own.values, network.groups[part.name].values["w"].dims)
    projections = []
    for projection in network.projections:
        own = final[final.owner.values == projection.name]
        if own.size:
            shape = network.groups[projection.target].size, network.groups[projection.source].size
            ends = own.target.values.astype(np.int32), own.source.values.astype(np.int32)
            listed = Listed(shape, *ends, Quantity(own.values.astype(float), network.weight_dims(projection)))
            projection = replace(projection, weights=listed, probability=1.0, spread=0.0)
        projections.append(projection)
    return replace(network.set(settings), projections=projections)
