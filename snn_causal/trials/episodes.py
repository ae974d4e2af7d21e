"""Episodes: stretches of consecutive windows that make one trial of a task."""

from typing import NamedTuple

import numpy as np

from ..support.checks import shown

ROUNDING = 1e-9
STRAY = 0.05  # so few episodes with several rewards, beside those with one, are slips


class Episodes(NamedTuple):
    """Where each window's episode lies, as rows of the flattened (replicate, window) table."""

    start: np.ndarray
    stop: np.ndarray  # the row after its last

    @classmethod
    def of(cls, codes: np.ndarray) -> Episodes:
        """From codes over (replicate, window). An episode ends where the code changes or a replicate does."""
        opens = np.ones(codes.shape, bool)
        opens[:, 1:] = codes[:, 1:] != codes[:, :-1]
        bounds = np.append(np.flatnonzero(opens), codes.size)
        lengths = np.diff(bounds)
        return cls(*(np.repeat(rows, lengths).reshape(codes.shape) for rows in (bounds[:-1], bounds[1:])))

    @property
    def place(self) -> np.ndarray:
        """How many windows of its episode come before each."""
        return np.arange(self.start.size).reshape(self.start.shape) - self.start


def episode_codes(codes: np.ndarray, labels: np.ndarray, clusters: np.ndarray | None) -> np.ndarray:
    """A code for each window's episode, or -1 for a window that lies between episodes.

    `codes` are places among `labels`, over (replicate, window), or NaN. A window with no label that has
    the same one before and after it is part of that episode. Labels may start again in each replicate
    and each of `clusters`; otherwise one that comes back means that the rows are not in time order.
    """
    before, after = _last_known(codes), _last_known(codes[:, ::-1])[:, ::-1]
    filled = np.where(before == after, before, -1).astype(np.int64)
    sessions = np.zeros_like(filled) if clusters is None else np.nan_to_num(_last_known(clusters), nan=-1)
    sessioned = (sessions.astype(np.int64) + 1) * (len(labels) + 1) + filled + 1
    opens = Episodes.of(sessioned).place == 0
    for own_opens, own_keys, own_codes in zip(opens & (filled >= 0), sessioned, filled, strict=True):
        _, first, counts = np.unique(own_keys[own_opens], return_index=True, return_counts=True)
        if (counts > 1).any():
            label = labels.tolist()[own_codes[own_opens][first[counts > 1].min()]]
            raise ValueError(
                f"episode {shown(label)} comes back after another; put the rows in time order, and give each"
                " episode its own label, or each session its own cluster"
            )
    numbers = np.cumsum(opens & (filled >= 0)).reshape(filled.shape) - 1
    return np.where(filled >= 0, numbers, -1).astype(np.int32)


def delivered(reward: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Rewards as they arrive. If every episode's rows hold just one value, it arrives in the last of them.

    An episode whose rows hold none stays missing.
    """
    episodes = Episodes.of(codes)
    starts = np.unique(episodes.start)
    lowest, highest = (extreme.reduceat(reward.ravel(), starts) for extreme in (np.fmin, np.fmax))
    is_episode = codes.ravel()[starts] >= 0
    varied = is_episode & (highest - lowest > ROUNDING * abs(highest))
    if varied.any():
        has_rows = np.diff(starts, append=reward.size) > 1
        holding = np.count_nonzero(is_episode & has_rows & ~varied & (abs(lowest) > 0))
        if np.count_nonzero(varied) < STRAY * holding:
            row = starts[varied][0] % reward.shape[1]
            raise ValueError(
                f"nearly every episode has one reward or outcome, but the one from row {row} on has several;"
                " mend its values or its label"
            )
        return reward
    own = lowest[np.searchsorted(starts, episodes.start)]
    is_last = episodes.start + episodes.place == episodes.stop - 1
    return np.where(is_last | np.isnan(own), own, 0.0)


def spread_labels(labels: np.ndarray, unlabelled: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, ...]:
    """Labels, and where there is none, once an episode that names just one has it in all its rows."""
    names, numbers = np.unique(labels, return_inverse=True)
    known = np.where(unlabelled, np.nan, numbers.reshape(labels.shape)).ravel()
    starts, episode = np.unique(Episodes.of(codes).start, return_inverse=True)
    lowest, highest = (extreme.reduceat(known, starts)[episode] for extreme in (np.fmin, np.fmax))
    filled = unlabelled & (lowest == highest).reshape(labels.shape) & (codes >= 0)
    only = names[np.nan_to_num(lowest).astype(int)].reshape(labels.shape)
    return np.where(filled, only, labels), unlabelled & ~filled


def _last_known(values: np.ndarray) -> np.ndarray:
    """At each window, the latest value in its replicate that is not NaN, if there is one."""
    places = np.where(np.isnan(values), 0, np.arange(values.shape[1]))
    return np.take_along_axis(values, np.maximum.accumulate(places, axis=1), axis=1)
