"""A checked request to run built models."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..build.model import Model
from ..engine import ENGINES, Lanes
from ..engine.precision import needs_float64
from ..model.network import Network
from ..model.units import seconds
from ..support.checks import choice, shown, whole
from ..support.threads import thread_count

MAX_STEPS = 2**34  # then the noise's counter would wrap
_PRECISIONS = {"float32": "float32", "single": "float32", "float64": "float64", "double": "float64"}


def as_network(network: Any) -> Network:
    if not isinstance(network, Network):
        raise TypeError(f"network is {shown(network)}; give a Network, such as presets.two_neuron()")
    return network


def count_windows(model: Model, duration: Any) -> int:
    """The windows in `duration`, rounded down to whole ones, or to whole episodes."""
    windows = seconds("duration", duration) / model.window + 1e-6
    if not model.episode_windows <= windows <= MAX_STEPS / model.steps:
        raise ValueError(
            f"duration is {shown(duration)}; give from one {'episode' if model.phases else 'window'}"
            f" ({model.episode_windows * model.window:g} s) to {MAX_STEPS * model.dt:.3g} s"
        )
    return int(windows) // model.episode_windows * model.episode_windows


def in_float64(models: Sequence[Model], precision: Any, engine: str) -> np.ndarray:
    """For each model, whether it runs in float64: on request, on Brian2, or where float32 would bias it."""
    name = getattr(precision, "__name__", str(precision))
    name = choice("precision", _PRECISIONS.get(name, name), ("float32", "float64"))
    if choice("engine", engine, ENGINES) == "brian2" or name == "float64":
        return np.ones(len(models), bool)
    return needs_float64(Lanes(models, np.zeros(len(models), int), 0, np.float64))


def lane_groups(
    models: Sequence[Model], precision: Any = "float32", engine: str = "fused"
) -> list[list[int]]:
    """The places of the models that can share one `Run`, and get the numbers that each would alone."""
    alike: dict[Any, list[int]] = {}
    for place, model in enumerate(models):
        alike.setdefault(model.sharing_key, []).append(place)
    groups: dict[Any, list[int]] = {}
    for places in alike.values():
        doubles = in_float64([models[place] for place in places], precision, engine)
        for place, double in zip(places, doubles, strict=True):
            groups.setdefault((places[0], double), []).append(place)
    return list(groups.values())


class Run:
    """Replicates 0 to n − 1 of each model in one of the `lane_groups`. Lanes go model by model."""

    def __init__(
        self,
        models: Sequence[Model],
        duration: Any,
        replicates: int,
        seed: int,
        engine: str = "fused",
        precision: Any = "float32",
        threads: int | None = None,
    ) -> None:
        self.models, self.model = models, models[0]
        self.windows = count_windows(self.model, duration)
        self.replicates = whole("replicates", replicates, 1, 2**32)
        self.lanes = len(models) * self.replicates
        self.seed, self.threads = whole("seed", seed, 0, 9e18), thread_count(threads)
        self.engine = engine
        self.dtype = np.dtype(np.float64 if in_float64(models, precision, engine).any() else np.float32)

    def neurons(self, chosen: Any) -> np.ndarray:
        """The numbers of the chosen neurons: all, one, several, or a layer by its name."""
        everyone = np.arange(self.model.size)
        if chosen is None:
            return everyone
        if isinstance(chosen, str):
            return everyone[self.model.slices[choice("neurons: layer", chosen, self.model.slices)]]
        numbers = np.atleast_1d(chosen)
        if (
            numbers.dtype.kind not in "iu"
            or numbers.ndim > 1
            or len(np.intersect1d(numbers, everyone)) < max(len(numbers), 1)
        ):
            raise ValueError(
                f"neurons is {shown(chosen)}; give different whole numbers from 0 to {everyone[-1]}"
            )
        return numbers.astype(int)

    def pilot(self, models: Sequence[Model], windows: int) -> Run:
        """The start of replicate 0 of some of the models. What it shows depends on no other replicate."""
        pilot = copy.copy(self)
        pilot.models, pilot.replicates, pilot.lanes = models, 1, len(models)
        pilot.windows = windows + -windows % self.model.episode_windows
        return pilot

    def labels(self, neurons: np.ndarray) -> dict[str, Any]:
        names = list(self.model.slices)
        layers = np.repeat(names, [self.model.sizes[name] for name in names])
        return {"neuron": neurons, "layer": ("neuron", layers[neurons])}

    @property
    def settings(self) -> dict[str, Any]:
        return {
            **self.model.attributes,
            "duration": round(self.windows * self.model.window, 12),
            "replicates": self.replicates,
            "seed": self.seed,
            "engine": self.engine,
            "precision": self.dtype.name,
        }
