"""From trials to effects: the discontinuity, its bandwidth, adjustment, diagnostics, and the baselines."""

from .accuracy import bias_variance
from .arrays import estimate_arrays
from .labelled import estimate
from .options import KERNELS, METHODS, Options

__all__ = ["KERNELS", "METHODS", "Options", "bias_variance", "estimate", "estimate_arrays"]
