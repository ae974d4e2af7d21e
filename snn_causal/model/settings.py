"""The key grammar that `Network.set`, `--set` and sweep axes share: [part.]name[[index]]."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..support.checks import choice, number, shown
from .episodes import checked_episode
from .inputs import Input, Poisson, SpikeTimes
from .layer import ALIASES, Layer
from .projection import Projection
from .reward import Expression
from .units import NONE, Quantity, as_quantity, as_value

_KEY = re.compile(r"(?P<name>\w+(?:\.\w+)?)(?:\[(?P<index> *\d+ *(?:, *\d+ *)?)\])?")
OF_NETWORK = ("window", "dt", "trace_tau", "reward", "reward_noise", "reward_lag", "goal", "episode")
_OF_PROJECTION = ("weights", "delay", "probability", "spread", "seed", "scale")
Network = Any  # its module imports this one
Part = Layer | Input | Projection


def _of_synapses(projection: Projection) -> list[str]:
    return [
        name for model in (projection.synapse, projection.plasticity) if model for name in model.parameters
    ]


def _by_bare_name(part: Part) -> list[str]:
    """A projection's own fields must be named in full, but not its synapse model's constants."""
    if isinstance(part, Projection):
        return [
            name for name in (part.synapse.parameters if part.synapse else ()) if name not in _OF_PROJECTION
        ]
    return _settable(part)


def _settable(part: Part) -> list[str]:
    if isinstance(part, Projection):
        return [*_OF_PROJECTION, *_of_synapses(part)]
    if isinstance(part, Poisson | SpikeTimes):
        return ["rate", "shared", "size", *part.parameters] if isinstance(part, Poisson) else []
    aliases = [alias for alias, name in ALIASES.items() if name in part.values]
    return [*aliases, *(["correlation"] if part.neuron.correlated_noise else []), *part.values, "size"]


def keys(network: Network) -> list[str]:
    """Every key that can be set. A bare name sets it in each layer, input and synapse model that has it."""
    bare = [name for part in (*network.groups.values(), *network.projections) for name in _by_bare_name(part)]
    qualified = [f"{part.name}.{name}" for part in network.parts for name in _settable(part)]
    constants = [f"reward.{name}" for name in getattr(network.reward, "constants", ())]
    return list(
        dict.fromkeys(
            [
                *bare,
                *OF_NETWORK,
                *qualified,
                *constants,
                *(f"episode.{phase}" for phase in network.episode),
                "stimulus.order",
                "stimulus.rest",
                "stimulus.hold",
                "learning.baseline",
            ]
        )
    )


def changed(network: Network, settings: Mapping[str, Any]) -> Network:
    """All settings take effect together, so `dt` and `window` can change in any order."""
    known = keys(network)
    fields: dict[str, Any] = {}
    updates: dict[str, dict[str, Any]] = {part.name: {} for part in network.parts}
    for key, value in sorted(settings.items(), key=lambda item: ("[" in str(item[0]), "." in str(item[0]))):
        if not (match := _KEY.fullmatch(str(key))):
            raise ValueError(f"setting {shown(key)} is malformed; write it like weights[0] or layer.tau")
        owner, _, name = choice("setting", match["name"], known).rpartition(".")
        index = tuple(map(int, match["index"].split(","))) if match["index"] else ()
        if owner == "reward":
            reward = fields.get("reward", network.reward)
            reward = Expression(reward, **network.reward.constants) if isinstance(reward, str) else reward
            value = _patched(key, as_quantity(key, reward.constants[name]), index, value)
            fields["reward"] = Expression(reward.text, **{**reward.constants, name: value})
        elif owner == "episode" and name in network.episode and not index:
            fields["episode"] = {**checked_episode(fields.get("episode", network.episode)), name: value}
        elif owner in ("stimulus", "learning") or (not owner and name in OF_NETWORK):
            if index:
                raise ValueError(f"setting {key} has an index, but {name} is one value; drop the index")
            if owner:
                name, value = owner, replace(fields.get(owner, getattr(network, owner)), **{name: value})
            fields[name] = value
        elif key == "weights" and network.projections:
            raise ValueError(
                "setting weights is ambiguous in a network with projections; write w for the neurons' input"
                f" gain, or name a projection, as in {network.projections[0].name}.weights or"
                f" {network.projections[0].name}.scale"
            )
        else:
            everyone = (*network.groups.values(), *network.projections)
            parts = [
                part for part in everyone if (part.name == owner if owner else name in _by_bare_name(part))
            ]
            _update(updates, parts, key, name, index, value)
    if isinstance(fields.get("reward"), str):
        fields["reward"] = Expression(fields["reward"], **getattr(network.reward, "constants", {}))
    if "reward" in settings:  # these went with the old reward
        fields["learning"] = replace(
            fields.get("learning", network.learning), rates={}, decay=None, spike_reward=None
        )
    for kind in ("layers", "inputs", "projections"):
        fields[kind] = [_rebuilt(part, updates[part.name]) for part in getattr(network, kind)]
    return replace(network, **fields)


def _update(
    updates: dict[str, dict[str, Any]],
    parts: list[Part],
    key: str,
    name: str,
    index: tuple[int, ...],
    value: Any,
) -> None:
    if len(parts) > 1 and (index or isinstance(value, list | tuple) or np.ndim(value)):
        raise ValueError(f"setting {key} fits several layers; name one, as in {parts[0].name}.{key}")
    for part in parts:
        own = updates[part.name]
        current: Any
        shape: tuple[int, ...]
        if isinstance(part, Layer) and name not in ("correlation", "size"):
            field, shape = part.parameter(name), (part.size,)
            current = part.values[field]
        else:
            field, current, shape = (
                name,
                getattr(part, name, None),
                (part.size,) if isinstance(part, Poisson) else (),
            )
        if index:
            if type(current) is not Quantity:
                raise ValueError(f"setting {key} has an index, but {name} can only be set whole; drop it")
            current = as_quantity(key, own.get(field, current), current.dims)
            current = Quantity(np.broadcast_to(current.value, current.value.shape or shape), current.dims)
        own[field] = _patched(key, current, index, value)


def _patched(key: str, current: Any, index: tuple[int, ...], value: Any) -> Any:
    if not index:
        return value
    array = current.value.copy()
    if len(index) != array.ndim or any(i >= n for i, n in zip(index, array.shape, strict=True)):
        raise ValueError(f"setting {key} is outside the shape {array.shape}; indices start at 0")
    item = as_quantity(key, value, current.dims if array.any() or current.dims != NONE else None)
    if item.value.ndim:
        raise ValueError(f"{key} is {shown(value)}; give one value")
    array[index] = item.value
    return Quantity(array, item.dims)


def _rebuilt(part: Any, updates: dict[str, Any]) -> Part:
    if not updates:
        return part
    if isinstance(part, Layer):
        own: dict[str, Any] = {name: updates.pop(name) for name in ("correlation", "size") if name in updates}
        return replace(part, parameters={**part.parameters, **updates}, **own)
    if isinstance(part, Poisson):
        own = {
            name: as_value(name, updates.pop(name), old.dims)
            for name, old in part.parameters.items()
            if name in updates
        }
        updates["parameters"] = {**part.parameters, **own}
    for field in ("synapse", "plasticity"):
        if model := getattr(part, field, None):
            old = model.parameters
            new = {name: as_value(name, updates.pop(name), old[name].dims) for name in old if name in updates}
            updates[field] = replace(model, parameters={**old, **new})
    if "scale" in updates:
        factor = number(f"{part.name}.scale", updates.pop("scale"), 0)
        return _scaled(replace(part, **updates), factor)
    return replace(part, **updates)


def _scaled(projection: Projection, factor: float) -> Projection:
    """The same synapses, each with its weight times `factor`."""
    weights, times = projection.weights, Quantity(np.array(factor))
    scaled = weights * times if isinstance(weights, Quantity) else replace(weights, data=weights.data * times)
    return replace(projection, weights=scaled, spread=projection.spread * times)
