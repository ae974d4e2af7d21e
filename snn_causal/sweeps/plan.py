"""A sweep's request, sorted: which axes make a point, and what is measured at each point."""

import json
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from functools import cache, cached_property
from itertools import product
from typing import Any

import numpy as np

from ..estimators import Options
from ..model.files import build_network, own_arguments
from ..model.network import Network
from ..model.units import Quantity, seconds
from .axes import Axis, key_of
from .questions import QUESTION_KEYS, Asked, replays_for
from .variables import OF_ACTIVITY, OF_LEARNING, Column, Labels, of_estimates, of_truths

ESTIMATOR_KEYS = tuple(field.name for field in fields(Options))
_OF_LOCAL_FITS = ("order", "kernel", "bandwidth", "adjust")
# With each estimator and each replay, these are the measures: what a stored point may have or lack.
ACTIVITY, LEARNING = "activity", "learning"
PRESET_SEED = "model.seed"  # draws a preset's random weights; `seed` is the noise's


@dataclass(frozen=True)
class Plan:
    """A point is one value of each of `axes`. `estimator_axes` share that point's trials."""

    axes: tuple[Axis, ...]
    estimator_axes: tuple[Axis, ...]
    order: tuple[str, ...]  # of the result's dimensions
    fixed: Mapping[str, Any]  # the model, duration, and model and learning settings that are no axes
    estimate: Mapping[str, Any]
    selection: Mapping[str, Any]  # `by_stimulus` and `by_time`, where they were given
    learning: tuple[str, ...]  # the keys that go to learning; none in a sweep of estimates
    replicates: int
    seed: int
    pool: bool
    truth: bool
    neurons: Any
    engine: str
    precision: Any

    @property
    def names(self) -> list[str]:
        """Of all axes, also those that follow another."""
        return [member.name for axis in self.axes + self.estimator_axes for member in axis.members]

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
        return {**self.fixed, **_settings_at(self.axes, place)}

    def network(self, place: Any) -> Network:
        return self.networks([place])[0]

    def networks(self, places: Iterable[Any]) -> list[Network]:
        """A preset is built once for each value of its own arguments, since changing it costs far less."""
        own_of, bases, networks = cache(own_arguments), {}, []
        others = ("model", "duration", *self.learning)
        for place in places:
            settings = self.settings(place)
            model = settings["model"]
            rest = {"seed" if k == PRESET_SEED else k: v for k, v in settings.items() if k not in others}
            own = {
                name: rest.pop(name)
                for name in (own_of(model) if isinstance(model, str) else ())
                if name in rest
            }
            key = (id(model), *map(id, own.values()))  # the plan keeps these alive
            if key not in bases:
                bases[key] = build_network(model, own)
            networks.append(bases[key].set(rest) if rest else bases[key])
        return networks

    def learning_at(self, place: Any) -> dict[str, Any]:
        return {key: value for key, value in self.settings(place).items() if key in self.learning}

    @property
    def column(self) -> str:
        """The inner dimension that every sweep has."""
        return "weight" if self.learning else "neuron"

    @cached_property
    def cells(self) -> list[Options]:
        """The estimator at each combination of the estimator axes."""
        if self.learning:
            return []
        places = product(*(range(len(axis)) for axis in self.estimator_axes))
        return [_options({**self.estimate, **_settings_at(self.estimator_axes, place)}) for place in places]

    @cached_property
    def estimators(self) -> dict[str, Options]:
        """The different ones, by their name as a measure."""
        return {measure_of(options): options for options in self.cells}

    @cached_property
    def replay_of(self) -> dict[Options, Asked]:
        """For each estimator, the replay that gives its truth."""
        return replays_for(self.estimators.values())

    @cached_property
    def truths(self) -> dict[str, Asked]:
        """The replays that each point needs, by their name as a measure."""
        return {asked.measure: asked for asked in self.replay_of.values()} if self.truth else {}

    @property
    def question_axes(self) -> tuple[Axis, ...]:
        """The estimator axes along which the truth changes too."""
        return tuple(axis for axis in self.estimator_axes if axis.settings(0).keys() & QUESTION_KEYS)

    @property
    def measures(self) -> list[str]:
        return [LEARNING] if self.learning else [ACTIVITY, *self.truths, *self.estimators]

    def columns(self, measure: str) -> dict[str, Column]:
        """A measure's variables. All estimators have the same ones, and so have all replays."""
        if measure in (ACTIVITY, LEARNING):
            return OF_ACTIVITY if measure == ACTIVITY else OF_LEARNING
        per_spike = any(options.per_spike for options in self.estimators.values())
        return of_truths(per_spike) if measure in self.truths else of_estimates(per_spike)

    def horizon_labels(self, measure: str) -> Labels:
        """The one inner dimension that differs between measures: there, if a measure has listed horizons."""
        asked = self.truths.get(measure) or self.estimators.get(measure)
        return {"horizon": np.array(asked.horizon)} if asked and isinstance(asked.horizon, tuple) else {}

    def identity(self, text: Callable[[Any], str] = key_of) -> dict[str, Any]:
        """All that shapes the numbers, but for the axes' values. Equal identities may share a folder."""
        fixed = dict(self.fixed)
        if isinstance(fixed.get("model"), Network):
            network = fixed.pop("model")
            fixed = {"model": network.name, "reward": network.reward, "network": network.json} | fixed
        options = {} if self.learning else asdict(Options()) | {**self.estimate, **self.selection}
        fixed |= {key: value for key, value in options.items() if key not in self.names}
        own = {name: getattr(self, name) for name in ("replicates", "seed", "pool", "truth", "engine")}
        return {
            "axes": sorted(self.names),
            **{key: text(value) for key, value in fixed.items()},
            **own,
            "neurons": key_of(self.neurons),
            "precision": getattr(self.precision, "__name__", str(self.precision)),
        }


def _settings_at(axes: tuple[Axis, ...], place: Any) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for axis, at in zip(axes, place, strict=True):
        settings |= axis.settings(at)
    return settings


def measure_of(options: Options) -> str:
    return json.dumps(asdict(options))


def _options(settings: dict[str, Any]) -> Options:
    """The baselines fit nothing locally, so one estimate serves every bandwidth, order and kernel."""
    for key in ("bandwidth", "horizon"):  # TOML has no None
        if isinstance(settings.get(key), str) and settings[key] == "auto":
            settings[key] = None
    if isinstance(settings.get("horizon"), Quantity):  # from a range
        settings["horizon"] = seconds("horizon", settings["horizon"])
    local = Options(**{**settings, "method": "discontinuity"})
    if settings["method"] == local.method:
        return local
    return Options(**{key: value for key, value in settings.items() if key not in _OF_LOCAL_FITS})
