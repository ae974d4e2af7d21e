"""What all descriptions share: they are frozen, and compare by content."""

import dataclasses
import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ..support.checks import shown
from .reward import Expression
from .units import NONE, Quantity, Signal, unit_name

LISTED = 2000  # larger arrays are described by their checksum
# Marks a field that is described only where it is set. Checkpoints and sweeps know a network by that.
WHEN_SET = {"described": "when set"}


class Table[Item](Mapping[str, Item]):
    """A mapping that can't be changed, and that pickles."""

    def __init__(self, items: Mapping[str, Item]) -> None:
        self._items = dict(items)

    def __getitem__(self, key: str) -> Item:
        return self._items[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return repr(self._items)


class Description:
    """Base of the frozen dataclasses that describe a network."""

    def _settle(self, **fields: Any) -> None:
        """Store checked fields during `__post_init__`."""
        self.__dict__.update(fields)

    @cached_property
    def json(self) -> str:
        """Every setting, as results carry it."""
        return json.dumps(_plain(self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.json == other.json

    def __hash__(self) -> int:
        return hash(self.json)


def _plain(value: Any) -> Any:
    match value:
        case Signal():
            return {"signal": _plain(Quantity(value.value, value.dims)), "dt": value.dt, "start": value.start}
        case Quantity():
            number = _plain(value.value)
            return number if value.dims == NONE else {"value": number, "unit": unit_name(value.dims)}
        case np.ndarray() if value.size > LISTED:
            return {
                "shape": value.shape,
                "sha256": hashlib.sha256(np.ascontiguousarray(value).data).hexdigest(),
            }
        case np.ndarray():
            return value.tolist()
        case Expression():
            return {"expression": value.text, **_plain(value.constants)}
        case Mapping():
            return {key: _plain(item) for key, item in value.items()}
        case tuple():
            return [_plain(item) for item in value]
    if dataclasses.is_dataclass(value):
        fields = [f for f in dataclasses.fields(value) if f.metadata != WHEN_SET or getattr(value, f.name)]
        return {field.name: _plain(getattr(value, field.name)) for field in fields}
    if callable(value):
        return {"function": getattr(value, "__qualname__", type(value).__qualname__)}
    return value


def identifier(field: str, name: Any) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", name):
        raise ValueError(f"{field} is {shown(name)}; use letters, digits and _, starting with a letter")
    return name


def mapping(field: str, given: Any) -> Mapping[str, Any]:
    if not isinstance(given, Mapping):
        raise TypeError(f"{field} is {shown(given)}; give a dictionary of names and values")
    return given
