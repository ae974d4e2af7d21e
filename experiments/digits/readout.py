"""The linear read-out of the hidden spikes, and the one number that the hidden layer hears back."""

import numpy as np

from .data import CLASSES


def chances(spiked: np.ndarray, readout: np.ndarray) -> np.ndarray:
    """Each class's probability, over (showing, class). The read-out's last row is its bias."""
    scores = spiked @ readout[:-1]
    scores += readout[-1] - 0.5 * readout[:-1].sum(axis=0)
    odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
    return odds / odds.sum(axis=1, keepdims=True)


def direction(spiked: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """The read-out's change, from each class's error over (showing, class)."""
    total = errors.sum(axis=0)
    return np.vstack([spiked.T @ errors - 0.5 * total, total]) / len(spiked)


def supervised(
    chance: np.ndarray, labels: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The reward is the log-probability of the right class. The errors use the label: the delta rule."""
    return np.log(chance[np.arange(len(labels)), labels]), _marks(labels) - chance


def reward_only(
    chance: np.ndarray, labels: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The network draws a guess. The reward, 1 if right and 0 if not, is all that it is told."""
    guesses = (chance.cumsum(axis=1)[:, :-1] < random.random((len(chance), 1))).sum(axis=1)
    reward = (guesses == labels).astype(np.float32)
    return reward, errors_from_reward(chance, guesses, reward)


def errors_from_reward(chance: np.ndarray, guesses: np.ndarray, reward: np.ndarray) -> np.ndarray:
    """The delta rule, towards a right guess, or else towards the other classes by their chances."""
    marks = _marks(guesses)
    others = chance * (1 - marks)
    return np.where(reward[:, None] > 0, marks, others / others.sum(axis=1, keepdims=True)) - chance


def _marks(classes: np.ndarray) -> np.ndarray:
    return np.eye(CLASSES, dtype=np.float32)[classes]


READOUTS = {"supervised": supervised, "reward-only": reward_only}
