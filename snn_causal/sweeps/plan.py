"""A sweep's request, sorted: which axes make a point, and what is measured at each point."""

import json
import math
import os
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from ..estimators import Options
from ..estimators.options import flag
from ..model import presets
from ..model.files import build_network, own_arguments
from ..model.frozen import mapping
from ..model.network import Network
from ..model.settings import keys
from ..support.checks import choice, whole
from ..support.provenance import versions
from .axes import MAX_POINTS, Axis, key_of, make_axis

ESTIMATOR_KEYS = tuple(field.name for field in fields(Options))
METHODS = ("discontinuity", "observed")
ACTIVITY, TRUTH = "activity", "truth"  # with each estimator, the measures that are stored apart
PRESET_SEED = "model.seed"  # draws a preset's random weights; `seed` is the noise's


@dataclass(frozen=True)
class Plan:
    """A point is one value of each of `axes`. `estimator_axes` share that point's trials."""

    axes: tuple[Axis, ...]
    estimator_axes: tuple[Axis, ...]
    order: tuple[str, ...]  # of the result's dimensions
    fixed: Mapping[str, Any]  # the model, the duration and the model's settings, where they are no axes
    estimate: Mapping[str, Any]
    replicates: int
    seed: int
    pool: bool
    truth: bool
    neurons: Any
    engine: str
    precision: Any

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes))

    @property
    def points(self) -> int:
        return math.prod(self.shape)

    def places(self, points: np.ndarray) -> np.ndarray:
        """Over (point, axis): which value each point takes."""
        return np.array(np.unravel_index(points, (1, *self.shape))).T[:, 1:]

    def settings(self, place: Any) -> dict[str, Any]:
        return {**self.fixed, **{a.name: a.values[at] for a, at in zip(self.axes, place, strict=True)}}

    def network(self, place: Any) -> Network:
        settings = self.settings(place)
        model = settings.pop("model")
        del settings["duration"]
        return build_network(model, {"seed" if k == PRESET_SEED else k: v for k, v in settings.items()})

    @cached_property
    def cells(self) -> list[Options]:
        """The estimator at each combination of the estimator axes."""
        names = [axis.name for axis in self.estimator_axes]
        combinations = product(*(axis.values for axis in self.estimator_axes))
        return [_options({**self.estimate, **dict(zip(names, each, strict=True))}) for each in combinations]

    @cached_property
    def estimators(self) -> dict[str, Options]:
        """The different ones, by their name as a measure."""
        return {measure_of(options): options for options in self.cells}

    @property
    def measures(self) -> list[str]:
        return [ACTIVITY, *[TRUTH] * self.truth, *self.estimators]

    def identity(self) -> dict[str, Any]:
        """All that shapes the numbers, but for the axes' values. Equal identities may share a folder."""
        fixed = dict(self.fixed)
        if isinstance(fixed.get("model"), Network):
            network = fixed.pop("model")
            fixed = {"model": network.name, "reward": network.reward, "network": network} | fixed
        usual = {key: value for key, value in asdict(Options()).items() if key not in self.order}
        own = {name: getattr(self, name) for name in ("replicates", "seed", "pool", "truth", "engine")}
        return {
            "axes": sorted(self.order),
            **{key: key_of(value) for key, value in {**fixed, **usual, **self.estimate}.items()},
            **own,
            "neurons": key_of(self.neurons),
            "precision": getattr(self.precision, "__name__", str(self.precision)),
            **{f"{name} version": number for name, number in json.loads(versions()).items()},
        }


def measure_of(options: Options) -> str:
    return json.dumps(asdict(options))


def _options(settings: dict[str, Any]) -> Options:
    """The baselines read only `check`, so one estimate serves every bandwidth, order and kernel."""
    if isinstance(settings.get("bandwidth"), str) and settings["bandwidth"] == "auto":
        settings["bandwidth"] = None
    local = Options(**{**settings, "method": "discontinuity"})
    return local if settings["method"] == local.method else Options(settings["method"], check=local.check)


def make_plan(
    model: Any = "two_neuron",
    grid: Mapping[str, Any] | None = None,
    duration: Any = 100.0,
    replicates: int = 1,
    seed: int = 0,
    engine: str = "fused",
    *,
    settings: Mapping[str, Any] | None = None,
    estimate: Mapping[str, Any] | None = None,
    pool: bool = True,
    truth: bool = True,
    neurons: Any = None,
    precision: Any = "float32",
) -> Plan:
    """The arguments are those of `sweep`."""
    grid = dict(mapping("grid", {} if grid is None else grid))
    settings = dict(mapping("settings", {} if settings is None else settings))
    estimate = dict(mapping("estimate", {} if estimate is None else estimate))
    for key in estimate:
        choice("estimate: key", key, ESTIMATOR_KEYS)
    _check_placement(grid, settings, estimate)
    methods = grid.pop("method", estimate.pop("method", METHODS))
    grid["method"] = [methods] if isinstance(methods, str) else methods
    if isinstance(grid.get("model"), list | tuple):
        grid["model"] = list(map(_loaded, grid["model"]))
    axes = [make_axis(name, values) for name, values in grid.items()]
    if (points := math.prod(map(len, axes[:-1]))) > MAX_POINTS:
        raise ValueError(f"grid has {points:,} points; the limit is {MAX_POINTS:,}, so split the sweep")
    fixed = {"model": _loaded(model), "duration": duration, **settings}
    return Plan(
        tuple(axis for axis in axes if axis.name not in ESTIMATOR_KEYS),
        tuple(axis for axis in axes if axis.name in ESTIMATOR_KEYS),
        tuple(grid),
        {key: value for key, value in fixed.items() if key not in grid},
        estimate,
        whole("replicates", replicates, 1, 2**32),
        whole("seed", seed, 0, 9e18),
        flag("pool", pool),
        flag("truth", truth),
        neurons,
        engine,
        precision,
    )


def _loaded(model: Any) -> Any:
    """A model file is read once and here, so that workers need not see it."""
    if isinstance(model, str | os.PathLike) and model not in presets.__all__:
        return build_network(model, {})
    return model


def _check_placement(grid: dict[str, Any], settings: dict[str, Any], estimate: dict[str, Any]) -> None:
    for key in [*settings, *estimate]:
        if key in grid:
            raise ValueError(f"{key} is both an axis and a fixed setting; give it once")
    if "seed" in grid or "seed" in settings or "replicates" in grid:
        raise ValueError(
            "seed and replicates belong to the whole sweep; for other noise, raise replicates and set pool to"
            f" false, and for a preset's random weights, use {PRESET_SEED}"
        )
    for key in settings:
        if key in ("model", "duration", *ESTIMATOR_KEYS):
            place = "under estimate" if key in ESTIMATOR_KEYS else "beside the grid"
            raise ValueError(f"{key} is no setting of the model; give it {place}")


def check_names(plan: Plan) -> None:
    """Refuse a misspelt axis, and propose the nearest of all that can be one."""
    model = plan.settings([0] * len(plan.axes))["model"]
    own = [PRESET_SEED if name == "seed" else name for name in own_arguments(model)]
    known = dict.fromkeys([*ESTIMATOR_KEYS, "model", "duration", *own, *keys(build_network(model, {}))])
    for axis in plan.axes:
        choice("axis", re.sub(r"\[.*\]$", "", axis.name), known)
