"""Checks of single settings. Each error names the field, the value and the remedy."""

import math
import reprlib
from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Real
from typing import Any

import numpy as np

from .limits import free_memory


def shown(value: object) -> str:
    """A value as it appears in a message: short, and on one line."""
    brief = reprlib.Repr()
    brief.maxstring = brief.maxother = 80
    return " ".join(brief.repr(value).split())


def number(field: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """A finite plain number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{field} is {shown(value)}; give a plain number")
    if not math.isfinite(value):
        raise ValueError(f"{field} is {value}; give a finite number")
    if not low <= float(value) <= high:
        span = f"at least {low:.12g}" if high == math.inf else f"from {low:.12g} to {high:.12g}"
        raise ValueError(f"{field} is {value}; it must be {span}")
    return float(value)


def whole(field: str, value: Any, low: float = 0, high: float = math.inf) -> int:
    """A whole number from `low` to `high`."""
    if not number(field, value, low, high).is_integer():
        raise ValueError(f"{field} is {value}; give a whole number")
    return int(value)


def flag(field: str, value: Any) -> bool:
    """True or False, and nothing that merely counts as one."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{field} is {shown(value)}; give True or False")
    return bool(value)


def choice(field: str, value: Any, options: Iterable[str]) -> str:
    """One of `options`. The error proposes the nearest."""
    known = list(options)
    if isinstance(value, str) and value in known:
        return value
    near = get_close_matches(str(value), known, n=1)
    hint = f"did you mean {near[0]!r}? Choose" if near else "choose"
    raise ValueError(f"{field} {shown(value)} is unknown; {hint} from: {', '.join(known[:40]) or 'none'}")


def require_memory(size: float, what: str, remedy: str) -> None:
    """Refuse work that would not fit in the free memory, before any is taken."""
    free = free_memory()
    if size > free:
        raise ValueError(
            f"{what} would take {size / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB are free; {remedy}"
        )
