"""One axis of a grid: its values, their labels in the result, and their keys in a stored sweep."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..learning.rule import Rule
from ..model.network import Network
from ..model.reward import Expression
from ..model.units import NONE, TIME, Quantity, as_quantity, unit_name
from ..support.checks import choice, shown, whole
from ..support.identity import fingerprint, name_of

MAX_POINTS = 10_000_000
LONGEST_KEY = 200
LABELLED = ("model", "reward", "rule")  # given as a dictionary, these are values by label, not a range
_RANGE = ("from", "to", "count", "step", "scale")
_TIMES = ("window", "dt", "duration", "trace_tau", "refractory", "delay", "decay", "horizon")


@dataclass(frozen=True)
class Axis:
    """A dimension of the results. Its `followers` are settings that move in step with it."""

    name: str
    values: tuple[Any, ...]
    labels: tuple[str, ...] = ()  # the user's own, if any
    followers: tuple[Axis, ...] = ()

    def __len__(self) -> int:
        return len(self.values)

    @property
    def members(self) -> tuple[Axis, ...]:
        return self, *self.followers

    def settings(self, place: int) -> dict[str, Any]:
        return {member.name: member.values[place] for member in self.members}

    def holding(self, name: str, value: Any) -> Axis:
        """The same axis, with this setting at one value throughout, if it has the setting."""
        values = (value,) * len(self) if self.name == name else self.values
        followers = tuple(follower.holding(name, value) for follower in self.followers)
        return replace(self, values=values, followers=followers)

    @cached_property
    def keys(self) -> list[str]:
        return [key_of(value) for value in self.values]

    @cached_property
    def places(self) -> dict[tuple[str, ...], int]:
        """Each place along the axis, by the keys that its members have there."""
        keys = zip(*(member.keys for member in self.members), strict=True)
        return {key: place for place, key in enumerate(keys)}

    @property
    def coordinates(self) -> dict[str, tuple[str, np.ndarray, dict[str, str]]]:
        """For xarray: each member's labels and units, along this dimension."""
        labels, units = self._labels_and_units()
        if labels.dtype.kind == "U":  # two functions or networks may share a name
            counts = Counter(labels)
            labels = np.array(
                [f"{text} #{at}" if counts[text] > 1 else text for at, text in enumerate(labels)]
            )
        following = {each.name: (self.name, *each._labels_and_units()) for each in self.followers}
        return {self.name: (self.name, labels, units), **following}

    def _labels_and_units(self) -> tuple[np.ndarray, dict[str, str]]:
        """The user's labels; or flags, or numbers in SI units, if all values are; otherwise text."""
        if self.labels or all(isinstance(value, bool) for value in self.values):
            return np.array(self.labels or self.values), {}
        numbers = [found for value in self.values if (found := _quantity(value)) and not found.value.ndim]
        if len(numbers) < len(self):
            return np.array([_label(value) for value in self.values]), {}
        owner, _, field = self.name.rpartition(".")
        usual = TIME if field in _TIMES or "episode" in (owner, field) else NONE
        dims = next((number.dims for number in numbers if number.dims != NONE), usual)
        units = {} if dims == NONE else {"units": "s" if dims == TIME else unit_name(dims)}
        counted = all(isinstance(value, int) for value in self.values)
        return np.array(self.values if counted else [number.value for number in numbers]), units

    def require_distinct(self) -> None:
        key, count = Counter(self.keys).most_common(1)[0]
        if count > 1:
            remedy = (
                "in together, first name an axis whose values differ" if self.followers else "give it once"
            )
            raise ValueError(f"axis {self.at(self.keys.index(key))} comes {count} times; {remedy}")

    def at(self, place: int) -> str:
        """One of its points, for a message."""
        return ", ".join(
            f"{each.name} = {each.labels[place] if each.labels else _label(each.values[place])}"
            for each in self.members
        )


def make_axis(name: Any, given: Any) -> Axis:
    """From a list, an array, a range such as {"from": 2, "to": 20, "count": 19}, or values by label."""
    if not isinstance(name, str):
        raise TypeError(f"axis {shown(name)} has no name; name it as a setting, such as 'correlation'")
    labels: tuple[str, ...] = ()
    if isinstance(given, Mapping) and name in LABELLED:
        labels, given = tuple(map(str, given)), list(given.values())
    elif isinstance(given, Mapping):
        given = _range(name, given)
    if not (isinstance(given, list | tuple | range) or (hasattr(given, "__array__") and np.ndim(given))):
        raise TypeError(f"axis {name} is {shown(given)}; give a list of values, or from, to and count")
    if not 0 < len(given) <= MAX_POINTS:
        raise ValueError(f"axis {name} has {len(given):,} values; give from 1 to {MAX_POINTS:,}")
    items = given.to_numpy() if hasattr(given, "to_numpy") else given
    return Axis(name, tuple(item.item() if isinstance(item, np.generic) else item for item in items), labels)


