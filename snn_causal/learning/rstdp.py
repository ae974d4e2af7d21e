"""Reward-modulated spike-timing-dependent plasticity (Florian 2007)."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..model.network import Network
from ..model.plasticity import eligibility
from ..model.units import Quantity, seconds
from .rule import Rule
from .weights import Synaptic, Weights
from .window import Window

UNBOUNDED = 1e30


class RSTDP(Rule):
    """Each synapse keeps an eligibility trace z of spike timing, and moves by rate × advantage × z.

    z is read at the window's last step, in 1/ms. Where the network's `learning` has a `spike_reward` r,
    the weights move within the window, by rate × dt × r × z one step after each rewarded spike.
    """

    def __init__(self, tau_timing: Any = 0.02, tau_eligibility: Any = 0.025) -> None:
        self.tau_timing = seconds("tau_timing", tau_timing)
        self.tau_eligibility = seconds("tau_eligibility", tau_eligibility)

    def prepare(self, network: Network, weights: list[Weights], trials_differ: bool) -> Network:
        self._spike_reward = network.learning.spike_reward
        if self._spike_reward and self._spike_reward[1].shape != (max(network.stimulus.count, 1),):
            raise ValueError(
                f"learning.spike_reward has shape {self._spike_reward[1].shape}; give one a stimulus"
            )
        if self._spike_reward and (network.reward_lag or network.reward_noise):
            raise ValueError(
                "rstdp is rewarded for each spike here, which has no reward_lag or reward_noise; drop them"
            )
        for some in weights:
            if not isinstance(some, Synaptic):
                raise ValueError(
                    f"rstdp learns at synapses, and {some.name} has none; use a network with spiking input,"
                    " such as the preset poisson"
                )
            if some.projection.delay.value.any():
                raise ValueError(
                    f"rstdp pairs spikes as they are sent, but {some.name} has delays; set them to 0"
                )
            network = some.with_plasticity(network, self._plasticity(some, network))
        self.reads = tuple(
            f"{some.name}.{'weight' if self._spike_reward else 'eligibility'}" for some in weights
        )
        return network

    def _plasticity(self, weights: Synaptic, network: Network) -> Any:
        rule = eligibility(False, self.tau_timing, self.tau_eligibility)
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

    def feed(self, labels: np.ndarray | None, rate: np.ndarray) -> dict[str, np.ndarray]:
        if self._spike_reward is None:
            return {}
        layer, rewards = self._spike_reward
        return {
            f"{layer}.scaled_reward": (rate[:, None] * rewards[0 if labels is None else labels])[..., None]
        }

    def moved(self, window: Window, weights: list[Weights]) -> list[np.ndarray] | None:
        if self._spike_reward is None:
            return None
        now = [window.extra[name] for name in self.reads]
        return [
            (new - some.values.astype(new.dtype)[:, None]).mean(axis=1)
            for new, some in zip(now, weights, strict=True)
        ]

    def changes(self, window: Window, weights: list[Weights]) -> list[np.ndarray]:
        traces = [window.extra[name] for name in self.reads]
        advantage = (window.advantage[..., 0] * (1e-3 / window.advantage.shape[1])).astype(traces[0].dtype)
        return [np.einsum("rb,rbs->rs", advantage, trace) for trace in traces]
