"""Checks of what the methods of a rule, a task or a set of weights return. Each error names the method."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from ..support.checks import shown
from ..support.native import REALS

Method = Callable[..., Any]


def method_name(method: Method) -> str:
    owner = getattr(method, "__self__", None)
    return f"{type(owner).__name__}.{method.__name__}" if owner is not None else shown(method)


def wrong(method: Method, value: Any, wanted: str) -> ValueError:
    """The error for a method that returned `value`, and should have returned what is `wanted`."""
    what = f"{value.dtype} of shape {value.shape}" if isinstance(value, np.ndarray) else shown(value)
    return ValueError(f"{method_name(method)} returned {what}; return {wanted}")


def array_from(method: Method, value: Any, shape: tuple[int, ...], axes: str, *only: Any) -> np.ndarray:
    """The value, broadcast to `shape`, as a contiguous and writable array of float32 or float64.

    Where broadcasting would hide a slip, `only` lists the shapes that the value may have.
    """
    if type(value) is np.ndarray and value.shape == shape and value.dtype in REALS and value.flags.carray:
        return value
    with suppress(TypeError, ValueError):
        if not only or np.shape(value) in only:
            array = np.broadcast_to(value, shape)
            return array.astype(array.dtype if array.dtype in REALS else float, "C", "same_kind")
    raise wrong(method, value, f"real numbers over {axes} = {shape}")


def arrays_from(method: Method, value: Any) -> dict[str, np.ndarray]:
    """The value, if it is a dict of arrays by name."""
    if not isinstance(value, dict) or not all(isinstance(name, str) for name in value):
        raise wrong(method, value, "a dict of arrays by name")
    return value


def state_of(owner: Any, *names: str) -> list[np.ndarray]:
    """The arrays that a built-in method keeps in the `state` of a rule or a task."""
    arrays = [owner.state.get(name) for name in names]
    if not all(isinstance(array, np.ndarray) and array.size for array in arrays):
        raise wrong(owner.start, owner.state, f"the arrays {' and '.join(names)} too, from super().start")
    return arrays