def joined(axes: list[Axis], together: Any) -> list[Axis]:
    """The grid's dimensions. In each list of names in `together`, the later axes follow the first."""
    by_name = {axis.name: axis for axis in axes}
    free = list(by_name)
    for names in _groups(together):
        for name in names:
            if choice("together: axis", name, (axis.name for axis in axes)) not in free:
                raise ValueError(f"together names {name} twice; put all axes that move with it in one list")
            free.remove(name)
        leader, *followers = (by_name[name] for name in names)
        for follower in followers:
            if len(follower) != len(leader):
                raise ValueError(
                    f"together: {leader.name} has {len(leader)} values and {follower.name} has"
                    f" {len(follower)}; give them equally many"
                )
            del by_name[follower.name]
        by_name[leader.name] = replace(leader, followers=tuple(followers))
    for axis in by_name.values():
        if not any(callable(getattr(value, "reward", value)) for value in axis.values):
            axis.require_distinct()  # functions are compared only where they are stored
    return list(by_name.values())


def _groups(together: Any) -> list[Any]:
    """Lists of names. One list may stand alone."""
    is_list = isinstance(together, list | tuple)
    groups = [together] if is_list and any(isinstance(item, str) for item in together) else together
    if not is_list or not all(isinstance(names, list | tuple) and len(names) > 1 for names in groups):
        raise TypeError(
            f"together is {shown(together)}; give a list of two or more axes, or several such lists"
        )
    return list(groups)


def _range(name: str, given: Mapping[str, Any]) -> list[Any]:
    for key in given:
        choice(f"axis {name}: key", key, _RANGE)
    if "from" not in given or "to" not in given or ("count" in given) == ("step" in given):
        raise ValueError(f"axis {name} is {shown(dict(given))}; give from, to, and either count or step")
    fields = [key for key in ("from", "to", "step") if key in given]
    ends = as_quantity(f"axis {name}: {', '.join(fields)}", [given[key] for key in fields])
    if ends.value.ndim > 1:
        raise ValueError(f"axis {name} is {shown(dict(given))}; a range runs between single values")
    first, last, *step = ends.value.tolist()
    log = choice(f"axis {name}: scale", given.get("scale", "linear"), ("linear", "log")) == "log"
    if log and (step or min(first, last) <= 0):
        raise ValueError(f"axis {name} is {shown(dict(given))}; a log range needs a count, and ends above 0")
    if step:
        steps = (last - first) / step[0] if step[0] else math.inf
        if not 0 <= steps < MAX_POINTS or abs(steps - round(steps)) > 1e-6:
            raise ValueError(
                f"axis {name}: step is {shown(given['step'])}; give one that leads from"
                f" {shown(given['from'])} to {shown(given['to'])} in under {MAX_POINTS:,} whole steps"
            )
    count = round(steps) + 1 if step else whole(f"axis {name}: count", given["count"], 2, MAX_POINTS)
    spaced = (np.geomspace if log else np.linspace)(first, last, count)
    if not log:
        spaced[abs(spaced) < 1e-14 * abs(last - first)] = 0
    values = [float(f"{value:.12g}") for value in spaced]  # 0.3, as a list would spell it
    if ends.dims != NONE:
        return [Quantity(np.array(value), ends.dims) for value in values]
    return list(map(int, values)) if all(value.is_integer() for value in values) else values


def _quantity(value: Any) -> Quantity | None:
    with suppress(ValueError, TypeError, SyntaxError):
        return None if callable(value) else as_quantity("", value)
    return None


def key_of(value: Any) -> str:
    """Text that two values share when they mean the same, as "20 ms" and 0.02 do."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return repr(value + 0.0) if abs(value) < 2**53 else repr(value)
    if isinstance(value, Network):
        text = value.json + key_of(value.reward)
    elif isinstance(value, Expression):
        text = ", ".join([value.text, *(f"{k} = {key_of(v)}" for k, v in sorted(value.constants.items()))])
    elif callable(value):
        text = fingerprint(value)
    elif found := _quantity(value):
        text = json.dumps((found.value + 0.0).tolist())
    elif isinstance(value, list | tuple | np.ndarray):
        text = f"[{', '.join(map(key_of, value))}]"
    elif isinstance(value, str | bool | np.generic | None):
        text = "auto" if value is None else str(value)
    else:
        text = fingerprint(value)
    return text if len(text) <= LONGEST_KEY else f"sha256 {hashlib.sha256(text.encode()).hexdigest()[:32]}"


def _label(value: Any) -> str:
    if isinstance(value, Network):
        return value.name
    if isinstance(value, Rule):
        return value.name
    if callable(value) and not isinstance(value, Expression):
        return name_of(value)
    if isinstance(value, list | tuple | np.ndarray) and (found := _quantity(value)):
        return repr(found)
    return "auto" if value is None else str(value)
