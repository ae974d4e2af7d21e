"""The discontinuity rule and the observed-dependence rule: one regression, on some windows or on all."""

from typing import Any, TypeGuard

import numpy as np

from ..model.network import Network
from ..support.checks import choice, number, shown, whole
from ..support.native import Dense
from . import solvers
from .bandwidth import AUTOMATIC, Ladder, blank_ladder
from .returns import state_of
from .rule import Rule
from .solvers import SEEN_AXES, Fitting, Seen
from .tape import tapeable, taped
from .weights import Weights
from .window import Window

FORMER_BANDWIDTH = 0.3  # release 0.1.0's default
PER_TRIAL_BANDWIDTH = 0.3  # that form keeps no fit by which to choose one


class Discontinuity(Rule):
    """Credit from the windows whose drive came near the threshold.

    Each neuron fits the reward there by online least squares, and its credit in every window is the fitted
    jump β. In the `per_trial` form its credit is the advantage, signed by the side of the threshold.

    Parameters
    ----------
    bandwidth : float or (float, float), optional
        A share of the distance from reset to threshold, or a (below, above) pair, in which one may be `inf`.
        By default, or with "auto", each neuron chooses as it learns: it leans on all windows while it finds
        no confounding, and on ever nearer ones as it does. The `per_trial` form takes 0.3.
    order : {0, 1}, default 1
        Whether to fit a constant or a line on each side, near the threshold.
    beta_rate : float, default 0.05
        The fit remembers about 1/`beta_rate` windows. At most 0.5.
    solver : {"recursive", "gradient"}, default "recursive"
        Exact least squares with forgetting, or the paper's gradient step.
    per_trial : bool, optional
        By default true where windows have stimuli, on which a spike's effect may depend.

    Examples
    --------
    >>> curves = sc.learn(sc.presets.banana(), "discontinuity", duration=10, bandwidth=0.2)
    """

    def __init__(
        self,
        bandwidth: Any = None,
        order: int = 1,
        beta_rate: float = 0.05,
        solver: str = "recursive",
        per_trial: bool | None = None,
    ) -> None:
        if not isinstance(per_trial, bool | None):
            raise TypeError(f"per_trial is {shown(per_trial)}; give true or false")
        self.bandwidth, self.order = _sides(bandwidth), whole("order", order, 0, 1)
        self.solver = choice("solver", solver, solvers.SOLVERS)
        self.beta_rate, self.per_trial = number("beta_rate", beta_rate, 0, 0.5), per_trial

    @tapeable
    def prepare(self, network: Network, weights: list[Weights], trials_differ: bool) -> Network:
        self._per_trial = trials_differ if self.per_trial is None else self.per_trial
        if self._per_trial and self.bandwidth is None:
            self.bandwidth = _sides(PER_TRIAL_BANDWIDTH)
        return network

    def start(self, runs: int, neurons: int) -> dict[str, np.ndarray]:
        if self.bandwidth is None:
            return blank_ladder(runs, neurons)
        return {} if self._per_trial else solvers.blank(runs, neurons)

    @tapeable
    def credit(self, window: Window) -> np.ndarray:
        seen = Seen(window.margin, window.spiked, window.advantage)
        if self.bandwidth is None:
            ladder = Ladder(*state_of(self, *Ladder._fields))
            AUTOMATIC[self.solver](ladder, seen, self.order, self.beta_rate)
        elif self._per_trial:
            _signed(credit := np.empty(window.margin.shape, window.margin.dtype), seen, *self.bandwidth)
            return credit
        else:
            fitting = Fitting(*self.bandwidth, self.order, self.beta_rate)
            solvers.SOLVERS[self.solver](*state_of(self, "memory", "beta"), seen, fitting)
        return self.state["beta"][:, None]


def is_automatic(rule: Rule) -> TypeGuard[Discontinuity]:
    """Whether this is the discontinuity rule, with no bandwidth given."""
    return isinstance(rule, Discontinuity) and rule.bandwidth is None


def _sides(bandwidth: Any) -> tuple[float, float] | None:
    """The checked bandwidth below and above the threshold, or None for the automatic one."""
    if bandwidth is None or (isinstance(bandwidth, str) and bandwidth == "auto"):
        return None
    sides = tuple(bandwidth) if isinstance(bandwidth, tuple | list) else (bandwidth, bandwidth)
    wanted = len(sides) == 2 and not isinstance(bandwidth, str)
    if not wanted or not all(side == np.inf or number("bandwidth", side) > 0 for side in sides):
        raise ValueError(f"bandwidth is {shown(bandwidth)}; give a number above 0, (below, above) or 'auto'")
    return float(sides[0]), float(sides[1])


@taped(credit="run batch neuron", **SEEN_AXES)
def _signed(runs: range, credit: Dense, seen: Seen, below: float, above: float) -> None:
    """The advantage, signed by the side of the threshold, within the bandwidth."""
    real = credit.dtype.type
    for run in runs:
        for showing in range(credit.shape[1]):
            own = real(seen.advantage[run, showing, 0])
            for neuron in range(credit.shape[2]):
                z, signed = (
                    seen.margin[run, showing, neuron],
                    own if seen.spiked[run, showing, neuron] else -own,
                )
                credit[run, showing, neuron] = signed if (real(-below) < z) & (z < real(above)) else 0


class Observed(Discontinuity):
    """Observed dependence: the reward with a spike against the reward without, over all windows.

    It is the discontinuity rule with a constant on each side and no bandwidth, so confounding misleads it.

    Parameters
    ----------
    beta_rate, solver, per_trial
        As for `Discontinuity`.

    Examples
    --------
    >>> curves = sc.learn(sc.presets.banana(), "observed", duration=10)
    """

    def __init__(
        self, beta_rate: float = 0.05, solver: str = "recursive", per_trial: bool | None = None
    ) -> None:
        super().__init__(np.inf, 0, beta_rate, solver, per_trial)
