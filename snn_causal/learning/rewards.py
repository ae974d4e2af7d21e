"""Rewards given as text, in the form that a tape can hold."""

from functools import lru_cache
from typing import Any

import numpy as np

from ..engine.arithmetic import Arithmetic, Unsupported
from ..model.network import Network
from ..model.reward import SYNTAX, Expression, evaluate_reward
from ..simulation.batch import window_summaries

MOST_ARRAYS = 32


def compiled_reward(reward: Any, network: Network) -> Arithmetic | None:
    """None for a Python function, and for text that is left to NumPy to evaluate or to refuse."""
    if not isinstance(reward, Expression):
        return None
    return _compiled(reward, network.size, tuple(window_summaries(network)), network.stimulus.count)


@lru_cache(maxsize=4096)
def _compiled(reward: Expression, neurons: int, others: tuple[str, ...], stimuli: int) -> Arithmetic | None:
    labels = np.arange(max(stimuli, 2))[None] % max(stimuli, 1)
    trial = dict.fromkeys(others, labels) | dict.fromkeys(
        ("trace", "spikes"), np.zeros((*labels.shape, neurons))
    )
    try:
        evaluate_reward(reward, trial)
        return Arithmetic(reward.tree, reward.constants, SYNTAX, MOST_ARRAYS)
    except (Unsupported, ValueError):
        return None
