"""Learning at a sweep's points. Points that differ only in numbers and rate learn side by side."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from ..learning.curves import History
from ..learning.learner import Learner
from ..learning.loop import decay_time, rates, train
from ..learning.regression import Discontinuity
from ..learning.rule import Rule
from ..learning.rules import BY_NAME, make_rule
from ..learning.task import Task
from ..model.network import Network
from ..model.reward import Expression
from ..model.units import seconds
from ..support.checks import choice, number
from ..support.identity import parameters_of

OF_LOOP = ("rule", "rate", "decay", "start")
FINAL_SHARE = 0.1  # of the duration


def _options_of(rule: Any) -> list[str]:
    kind = BY_NAME[choice("rule", rule, BY_NAME)] if isinstance(rule, str) else rule
    return list(parameters_of(kind)) if isinstance(kind, type) else []


def learning_keys(rules: Iterable[Any]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*OF_LOOP, *(name for rule in rules for name in _options_of(rule))]))


def default_to_automatic(rules: Iterable[Any]) -> bool:
    """Whether some of these rules take a `bandwidth`, and each of those is automatic without one."""
    takers = [rule for rule in rules if "bandwidth" in _options_of(rule)]
    return bool(takers) and all(map(_is_automatic_by_default, takers))


def _is_automatic_by_default(rule: Any) -> bool:
    kind = BY_NAME[rule] if isinstance(rule, str) else rule
    default = parameters_of(kind)["bandwidth"].default
    return issubclass(kind, Discontinuity) and default is None


def checked_rule(settings: Mapping[str, Any]) -> Rule:
    """A point's rule. It gets only the options that it has, so that rules can share a grid."""
    if settings.get("rate") is not None:
        number("rate", settings["rate"], 0)
    if settings.get("decay") is not None:
        seconds("decay", settings["decay"])
    own = _options_of(settings["rule"])
    return make_rule(settings["rule"], {name: value for name, value in settings.items() if name in own})


def learner(networks: list[Network], settings: Mapping[str, Any], runs: int, **running: Any) -> Learner:
    start = settings.get("start")
    if start is not None and len(networks) > 1 and np.ndim(start) == 2 and len(start) > 1:
        start = np.tile(start, (len(networks), 1))
    return Learner(Task(networks[0]), networks, checked_rule(settings), runs, start, **running)


def companions(
    lane_groups: list[list[int]], networks: list[Network], settings: list[dict[str, Any]]
) -> list[list[int]]:
    """The groups, cut so that each point learns in company just as it would alone."""
    groups: dict[Any, list[int]] = {}
    for group in lane_groups:
        for place in group:
            network = networks[place]
            # Gains without stated bounds take them from their start, and functions see all lanes at once.
            gains = [layer.values["w"].value.tobytes() for layer in network.layers if "w" in layer.values]
            bounds = () if network.learning.weights else tuple(gains)
            apart = group[0] if isinstance(network.reward, Expression) else -1 - place
            key = (apart, network.learning, bounds, network.reward_lag, settings[place].get("rate") is None)
            groups.setdefault(key, []).append(place)
    return list(groups.values())


def learned(
    networks: list[Network],
    settings: list[dict[str, Any]],
    runs: int,
    tick: Callable[[float], None],
    **running: Any,
) -> dict[str, np.ndarray]:
    """How each run ended, over (point, run, weight or 1). A run that stopped early has no reward."""
    first = settings[0]
    new = partial(learner, networks, first, runs, **running)
    history = History(lanes := new())
    given = None if first.get("rate") is None else np.repeat([own["rate"] for own in settings], runs)
    lanes.rate = rates(given, networks, checked_rule(first), new, lanes.runs)
    train(history, decay_time(first.get("decay"), given, networks[0], lanes.rule), progress=tick)
    curves = history.arrays()
    time, lengths = curves["time"][1:], np.diff(curves["time"])
    rewards = {}
    for name, since in (("mean_reward", 0), ("final_reward", (1 - FINAL_SHARE) * time[-1])):
        used = time > since + 1e-9
        total = (curves["reward"][:, 1:][:, used] * lengths[used]).cumsum(axis=1)[:, -1]
        rewards[name] = np.where(curves["problem"] == "", total / lengths[used].sum(), np.nan)
    ended = {
        "final_weights": curves["weights"][:, -1],
        "learning_rate": curves["rate"],
        "problem": curves["problem"],
    }
    return {name: values.reshape(len(networks), runs, -1) for name, values in (rewards | ended).items()}
