"""Numbers from whatever a user hands over, together with their unit.

A unit is kept as its name. Names that differ only by an SI prefix convert; any others must be equal.
The libraries of units are recognised by their objects' types, so none of them is imported.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ..support.checks import shown

# Each way to write a prefix, with its power of ten, and each way to write a unit, with its symbol.
PREFIXES = {"": 0, "k": 3, "m": -3, "u": -6, "µ": -6, "μ": -6, "n": -9, "p": -12}
PREFIXES |= {"kilo": 3, "milli": -3, "micro": -6, "nano": -9, "pico": -12}
SYMBOLS = {
    **dict.fromkeys(("V", "volt", "volts", "Volt", "Volts"), "V"),
    **dict.fromkeys(("A", "amp", "amps", "ampere", "amperes"), "A"),
    **dict.fromkeys(("S", "siemens"), "S"),
    **dict.fromkeys(("s", "second", "seconds"), "s"),
    **dict.fromkeys(("Hz", "hertz"), "Hz"),
}
SCALES = {
    prefix + name: (symbol, power) for prefix, power in PREFIXES.items() for name, symbol in SYMBOLS.items()
}
BRIAN_DIMENSIONS = {"m^2 kg s^-3 A^-1": "V", "m^-2 kg^-1 s^3 A^2": "S", "s^-1": "Hz"}
NO_UNIT = {"", "1", "dimensionless", "count", "counts", "spikes"}
NUMBER_AND_UNIT = re.compile(r"\s*([-+]?[\d.]+(?:[eE][-+]?\d+)?+)\s*([^\W\d].*)")


class Measured(NamedTuple):
    """Floats, with NaN for what is missing, and the name of their unit, or None for plain numbers."""

    values: np.ndarray
    unit: str | None


def measured(field: str, given: Any) -> Measured:
    """Real numbers and their unit. Parts in different units are converted to the first one's.

    Parameters
    ----------
    field : str
        The argument's name, for messages.
    given : array_like
        Numbers, quantities or text such as "-50 mV": alone, in lists, or in pandas or xarray objects.

    Returns
    -------
    Measured
        Finite numbers or NaN, in the order given. Labels are not read.

    Examples
    --------
    >>> measured("threshold", ["-50 mV", "-0.04 V"])
    Measured(values=array([-50., -40.]), unit='mV')
    """
    found = _measured(field, given)
    infinite = np.isinf(found.values)
    if infinite.any():
        place = np.argwhere(infinite)[0].tolist()
        raise ValueError(f"{field}{place or ''} is infinite; give finite numbers, or NaN for a missing one")
    return found


def in_drive_units(field: str, given: Any, trials: xr.Dataset | None = None) -> Any:
    """A setting that is measured as the drive is, such as a bandwidth, in plain numbers.

    Parameters
    ----------
    field : str
        The setting's name, for messages.
    given : object
        A value, or a tuple or list of them. Whatever has no unit is returned as it is.
    trials : xarray.Dataset, optional
        The `units` attribute of their drive is the unit to convert to. With none, a unit is refused.

    Returns
    -------
    object
        `given`, with a float, or a list of them, in the place of each quantity.

    Examples
    --------
    >>> trials = sc.as_trials(drive=["-52 mV", "-47 mV"], reward=[0, 1], threshold="-50 mV")
    >>> in_drive_units("bandwidth", ("0.002 V", None), trials)
    (2.0, None)
    """
    if isinstance(given, tuple | list):
        return tuple(in_drive_units(field, side, trials) for side in given)
    if isinstance(given, str) and not NUMBER_AND_UNIT.fullmatch(given):
        return given
    found = _measured(field, given)
    if found.unit is None:
        return given
    return converted(field, found, None if trials is None else unit_of(trials["drive"])).tolist()


def unit_of(array: xr.DataArray) -> str | None:
    """The unit that an array's attributes state."""
    return _named(array.attrs.get("units", array.attrs.get("unit", "")))


def converted(field: str, setting: Measured, unit: str | None) -> np.ndarray:
    """A few numbers in the drive's unit, less the rounding error that would move a threshold off its ties."""
    values = _rescaled(field, setting, unit, "drive")
    if setting.unit == unit:
        return values
    return np.reshape([float(f"{value:.15g}") for value in values.flat], values.shape)


