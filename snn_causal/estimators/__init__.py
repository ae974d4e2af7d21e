"""From trials to effects: the discontinuity, its bandwidth, adjustment, checks, and the baselines."""

from .accuracy import bias_variance
from .arrays import estimate_arrays
from .labelled import estimate
from .methods import METHODS, Options
from .options import KERNELS

__all__ = ["KERNELS", "METHODS", "Options", "bias_variance", "estimate", "estimate_arrays"]
