"""The discontinuity rule and the observed-dependence rule: one regression, on some windows or on all."""

from typing import Any

import numpy as np

from ..model.network import Network
from ..support.checks import number, shown, whole
from .rule import Rule
from .weights import Weights
from .window import Window


class Discontinuity(Rule):
    """Credit from the windows whose drive came within `bandwidth` of the threshold.

    In the running form each neuron fits the reward there by online least squares, with step `beta_rate`,
    and its credit in every window is the fitted jump β. `order` 0 fits a constant on each side, and 1 a
    line. In the `per_trial` form, the default where windows have stimuli, credit is the advantage, signed
    by the side of the threshold. `bandwidth` is a share of the distance from reset to threshold (0.3 by
    default), or a (below, above) pair, in which one may be `inf`.
    """

    def __init__(
        self, bandwidth: Any = 0.3, order: int = 1, beta_rate: float = 0.02, per_trial: bool | None = None
    ) -> None:
        sides = tuple(bandwidth) if isinstance(bandwidth, tuple | list) else (bandwidth, bandwidth)
        if len(sides) != 2 or not all(side == np.inf or number("bandwidth", side) > 0 for side in sides):
            raise ValueError(f"bandwidth is {shown(bandwidth)}; give a number above 0, or (below, above)")
        if not isinstance(per_trial, bool | None):
            raise TypeError(f"per_trial is {shown(per_trial)}; give true or false")
        self.bandwidth, self.order = sides, whole("order", order, 0, 1)
        self.beta_rate, self.per_trial = number("beta_rate", beta_rate, 0, 0.5), per_trial

    def prepare(self, network: Network, weights: list[Weights], trials_differ: bool) -> Network:
        self._per_trial = trials_differ if self.per_trial is None else self.per_trial
        return network

    def start(self, runs: int, neurons: int) -> dict[str, np.ndarray]:
        """`fit` holds the level, the jump β, and the slopes above and below."""
        if self._per_trial:
            return {}
        fit = np.zeros((2 + 2 * self.order, runs, 1, neurons))
        return {"fit": fit, "beta": fit[1, :, 0]}

    def credit(self, window: Window) -> np.ndarray:
        below, above = self.bandwidth
        near = (window.margin > -below) & (window.margin < above)
        if self._per_trial:
            return near * (2 * window.spiked - 1) * window.advantage.astype(window.margin.dtype)
        fit = self.state["fit"]
        features = np.zeros((len(fit), *near.shape))  # 0 outside the bandwidth
        features[0], features[1] = near, near * window.spiked
        if self.order:  # in units of the bandwidth, so that slopes are learned as fast as levels
            margin = np.where(near, window.margin, 0)
            features[2], features[3] = (
                np.maximum(margin, 0) / min(above, 1),
                np.minimum(margin, 0) / min(below, 1),
            )
        error = window.advantage - (fit * features).sum(axis=0)
        steps = features * (error * (self.beta_rate / near.shape[1]))
        fit += steps if near.shape[1] == 1 else steps.sum(axis=2, keepdims=True)
        return fit[1]


class Observed(Discontinuity):
    """The constant discontinuity rule on all windows: reward with a spike against reward without."""

    def __init__(self, beta_rate: float = 0.02, per_trial: bool | None = None) -> None:
        super().__init__(np.inf, 0, beta_rate, per_trial)
