"""A synapse's eligibility over an episode: its source's spikes, each with the credit that it could earn.

A spike arrives after the synapse's delay, and then lingers in the target. So it earns the target's credit in
that window, and a fading part of the credit in later ones.
"""

import numpy as np

from ..build.model import Model
from ..engine import Lanes
from ..model.expressions import names_in
from ..model.network import Network
from ..model.projection import Projection, Synapses
from ..support.native import Dense, Read, Strided
from .tape import taped


class Eligibility:
    """Of one projection's `synapses`, which are in the order of their sources."""

    def __init__(self, projection: Projection, network: Network, synapses: Synapses) -> None:
        self._firsts = np.searchsorted(synapses.source, np.arange(network.groups[projection.source].size + 1))
        self._targets = synapses.target.astype(np.uint32)
        self._delays = np.array(synapses.each(projection.delay.value) / network.window)  # in windows
        self._lingering = _lingering(projection, network)

    def __call__(self, counts: np.ndarray, credit: np.ndarray) -> np.ndarray:
        """Over (run, synapse), from sources' counts and targets' credit over (run, window, neuron)."""
        runs, windows, _ = counts.shape
        earned = np.zeros((runs, windows + 1, credit.shape[2]))  # nothing is earned after the end
        _look_ahead(earned[:, :-1], credit, self._lingering)
        change = np.empty((runs, len(self._targets)))
        _add_up(change, counts, earned, self._firsts[:-1], self._firsts[1:], self._targets, self._delays)
        return change


def _lingering(projection: Projection, network: Network) -> float:
    """The share of a spike's effect on its target that is left after one window."""
    if projection.synapse or projection.kind == "trace":
        return float(np.exp(-network.window / network.trace_tau))
    lanes = Lanes([Model(network)], np.zeros(1, int), 0, np.float64)
    layer = lanes.schedule.by_name[projection.target]
    integrated = names_in(layer.drive.level).intersection(equation.name for equation in layer.equations)
    slowest = max(np.mean(lanes.slope(layer, name)) for name in {*integrated, projection.variable})
    return float(np.clip(slowest, 0, 1) ** network.steps)


@taped(earned="run window post", credit="run window post")
def _look_ahead(runs: range, earned: Strided, credit: Read, lingering: float) -> None:
    """What a spike earns by arriving in each window."""
    last = earned.shape[1] - 1
    for run in runs:
        for window in range(last, -1, -1):
            for post in range(earned.shape[2]):
                later = earned[run, window + 1, post] if window < last else 0.0
                earned[run, window, post] = credit[run, window, post] + lingering * later


@taped(
    change="run synapse",
    counts="run window pre",
    earned="run slot post",
    firsts="pre",
    ends="pre",
    targets="synapse",
    delays="synapse",
)
def _add_up(
    runs: range,
    change: Dense,
    counts: Dense,
    earned: Dense,
    firsts: Dense,
    ends: Dense,
    targets: Dense,
    delays: Dense,
) -> None:
    """The mean over the windows. A delay of part of a window sends that part of the spikes to the next."""
    windows = counts.shape[1]
    for run in runs:
        for synapse in range(change.shape[1]):
            change[run, synapse] = 0
        for window in range(windows):
            for pre in range(counts.shape[2]):
                share = counts[run, window, pre] / windows
                for synapse in range(firsts[pre], ends[pre] if share else 0):
                    whole, post = int(delays[synapse]), targets[synapse]
                    early = earned[run, min(window + whole, windows), post]
                    late = earned[run, min(window + whole + 1, windows), post]
                    change[run, synapse] += share * (early + (delays[synapse] - whole) * (late - early))
