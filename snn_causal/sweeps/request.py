"""From the arguments of `sweep` to a plan."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..estimators.options import flag
from ..model import presets
from ..model.files import build_network, own_arguments
from ..model.frozen import mapping
from ..model.settings import keys
from ..simulation.question import OUTCOMES
from ..support.checks import choice, whole
from .axes import MAX_POINTS, Axis, joined, make_axis
from .learning import learning_keys
from .plan import ESTIMATOR_KEYS, PRESET_SEED, Plan
from .questions import SELECTION_KEYS

METHODS = ("discontinuity", "observed")


def make_plan(
    model: Any,
    grid: Mapping[str, Any] | None,
    duration: Any,
    replicates: int,
    seed: int,
    engine: str,
    *,
    together: Any,
    settings: Mapping[str, Any] | None,
    estimate: Mapping[str, Any] | None,
    learn: Mapping[str, Any] | None,
    pool: bool,
    truth: bool,
    neurons: Any,
    precision: Any,
) -> Plan:
    """The arguments are those of `sweep`, which holds their defaults."""
    grid = dict(mapping("grid", {} if grid is None else grid))
    settings = dict(mapping("settings", {} if settings is None else settings))
    estimate = dict(mapping("estimate", {} if estimate is None else estimate))
    for key in estimate:
        choice("estimate: key", key, (*ESTIMATOR_KEYS, *SELECTION_KEYS))
    given = estimate if learn is None else dict(mapping("learn", learn))
    _check_placement(grid, settings, given)
    compared, usual = ("method", METHODS) if learn is None else ("rule", METHODS[0])
    values = grid.pop(compared, given.pop(compared, usual))
    grid[compared] = values if isinstance(values, list | tuple | np.ndarray | Mapping) else [values]
    learning: tuple[str, ...] = ()
    estimating = ESTIMATOR_KEYS
    if learn is not None:
        if estimate or neurons is not None or engine != "fused":
            raise ValueError("learn came with estimate, neurons or engine, which it can't use; drop those")
        learning, estimating, pool, truth = (
            learning_keys(make_axis("rule", grid["rule"]).values),
            (),
            False,
            False,
        )
        for key in given:
            choice("learn: key", key, learning)
    for key in settings:
        if key in (*learning, *estimating):
            table = "learn" if learning else "estimate"
            raise ValueError(
                f"settings has {key}; give it under {table}, or name its owner, as in layer.{key}"
            )
    axes = joined([_with_models(make_axis(name, values)) for name, values in grid.items()], together)
    _check_followers(axes, compared, estimating)
    if (points := math.prod(map(len, axes))) > MAX_POINTS:
        raise ValueError(f"grid has {points:,} combinations; the limit is {MAX_POINTS:,}, so split the sweep")
    fixed = {"model": _loaded(model), "duration": duration, **settings, **(given if learning else {})}
    selection = {key: estimate.pop(key, None) for key in SELECTION_KEYS}
    plan = Plan(
        tuple(axis for axis in axes if axis.name not in estimating),
        tuple(axis for axis in axes if axis.name in estimating),
        tuple(axis.name for axis in axes),
        {key: value for key, value in fixed.items() if key not in grid},
        estimate,
        {key: flag(key, value) for key, value in selection.items() if value is not None},
        learning,
        whole("replicates", replicates, 1, 2**32),
        whole("seed", seed, 0, 9e18),
        flag("pool", pool),
        flag("truth", truth),
        neurons,
        engine,
        precision,
    )
    _check_questions(plan)
    return plan


def _loaded(model: Any) -> Any:
    """A model file is read once and here, so that workers need not see it."""
    if isinstance(model, str | os.PathLike) and model not in presets.__all__:
        return build_network(model, {})
    return model


def _with_models(axis: Axis) -> Axis:
    return replace(axis, values=tuple(map(_loaded, axis.values))) if axis.name == "model" else axis


def _check_followers(axes: list[Axis], compared: str, estimating: tuple[str, ...]) -> None:
    for axis in axes:
        for follower in axis.followers:
            if follower.name == compared:
                raise ValueError(f"together has {compared} after {axis.name}; name {compared} first")
            if (follower.name in estimating) != (axis.name in estimating):
                raise ValueError(
                    f"together has {axis.name} with {follower.name}, but an option of the estimator moves"
                    " only with other such options; cross them, which simulates nothing more"
                )


def _check_questions(plan: Plan) -> None:
    """All estimators must give results of one shape, and ask what a replay can answer."""
    outcomes = {choice("outcome", options.outcome, OUTCOMES) for options in plan.cells}
    if "reward" in outcomes and len(outcomes) > 1:
        raise ValueError(
            "axis outcome has 'reward' beside an outcome with a value for each neuron, and their results"
            " differ in shape; make a sweep for each"
        )
    if "horizon" in plan.names and any(isinstance(options.horizon, tuple) for options in plan.cells):
        raise ValueError("axis horizon has a list among its values; give one time for each")


def _check_placement(grid: dict[str, Any], settings: dict[str, Any], options: dict[str, Any]) -> None:
    for key in [*settings, *options]:
        if key in grid:
            raise ValueError(f"{key} is both an axis and a fixed setting; give it once")
    if "seed" in grid or "seed" in settings or "replicates" in grid:
        raise ValueError(
            "seed and replicates belong to the whole sweep; for other noise, raise replicates and set pool to"
            f" false, and for a preset's random weights, use {PRESET_SEED}"
        )
    for key in SELECTION_KEYS:
        if key in grid or key in settings:
            raise ValueError(f"{key} holds for the whole sweep; give it once, under estimate")
    for key in settings:
        if key in ("model", "duration"):
            raise ValueError(f"settings has {key}; give it beside the grid")


def check_names(plan: Plan) -> None:
    """Refuse a misspelt axis, and propose the nearest of all that can be one."""
    model = plan.settings([0] * len(plan.axes))["model"]
    own = [PRESET_SEED if name == "seed" else name for name in own_arguments(model)]
    known = [*own, *(plan.learning or ESTIMATOR_KEYS), "model", "duration", *keys(build_network(model, {}))]
    for name in plan.names:
        choice("axis", re.sub(r"\[.*\]$", "", name), dict.fromkeys(known))
