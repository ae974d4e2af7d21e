"""The table of estimators. A row here is all that `estimate`, the commands and sweeps need of a new one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..support.checks import choice
from .baselines import observed_dependence, rstdp
from .discontinuity import discontinuity
from .options import FitOptions
from .runs import Runs, UnitBatch


class Method(NamedTuple):
    """An estimator. `prepare` sees all the trials once, and returns what then estimates each batch.

    That gives each variable over (unit), or over (unit, horizon, target).
    """

    prepare: Callable[[Runs, FitOptions], Callable[[UnitBatch], dict[str, np.ndarray]]]
    adjustable: bool = False


METHODS = {
    "discontinuity": Method(discontinuity, adjustable=True),
    "observed": Method(observed_dependence),
    "rstdp": Method(rstdp),
}


@dataclass(frozen=True)
class Options(FitOptions):
    """The checked settings of `estimate_arrays`.

    Parameters
    ----------
    method, order, kernel, bandwidth, adjust, check, horizon, per_spike
        As for `snn_causal.estimate`.
    outcome : str
        The name of one of the arrays.
    """

    def __post_init__(self) -> None:
        method = METHODS[choice("method", self.method, METHODS)]
        super().__post_init__()
        if self.adjust and not method.adjustable:
            raise ValueError(
                f"adjust is True with method {self.method!r}; only the discontinuity is adjusted"
            )
