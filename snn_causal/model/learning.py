"""What a network learns, as data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..support.checks import number, shown, whole
from .frozen import Description, Table, mapping
from .units import NONE, as_quantity, seconds


@dataclass(frozen=True, eq=False)
class Learning(Description):
    """Which of a network's weights learn, within what bounds, and at what default rates.

    Parameters
    ----------
    weights : dict, optional
        The (lowest, highest) value of each projection that learns, by its name, or of a layer's input
        gains, by the layer's. By default all projections learn, or with none, all gains.
    rates : dict, optional
        A default rate for each rule, by the rule's name.
    decay : time, optional
        The time by which a default rate has halved. By default rates stay constant.
    baseline : int, default 200
        Every rule subtracts from the reward its running mean over about so many windows.
    spike_reward : (str, array_like), optional
        A layer, and a reward for each stimulus. R-STDP then gets that one step after each of the
        layer's spikes, in place of the window's reward.

    Examples
    --------
    >>> learning = sc.Learning({"neurons": (2, 20)}, rates={"discontinuity": 0.01})
    >>> layer = sc.Layer("neurons", 2, sc.lif(), {"weights": (12, 9)})
    >>> network = sc.Network([layer], "trace[0] - trace[1]", learning=learning)
    >>> curves = sc.learn(network, "discontinuity", duration=5)
    """

    weights: Mapping[str, Any] = field(default_factory=dict)
    rates: Mapping[str, float] = field(default_factory=dict)
    decay: Any = None
    baseline: int = 200
    spike_reward: tuple[str, Any] | None = None

    def __post_init__(self) -> None:
        given = mapping("learning.weights", self.weights).items()
        bounds = {name: as_quantity(f"learning.weights.{name}", pair) for name, pair in given}
        for name, pair in bounds.items():
            if pair.value.shape != (2,) or pair.value[0] >= pair.value[1]:
                raise ValueError(f"learning.weights.{name} is {pair}; give the lowest and the highest weight")
        rates = mapping("learning.rates", self.rates).items()
        self._settle(weights=Table(bounds), rates=Table({n: number(f"rate of {n}", r, 0) for n, r in rates}))
        self._settle(baseline=whole("learning.baseline", self.baseline, 1))
        self._settle(decay=None if self.decay is None else seconds("learning.decay", self.decay))
        if self.spike_reward is not None:
            if not isinstance(self.spike_reward, tuple | list) or len(self.spike_reward) != 2:
                raise TypeError(f"learning.spike_reward is {shown(self.spike_reward)}; give (layer, rewards)")
            layer, rewards = self.spike_reward
            self._settle(spike_reward=(layer, as_quantity("learning.spike_reward", rewards, NONE).value))