def stacked(field: str, parts: Sequence[Measured], axis: int) -> Measured:
    """Parts of one shape, joined along a new axis in the first unit among them."""
    unit = next((part.unit for part in parts if part.unit), None)
    arrays = [_rescaled(f"part of {field}", part, unit, "another") for part in parts]
    if len({array.shape for array in arrays}) > 1:
        lengths = shown([array.size for array in arrays])
        raise ValueError(f"{field} has parts of lengths {lengths}; make them equal, for a rectangular array")
    return Measured(np.stack(arrays, axis), unit)


def _rescaled(field: str, given: Measured, unit: str | None, other: str) -> np.ndarray:
    """The values in `unit`, which is that of `other`. Zero, infinity and NaN need no unit."""
    values = given.values
    if given.unit == unit or (given.unit is None and not values[np.isfinite(values)].any()):
        return values
    symbol, power = SCALES.get(given.unit or "", (given.unit, 0))
    wanted_symbol, wanted_power = SCALES.get(unit or "", (unit, 0))
    if symbol != wanted_symbol:
        raise ValueError(
            f"{field} ({given.unit or 'no unit'}) is in other units than {other} ({unit or 'no unit'}); give "
            f"both a unit of one kind, as a quantity or as text such as '2 {unit or given.unit}', or neither"
        )
    factor = 10.0 ** abs(power - wanted_power)
    return np.asarray(values * factor if power > wanted_power else values / factor)


def _measured(field: str, given: Any) -> Measured:
    """Open containers down to their numbers, since NumPy would drop the units inside them."""
    if isinstance(given, xr.DataArray):
        values, unit = _measured(field, given.data)
        return Measured(values, unit or unit_of(given))
    if isinstance(given, pd.DataFrame) and given.size:
        return stacked(field, [_measured(f"{field} {name!r}", column) for name, column in given.items()], 1)
    if isinstance(given, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return _measured(field, _contents(given))
    magnitude, unit = _magnitude_and_unit(field, given)
    if isinstance(magnitude, np.ndarray) and magnitude.dtype.kind == "O":
        magnitude = magnitude.tolist()
    if isinstance(magnitude, list | tuple):
        kinds = set(map(type, magnitude))
        if not all(issubclass(kind, int | float | np.number | np.bool_ | None) for kind in kinds):
            return stacked(field, [_measured(field, part) for part in magnitude], 0)
    return Measured(_floats(field, magnitude), _named(unit))


def _contents(column: Any) -> Any:
    """What a pandas column holds: an array, with None for pandas' own missing values, or a quantity."""
    if hasattr(column.dtype, "units"):  # pint-pandas
        return pd.Series(column).array.quantity
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return column.values
    return np.where(pd.isna(column), np.array(None), np.asarray(column.astype(object)))


def _magnitude_and_unit(field: str, given: Any) -> tuple[Any, str]:
    if isinstance(given, str) and (parts := NUMBER_AND_UNIT.fullmatch(given)):
        return parts[1], parts[2]
    libraries = {kind.__module__.partition(".")[0] for kind in type(given).__mro__}
    if "brian2" in libraries and hasattr(given, "dim"):  # its magnitudes are in SI units
        return np.asarray(given), BRIAN_DIMENSIONS.get(str(given.dim), str(given.dim))
    if "quantities" in libraries:
        return given.magnitude, given.dimensionality.string
    if "pint" in libraries and hasattr(given, "magnitude"):
        return given.magnitude, f"{given.units:D}"
    unit = getattr(given, "units", getattr(given, "unit", None))
    if unit is not None:
        raise TypeError(f"{field} has the unit {unit} of an unknown library; use Brian2, quantities or pint")
    return given, ""


def _named(unit: object) -> str | None:
    name = str(unit).strip()
    return None if name in NO_UNIT else name


def _floats(field: str, given: Any) -> np.ndarray:
    try:
        array = np.asarray(np.nan if given is pd.NA else given)
        if array.dtype.kind not in "biufO" and not isinstance(given, str):
            raise TypeError
        array = array.astype(np.float32 if array.dtype == np.float32 else np.float64, copy=False)
    except TypeError, ValueError:
        raise TypeError(f"{field} has {shown(given)}; give a rectangular array of real numbers") from None
    return np.where(np.ma.getmaskarray(given), np.nan, array) if np.ma.is_masked(given) else array
