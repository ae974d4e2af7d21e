"""Numbers with units. Inside, all is SI; Brian2 is loaded only for units other than time and rate."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from ..support.brian import brian2
from ..support.checks import shown
from .expressions import evaluate, names_in, parse

Dimensions = tuple[float, ...]
_BASE = ("metre", "kilogram", "second", "amp", "kelvin", "mole", "candle")  # Brian2's order
NONE: Dimensions = (0, 0, 0, 0, 0, 0, 0)
TIME: Dimensions = (0, 0, 1, 0, 0, 0, 0)
RATE: Dimensions = (0, 0, -1, 0, 0, 0, 0)
_NAMED = {
    NONE: "1",
    RATE: "Hz",
    (2, 1, -3, -1, 0, 0, 0): "volt",
    (-2, -1, 3, 2, 0, 0, 0): "siemens",
    (-2, -1, 4, 2, 0, 0, 0): "farad",
    (2, 1, -3, -2, 0, 0, 0): "ohm",
}
_TIMES = {"s": 1.0, "second": 1.0, "ms": 1e-3, "us": 1e-6}
_SYMBOLS = {"V": "volt", "A": "amp", "S": "siemens", "F": "farad"}
_MICRO = str.maketrans("µμ", "uu")
_NUMBER_THEN_UNIT = re.compile(
    r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*\*?\s*(|[/(A-Za-z].*)", re.DOTALL
)


@dataclass(frozen=True, eq=False)
class Quantity:
    """A read-only array in SI units."""

    value: np.ndarray
    dims: Dimensions = NONE

    def __mul__(self, other: Quantity) -> Quantity:
        return Quantity(self.value * other.value, tuple(map(float, np.add(self.dims, other.dims))))

    def __pow__(self, other: Quantity) -> Quantity:
        return Quantity(self.value**other.value, tuple(float(d * other.value) for d in self.dims))

    def __truediv__(self, other: Quantity) -> Quantity:
        return self * other ** Quantity(np.array(-1.0))

    def __neg__(self) -> Quantity:
        return Quantity(-self.value, self.dims)

    def __repr__(self) -> str:
        text = np.array2string(self.value, threshold=6, separator=", ", formatter={"all": "{:g}".format})
        return " ".join(text.split()) + ("" if self.dims == NONE else f" {unit_name(self.dims)}")


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Signal(Quantity):
    """Values over time, to give in place of a parameter's or a rate's one value.

    In equations, the parameter's name is its value now. `sample(name, time, column)` reads any other.

    Parameters
    ----------
    values : array_like
        Over (time,), or (time, neuron). They may have a unit. The last one stays for good.
    dt : time
        How long each value holds.
    start : time
        When the first one begins.

    Examples
    --------
    >>> ramp = sc.Signal([0, 1, 2, 3], dt="250 ms")
    >>> sc.Layer("cells", 2, parameters={"x": ramp}).values["x"]
    4 values, 0.25 s apart
    """

    dt: float = 1.0
    start: float = 0.0

    def __init__(self, values: Any, dt: Any, start: Any = 0.0) -> None:
        table, begin = as_quantity("signal values", values), as_quantity("signal start", start, TIME).value
        if table.value.ndim not in (1, 2) or not table.value.size:
            raise ValueError(f"signal values have shape {table.value.shape}; give (time,) or (time, neuron)")
        self.__dict__.update(
            value=table.value, dims=table.dims, dt=seconds("signal dt", dt), start=float(begin)
        )

    def __repr__(self) -> str:
        return f"{len(self.value):,} values, {self.dt:g} s apart"


def unit_name(dims: Dimensions) -> str:
    """The SI unit, as Brian2's equations spell it."""
    powers = [(base, power) for base, power in zip(_BASE, dims, strict=True) if power]
    return _NAMED.get(dims) or "*".join(base if p == 1 else f"{base}**{p:g}" for base, p in powers)


def dimensions(dim: Any) -> Dimensions:
    """The powers of the base units in a Brian2 `Dimension`."""
    return tuple(dim.get_dimension(symbol) for symbol in ("m", "kg", "s", "A", "K", "mol", "cd"))


def is_quantity(text: str) -> bool:
    """Whether text such as "2*ms" is a number and units alone."""
    match = _NUMBER_THEN_UNIT.fullmatch(text.translate(_MICRO))
    return bool(match) and all(map(named_unit, re.findall(r"[A-Za-z_]\w*", match[2] if match else "")))


@cache
def named_unit(name: str) -> Quantity | None:
    if name in _TIMES:
        return Quantity(np.array(_TIMES[name]), TIME)
    if name == "Hz":
        return Quantity(np.array(1.0), RATE)
    found = brian2().core.namespace.DEFAULT_UNITS.get(_SYMBOLS.get(name, name))
    return None if found is None else Quantity(np.asarray(found), dimensions(found.dim))


