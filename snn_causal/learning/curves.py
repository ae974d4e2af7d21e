"""The history of learning, in bounded memory, and the network that it leaves."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from ..model.network import Network
from ..model.units import Quantity
from ..support.checks import whole
from ..trials.storage import Place, load_dataset, save_dataset
from .learner import Learner
from .weights import Gains, Synaptic
from .window import Window

FORMAT = ("snn_causal.curves", 1)
MOST_POINTS = 512
MOST_WEIGHTS = 2**20  # of one run, over all points
FIRST_INTERVAL = 0.25  # seconds
_SUMMED = ("reward", "spikes", "windows")


class History:
    """Points at even intervals. When they grow too many, pairs merge and the interval doubles."""

    def __init__(self, learner: Learner) -> None:
        self.learner = learner
        size = sum(some.values[0].size for some in learner.weights)
        self.most = 2 * int(np.clip(MOST_WEIGHTS // max(size, 1), 8, MOST_POINTS) // 2)
        self.interval = max(round(FIRST_INTERVAL / learner.network.window), 1)
        self.direction = [np.zeros(some.values.shape) for some in learner.weights]
        self.open = self._zeros()
        self.points = [self._point() | self._zeros()]

    def _zeros(self) -> dict[str, np.ndarray]:
        runs, neurons = self.learner.runs, self.learner.network.size
        return {"reward": np.zeros(runs), "spikes": np.zeros((runs, neurons)), "windows": np.zeros(())}

    def _point(self) -> dict[str, np.ndarray]:
        learner = self.learner
        beta = {"beta": learner.rule.state["beta"].copy()} if "beta" in learner.rule.state else {}
        return {
            "weights": _joined([some.values for some in learner.weights], learner.runs),
            **beta,
            **self.open,
        }

    def add(self, window: Window, reward: np.ndarray, directions: list[np.ndarray]) -> None:
        self.open["reward"] += reward.sum(axis=1)
        self.open["spikes"] += window.spikes.sum(axis=1)
        self.open["windows"] += 1
        for total, direction in zip(self.direction, directions, strict=True):
            total += direction
        if self.open["windows"] == self.interval:
            self.points.append(self._point())
            self.open = self._zeros()
        if len(self.points) == self.most + 3:
            pairs = zip(self.points[1::2], self.points[2::2], strict=True)
            self.points[1:] = [{**late, **{n: early[n] + late[n] for n in _SUMMED}} for early, late in pairs]
            self.interval *= 2

    def arrays(self) -> dict[str, np.ndarray]:
        """The curves, with runs first."""
        learner, window = self.learner, self.learner.network.window
        points = [*self.points, self._point()] if self.open["windows"] else self.points
        curves = {
            name: np.stack([point[name] for point in points], axis=min(points[0][name].ndim, 1))
            for name in points[0]
        }
        windows = curves.pop("windows")
        showings = np.where(windows > 0, windows * learner.task.batch, np.nan)
        return curves | {
            "time": np.round(windows.cumsum() * window, 12),
            "reward": curves["reward"] / showings,
            "firing_rate": curves.pop("spikes") / (showings[:, None] * window),
            "mean_update": _joined(self.direction, learner.runs) / max(learner.index, 1),
            "rate": learner.rate,
            "problem": learner.problems.astype(str),
        }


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
        **learner.run.labels(np.arange(learner.network.size)),
    }
    variables = {name: (dims, arrays[name]) for name, dims in _DIMENSIONS.items() if name in arrays}
    return xr.Dataset(variables, coords, settings)


def save_curves(curves: xr.Dataset, path: Place, overwrite: bool = False) -> None:
    """Write a result of `learn` as netCDF. An existing file is kept unless `overwrite` is true."""
    save_dataset(curves, path, *FORMAT, overwrite)


def load_curves(path: Place) -> xr.Dataset:
    """Read what `save_curves` or `snn-causal learn --out` wrote."""
    return load_dataset(path, *FORMAT)


def learned_network(network: Network, curves: xr.Dataset, run: int = 0) -> Network:
    """The network with the weights at which one run of `learn` ended."""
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
            from scipy import sparse

            shape = [network.groups[name].size for name in (projection.target, projection.source)]
            matrix = sparse.coo_array((own.values, (own.target.values, own.source.values)), shape)
            projection = replace(projection, weights=matrix, probability=1.0, spread=0.0)
        projections.append(projection)
    return replace(network.set(settings), projections=projections)
