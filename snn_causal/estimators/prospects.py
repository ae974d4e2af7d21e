"""What an episode's earlier windows foretell of its outcome.

The same spike may speak for a reward after one stimulus and against it after another, and count in one phase
of the task but not in the next. So each stimulus and time has weights of its own.
"""

import numpy as np

from .prediction import predict
from .runs import Runs

FEWEST_EPISODES = 50  # that reach a time, for its spikes to be weighed


def prospects(runs: Runs, run: int) -> list[np.ndarray]:
    """Covariates over one run's windows, each from the windows before it in its episode.

    They are the episode's total outcome as all neurons' spikes so far predict it; the same within the range
    that totals have, since a reward of ±1 saturates; and the outcome that has already arrived.
    """
    place, totals = runs.place[run], runs.episode_totals[run]
    spikes, first_windows = runs.own_spikes.values[run], np.flatnonzero(place == 0)
    lengths = np.diff(first_windows, append=len(place))
    stimuli = runs.arrays.get("stimulus", np.zeros(runs.shape[:2]))[run, first_windows]
    known = ~np.isnan(totals[first_windows])
    foretold = np.zeros(len(place))
    for stimulus in np.unique(stimuli[known]):
        alike = known & (stimuli == stimulus)
        foretold[first_windows[alike]] = totals[first_windows[alike]].mean()
        for time in range(1, lengths[alike].max()):
            windows = first_windows[alike & (lengths > time)] + time
            foretold[windows] = foretold[windows - 1]
            if len(windows) >= FEWEST_EPISODES:
                news = spikes[windows - 1].astype(np.float32)
                foretold[windows] += predict(news, totals[windows] - foretold[windows]).part()
    bounds = (np.nanmin(totals), np.nanmax(totals)) if known.any() else (0, 0)
    before = np.append(0, np.nancumsum(runs.outcomes.overall[run]))[:-1]
    return [foretold, foretold.clip(*bounds), before - before[np.arange(len(place)) - place]]
