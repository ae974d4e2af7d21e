"""An estimator's settings, checked once."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from ..support.checks import choice, flag, shown, whole
from ..trials.horizons import checked_times
from ..trials.units import in_drive_units

# A window at distance u bandwidths weighs 1 - a u - b u², for (a, b):
KERNELS = {"triangular": (1.0, 0.0), "uniform": (0.0, 0.0), "epanechnikov": (0.0, 1.0)}


@dataclass(frozen=True)
class FitOptions:
    """What an estimator is told.

    `bandwidth` is kept as None or a (below, above) pair, and `horizon` as None, a float or a tuple of them.
    """

    method: str = "discontinuity"
    order: int = 1
    kernel: str = "triangular"
    bandwidth: Any = None
    adjust: bool = False
    check: bool = True
    horizon: Any = None
    outcome: str = "reward"
    per_spike: bool = False

    def __post_init__(self) -> None:
        choice("kernel", self.kernel, KERNELS)
        object.__setattr__(self, "order", whole("order", self.order, 0, 2))
        object.__setattr__(self, "bandwidth", _pair(self.bandwidth))
        flag("check", self.check)
        flag("adjust", self.adjust)
        object.__setattr__(self, "per_spike", flag("per_spike", self.per_spike))
        object.__setattr__(self, "horizon", _times(self.horizon))
        if not isinstance(self.outcome, str):
            raise TypeError(f'outcome is {shown(self.outcome)}; give a name, such as "reward" or "spikes"')


def _times(horizon: Any) -> float | tuple[float, ...] | None:
    """In seconds, and rounded as the results' coordinate is, so that equal times make equal options."""
    if horizon is None:
        return None
    times = np.round(checked_times(horizon), 12)
    if not (times > 0).all():
        raise ValueError(f"horizon is {shown(horizon)}; it must be positive")
    return tuple(times.tolist()) if times.ndim else float(times)


def _pair(bandwidth: Any) -> tuple[float, float] | None:
    if bandwidth is None:
        return None
    in_drive_units("bandwidth", bandwidth)  # refuses a unit, which only `estimate` can convert
    plain = np.asarray(bandwidth).tolist() if hasattr(bandwidth, "shape") else bandwidth
    given = plain if isinstance(plain, tuple | list) else (plain, plain)
    sides = [math.inf if side is None else side for side in given]
    if len(sides) != 2 or any(isinstance(side, bool) or not isinstance(side, Real) for side in sides):
        raise TypeError(f"bandwidth is {shown(bandwidth)}; give a number, a (below, above) pair, or None")
    if not all(side > 0 for side in sides) or min(sides) == math.inf:
        raise ValueError(
            f"bandwidth is {shown(bandwidth)}; it must be positive, and finite on at least one side"
        )
    return float(sides[0]), float(sides[1])
