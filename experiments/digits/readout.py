"""The linear read-out of the hidden spikes, and the one number that the hidden layer hears back."""

import numpy as np

from .data import CLASSES


def biases(readout: np.ndarray) -> np.ndarray:
    """Each class's score with no spikes. The read-out's last row is that with every neuron at one half."""
    return readout[-1] - 0.5 * readout[:-1].sum(axis=0)


def chances(spiked: np.ndarray, readout: np.ndarray) -> np.ndarray:
    """Each class's probability, over (showing, class)."""
    scores = spiked @ readout[:-1]
    scores += biases(readout)
    odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
    return odds / odds.sum(axis=1, keepdims=True)


def direction(spiked: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """The read-out's change, from each class's error over (showing, class)."""
    total = errors.sum(axis=0)
    return np.vstack([spiked.T @ errors - 0.5 * total, total]) / len(spiked)


def supervised(chance: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The target of the delta rule, over (showing, class): the label."""
    return _marks(labels)


def reward_only(chance: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The network guesses its likeliest class. Whether that was right is all that it is told."""
    guesses = chance.argmax(axis=1)
    return belief(chance, guesses, guesses == labels)


def belief(chance: np.ndarray, guesses: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Each class's probability after the verdict: a right guess, or else the others by their chances."""
    marks = _marks(guesses)
    others = chance * (1 - marks)
    return np.where(right[:, None], marks, others / others.sum(axis=1, keepdims=True))


def log_chance(chance: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The log-probability that the read-out gave the right class, as a mean over the target's classes."""
    return (target * np.log(chance)).sum(axis=1)


def _marks(classes: np.ndarray) -> np.ndarray:
    return np.eye(CLASSES, dtype=np.float32)[classes]


TARGETS = {"supervised": supervised, "reward-only": reward_only}
