"""Reward-modulated spike-timing-dependent plasticity (Florian 2007)."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..model.network import Network
from ..model.plasticity import at_arrival, eligibility
from ..model.units import Quantity, seconds
from ..support.native import Dense, Read
from .formulas import calculate, rows_of
from .rule import Rule
from .tape import Taped, tapeable, taped
from .weights import Synaptic, Weights
from .window import Window

UNBOUNDED = 1e30


class RSTDP(Rule):
    """Each synapse keeps an eligibility trace z of spike timing, and moves by rate × advantage × z.

    z is read at the window's last step, in 1/ms. Where the network's `learning` has a `spike_reward` r,
    the weights move within the window, by rate × dt × r × z one step after each rewarded spike.
    In an episode, z is the mean of its values at the windows' ends. A delayed spike is paired as it arrives.

    Parameters
    ----------
    tau_timing : time, default 20 ms
        The time constant over which a pair of spikes counts.
    tau_eligibility : time, default 25 ms
        The time constant with which z decays.

    Examples
    --------
    >>> curves = sc.learn(sc.presets.poisson(), "rstdp", duration=10, tau_eligibility="50 ms")
    """

    def __init__(self, tau_timing: Any = 0.02, tau_eligibility: Any = 0.025) -> None:
        self.tau_timing = seconds("tau_timing", tau_timing)
        self.tau_eligibility = seconds("tau_eligibility", tau_eligibility)

    @tapeable
    def prepare(self, network: Network, weights: list[Weights], trials_differ: bool) -> Network:
        self._spike_reward = network.learning.spike_reward
        if self._spike_reward and self._spike_reward[1].shape != (max(network.stimulus.count, 1),):
            raise ValueError(
                f"learning.spike_reward has shape {self._spike_reward[1].shape}; give one a stimulus"
            )
        if self._spike_reward and (network.reward_lag or network.reward_noise or network.episode):
            raise ValueError(
                "rstdp is rewarded for each spike here, which has no reward_lag, reward_noise or episode;"
                " drop them"
            )
        for some in weights:
            if not isinstance(some, Synaptic):
                raise ValueError(
                    f"rstdp learns at synapses, and {some.name} has none; use a network with spiking input,"
                    " such as the preset poisson"
                )
            network = some.with_plasticity(network, self._plasticity(some, network))
        self.reads = tuple(
            f"{some.name}.{'weight' if self._spike_reward else 'eligibility'}" for some in weights
        )
        return network

    def _plasticity(self, weights: Synaptic, network: Network) -> Any:
        rule = eligibility(False, self.tau_timing, self.tau_eligibility)
        if weights.projection.delay.value.any():
            rule = at_arrival(rule)
        if self._spike_reward is None:
            return rule
        names = [f"{weights.name}_{end}" for end in ("lowest", "highest")]
        limits = [Quantity(np.clip(bound, -UNBOUNDED, UNBOUNDED)) for bound in weights.bounds]
        return replace(
            rule,
            on_reward=f"weight = clip(weight + scaled_reward_rewarded*dt*eligibility, {', '.join(names)})",
            rewarded=self._spike_reward[0],
            parameters={**rule.parameters, "scaled_reward": 0.0, **dict(zip(names, limits, strict=True))},
        )

    @tapeable
    def feed(self, labels: np.ndarray | None, rate: np.ndarray) -> dict[str, np.ndarray]:
        if self._spike_reward is None:
            return {}
        layer, rewards = self._spike_reward
        reward = rewards.reshape(1, 1, 1) if labels is None else rows_of(rewards, labels)
        return {f"{layer}.scaled_reward": calculate("rate*reward", rate=rate[:, None, None], reward=reward)}

    @tapeable
    def moved(self, window: Window, weights: list[Weights]) -> list[np.ndarray] | None:
        if self._spike_reward is None:
            return None
        return self._for_each(_mean_move, window, [some.values for some in weights])

    @tapeable
    def changes(self, window: Window, weights: list[Weights]) -> list[np.ndarray]:
        return self._for_each(_rewarded, window, [window.advantage[..., 0]] * len(weights))

    def _for_each(self, function: Taped, window: Window, others: list[np.ndarray]) -> list[np.ndarray]:
        """A function of what the rule reads at each projection, over (run, synapse)."""
        results = []
        for name, other in zip(self.reads, others, strict=True):
            read = window.extra[name]
            results.append(np.empty(read.shape[::2], read.dtype))
            function(results[-1], read, other)
        return results


@taped(change="run synapse", traces="run batch synapse", advantage="run batch")
def _rewarded(runs: range, change: Dense, traces: Dense, advantage: Read) -> None:
    """The mean of advantage × eligibility over the batch, in 1/ms."""
    for run in runs:
        for synapse in range(change.shape[1]):
            change[run, synapse] = 0
        for showing in range(traces.shape[1]):
            factor = traces.dtype.type(advantage[run, showing] * (1e-3 / traces.shape[1]))
            for synapse in range(traces.shape[2]):
                change[run, synapse] += factor * traces[run, showing, synapse]


@taped(move="run synapse", now="run batch synapse", before="run synapse")
def _mean_move(runs: range, move: Dense, now: Dense, before: Read) -> None:
    """How far the weights have moved in the window, as a mean over the batch."""
    real, batch = now.dtype.type, now.shape[1]
    for run in runs:
        for synapse in range(move.shape[1]):
            move[run, synapse] = 0
        for showing in range(batch):
            for synapse in range(now.shape[2]):
                move[run, synapse] += (now[run, showing, synapse] - real(before[run, synapse])) / real(batch)
