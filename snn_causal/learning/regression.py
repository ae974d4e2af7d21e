"""The discontinuity rule and the observed-dependence rule: one regression, on some windows or on all."""

from typing import Any

import numpy as np

from ..model.network import Network
from ..support.checks import choice, number, shown, whole
from ..support.native import Dense, Native, Read, Turn, fitted, share
from ..support.tape import tapeable
from . import solvers
from .rule import Rule
from .weights import Weights
from .window import Window


class Discontinuity(Rule):
    """Credit from the windows whose drive came within `bandwidth` of the threshold.

    In the running form each neuron fits the reward there by online least squares, and its credit in every
    window is the fitted jump β. `order` 0 fits a constant on each side, and 1 a line. The fit remembers
    about 1/`beta_rate` windows; the "recursive" `solver` is exact, and "gradient" is the paper's.
    In the `per_trial` form, the default where windows have stimuli, credit is the advantage, signed by the
    side of the threshold. `bandwidth` is a share of the distance from reset to threshold, or a
    (below, above) pair, in which one may be `inf`.
    """

    def __init__(
        self,
        bandwidth: Any = 0.3,
        order: int = 1,
        beta_rate: float = 0.05,
        solver: str = "recursive",
        per_trial: bool | None = None,
    ) -> None:
        sides = tuple(bandwidth) if isinstance(bandwidth, tuple | list) else (bandwidth, bandwidth)
        if len(sides) != 2 or not all(side == np.inf or number("bandwidth", side) > 0 for side in sides):
            raise ValueError(f"bandwidth is {shown(bandwidth)}; give a number above 0, or (below, above)")
        if not isinstance(per_trial, bool | None):
            raise TypeError(f"per_trial is {shown(per_trial)}; give true or false")
        self.bandwidth, self.order = (float(sides[0]), float(sides[1])), whole("order", order, 0, 1)
        self.solver = choice("solver", solver, solvers.SOLVERS)
        self.beta_rate, self.per_trial = number("beta_rate", beta_rate, 0, 0.5), per_trial

    @tapeable
    def prepare(self, network: Network, weights: list[Weights], trials_differ: bool) -> Network:
        self._per_trial = trials_differ if self.per_trial is None else self.per_trial
        return network

    def start(self, runs: int, neurons: int) -> dict[str, np.ndarray]:
        return {} if self._per_trial else solvers.blank(runs, neurons)

    @tapeable
    def credit(self, window: Window) -> np.ndarray:
        below, above = self.bandwidth
        runs, seen = len(window.margin), (window.margin, window.spiked, window.advantage[..., 0])
        if self._per_trial:
            _signed(runs, *seen, below, above, credit := np.empty_like(window.margin))
            return credit
        shape = window.margin.shape[::2]
        fit = fitted(self.state["memory"], (*shape, 2, 5)), fitted(self.state["beta"], shape)
        solvers.SOLVERS[self.solver](runs, *fit, *seen, below, above, self.order, self.beta_rate)
        return self.state["beta"][:, None]


@Native
def _signed(
    turn: Turn, margin: Dense, spiked: Dense, advantage: Read, below: float, above: float, credit: Dense
) -> None:
    """The advantage, signed by the side of the threshold, within the bandwidth."""
    low, high = margin.dtype.type(-below), margin.dtype.type(above)
    for run in share(turn):
        for showing in range(margin.shape[1]):
            own = margin.dtype.type(advantage[run, showing])
            for neuron in range(margin.shape[2]):
                z, signed = margin[run, showing, neuron], own if spiked[run, showing, neuron] else -own
                credit[run, showing, neuron] = signed if (low < z) & (z < high) else 0


class Observed(Discontinuity):
    """The constant discontinuity rule on all windows: reward with a spike against reward without."""

    def __init__(
        self, beta_rate: float = 0.05, solver: str = "recursive", per_trial: bool | None = None
    ) -> None:
        super().__init__(np.inf, 0, beta_rate, solver, per_trial)