def unit(field: str, text: str) -> Quantity:
    """The unit that `text` spells, such as "mV" or "1/sqrt(second)"."""
    node = parse(f"{field}: unit", text, ["sqrt"])
    units = {name: named_unit(name) for name in names_in(node)}
    functions = {
        "Constant": lambda n: Quantity(np.array(float(n))),
        "sqrt": lambda q: q ** as_quantity("", 0.5),
    }
    try:
        with np.errstate(all="ignore"):
            result = evaluate(node, units, functions)
    except TypeError, AttributeError, KeyError:
        result = None
    if not isinstance(result, Quantity):
        raise ValueError(
            f"{field} has the unknown unit {shown(text.strip())}; use Brian2's, such as ms or mV"
        )
    return result


def as_value(field: str, given: Any, dims: Dimensions | None, dtype: str = "float") -> Quantity:
    """The value of a variable that may be declared "integer" or "boolean". It may be a `Signal`."""
    if isinstance(given, Mapping) and {"values", "dt"} <= given.keys() <= {"values", "dt", "start"}:
        given = Signal(**given)  # as a model file gives it
    if isinstance(given, Signal):
        return Signal(as_quantity(field, Quantity(given.value, given.dims), dims), given.dt, given.start)
    if dtype == "boolean" and not isinstance(given, Quantity) and np.asarray(given).dtype == bool:
        given = np.asarray(given, float)
    found = as_quantity(field, given, dims)
    allowed = {"float": found.value, "integer": np.rint(found.value), "boolean": found.value != 0}[dtype]
    if (found.value != allowed).any():
        raise ValueError(f"{field} is {shown(given)}, but it is declared {dtype}; give such a value")
    return found


def as_quantity(field: str, given: Any, dims: Dimensions | None = None) -> Quantity:
    """Numbers, Brian2 quantities, text such as "20 ms", or a list of those, checked against `dims`.

    A plain number stands for seconds or hertz. Other units must be stated, unless the value is 0.
    """
    found = _read(field, given)
    if not np.isfinite(found.value).all():
        raise ValueError(f"{field} is {shown(given)}; give finite numbers")
    found.value.flags.writeable = False
    if dims is None or dims == found.dims:
        return found
    if found.dims == NONE and (not any(dims[:2] + dims[3:]) or not found.value.any()):
        return Quantity(found.value, dims)
    wanted = "a plain number, with no unit" if dims == NONE else f"it in {unit_name(dims)} or a multiple"
    raise ValueError(f"{field} is {shown(given)}, which has the wrong unit; give {wanted}")


def _read(field: str, given: Any) -> Quantity:
    if isinstance(given, Signal):
        raise TypeError(f"{field} is a Signal; only a parameter or a rate can change over time")
    if isinstance(given, Quantity):
        return Quantity(np.asarray(given.value), given.dims)
    if isinstance(given, str) and (match := _NUMBER_THEN_UNIT.fullmatch(given.translate(_MICRO))):
        rest = match[2].strip()
        scale = unit(field, "1" + rest if rest[:1] in ("", "/") else rest)
        return Quantity(np.array(float(f"{float(match[1]) * scale.value:.15g}")), scale.dims)
    if isinstance(given, list | tuple) and not all(isinstance(item, int | float) for item in given):
        items = [_read(field, item) for item in given]
        dims = {item.dims for item in items if item.dims != NONE or item.value.any()} or {NONE}
        if len(dims) > 1 or len({item.value.shape for item in items}) > 1:
            raise ValueError(f"{field} is {shown(given)}; give every item the same unit and length")
        return Quantity(np.array([item.value for item in items]), dims.pop())
    if np.asarray(given).dtype.kind not in "iuf":
        raise TypeError(f'{field} is {shown(given)}; give a number, or text with a unit such as "20 ms"')
    return Quantity(np.array(given, dtype=float), dimensions(given.dim) if hasattr(given, "dim") else NONE)


def seconds(field: str, given: Any) -> float:
    """One positive time, in seconds."""
    value = as_quantity(field, given, TIME).value
    if value.ndim or value <= 0:
        raise ValueError(f"{field} is {shown(given)}; give one time above 0")
    return float(value)


def whole_steps(field: str, time: Any, dt: float) -> Any:
    """`time` (in seconds; one or an array) as a count of steps. A time off the grid is refused."""
    exact = np.asarray(time) / dt
    steps = np.rint(exact)
    wrong = (np.abs(exact - steps) > 1e-6 * np.minimum(exact, 1e3)) | (steps < 0) | (steps > 2**24)
    if wrong.any():
        raise ValueError(
            f"{field} is {np.extract(wrong, time)[0] * 1e3:g} ms; make it a whole number of steps of"
            f" dt = {dt * 1e3:g} ms, from 0 to {2**24:,} (a plain number is seconds)"
        )
    return steps.astype(np.int64) if steps.ndim else int(steps)
