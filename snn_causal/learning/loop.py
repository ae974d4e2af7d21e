"""`learn`: from a network and a rule to learning curves."""

import hashlib
import json
import os
import time
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ..model.network import Network
from ..model.reward import Expression
from ..model.units import seconds
from ..simulation.run import as_network
from ..support.cancelling import holding_ctrl_c
from ..support.checks import choice, number, whole
from ..support.identity import fingerprint
from ..support.progress import progress_bar
from ..support.provenance import versions
from .checkpoint import checkpointing, definitions_of, keep_former_bandwidth
from .curves import History, as_dataset
from .formulas import calculate
from .learner import Learner
from .rule import Rule
from .rules import BY_NAME, make_rule
from .task import Task

SAVE_EVERY = 30.0  # seconds on the clock
PILOT_WINDOWS, PILOT_STEP = 500, 1e-3


def learn(
    network: Network | Task,
    rule: Any = "discontinuity",
    duration: Any = 500.0,
    runs: int | None = None,
    seed: int = 0,
    *,
    rate: Any = None,
    decay: Any = None,
    start: Any = None,
    checkpoint: str | os.PathLike[str] | None = None,
    resume: bool = True,
    time_limit: float | None = None,
    precision: Any = "float32",
    threads: int | None = None,
    progress: bool = True,
    **options: Any,
) -> xr.Dataset:
    """Learn for `duration` in each of `runs` independent runs, and give the curves.

    After each window the rule gives each neuron credit for the reward, and its weights move by
    rate × credit × their share, towards the network's `goal`. With episodes they move after each episode, by
    the mean of that over its windows. A run whose reward is not finite, or whose weights diverge, stops
    there with a warning, and the others go on.

    Parameters
    ----------
    network : Network or Task
        What learns. The network's `learning` says which weights, and within what bounds.
    rule : str, Rule or subclass of Rule, default "discontinuity"
        "discontinuity", "observed", "perturbation", "rstdp", or a rule of your own.
    duration : time, default 500 s
        The simulated time of each run: seconds, a Brian2 quantity, or text such as "20 s".
    runs : int, optional
        By default as many as `rate` or `start` has, or else 1.
    seed : int, default 0
        Fixes the noise. A run's result depends neither on `threads` nor on the other runs.
    rate : float or sequence of float, optional
        One, or one a run. By default the network's own for this rule, or else one at which a step changes
        the weights by about a thousandth.
    decay : time, optional
        The time by which the rate has halved: it falls as 1/(1 + t/decay). By default a given rate stays as
        it is, and the network's own rate has the network's own decay.
    start : array_like, optional
        Starting weights, for all runs or over (run, weight). By default the network's.
    checkpoint : str or path-like, optional
        A file to resume from if it exists, and to save to every 30 s, at Ctrl-C and at the end.
    resume : bool, default True
        With False, start afresh and replace that file.
    time_limit : float, optional
        Seconds on the clock after which to stop early.
    precision : {"float32", "float64"}, default "float32"
        Of the simulation, as in `simulate`.
    threads : int, optional
        By default, every core that this process may use.
    progress : bool, default True
        Whether to show a progress bar.
    **options
        The parameters of the rule's class, such as `bandwidth`; see `snn_causal.learning.rules`.

    Returns
    -------
    xarray.Dataset
        `weights`, `reward`, `firing_rate` and, for rules that fit it, `beta`, over run and about 500 times
        at most. Also each run's `rate`, its `mean_update` (the mean direction before the rate), and its
        `problem`, which says why it stopped early or is empty. The attributes hold the settings.

    Examples
    --------
    >>> curves = sc.learn(sc.presets.banana(), "discontinuity", duration=20, runs=4)
    >>> curves.weights.isel(time=-1).shape
    (4, 2)
    """
    task = network if isinstance(network, Task) else Task(as_network(network))
    if runs is None:
        runs = max(len(start) if np.ndim(start) == 2 else 1, np.size(rate) if rate is not None else 1)
    made = make_rule(rule, options)
    if checkpoint is not None and resume:
        keep_former_bandwidth(made, Path(checkpoint))
    definitions = {} if checkpoint is None else definitions_of(task, made)
    running = {"seed": seed, "precision": precision, "threads": threads}
    new = partial(Learner, task, [task.network], made, whole("runs", runs, 1), start, duration, **running)
    history = History(learner := new())
    decay = decay_time(decay, rate, task.network, made)
    deadline = np.inf if time_limit is None else number("time_limit", time_limit, 0)
    learner.rate = rates(rate, [task.network], made, new, learner.runs)
    settings = _settings(learner, task, decay)
    if checkpoint is not None and not isinstance(task.network.reward, Expression):
        settings["reward"] = fingerprint(task.network.reward)
    with (
        nullcontext()
        if checkpoint is None
        else checkpointing(history, Path(checkpoint), settings, definitions, resume) as save,
        progress_bar("learning", learner.count - learner.index, progress) as advance,
    ):
        train(history, decay, deadline, save, advance)
    if len(stopped := np.flatnonzero(learner.problems != "")):
        cause = f"run {stopped[0]} {learner.problems[stopped[0]]}"
        warnings.warn(f"{len(stopped)} of {learner.runs} runs ended early; {cause}", stacklevel=2)
    task.state = learner.task.state
    reached = round(learner.index * learner.period, 12)
    return as_dataset(history, {**settings, "duration": reached, "versions": versions()})


def decay_time(decay: Any, rate: Any, network: Network, rule: Rule) -> float | None:
    """As given, or else the one that goes with the network's default rate."""
    if decay is not None:
        return seconds("decay", decay)
    return network.learning.decay if rate is None and rule.name in network.learning.rates else None


def rates(
    rate: Any, networks: list[Network], rule: Rule, new: Callable[[], Learner], runs: int
) -> np.ndarray:
    """Each run's rate: as given, or the network's default, or from a pilot run with frozen weights."""
    for name in networks[0].learning.rates:
        if name != rule.name and get_close_matches(name, BY_NAME, cutoff=0.8):  # others may be users' rules
            choice("learning.rates: rule", name, BY_NAME)
    if rate is None and all(rule.name in network.learning.rates for network in networks):
        rate = np.repeat([network.learning.rates[rule.name] for network in networks], runs // len(networks))
    if rate is None:
        pilot, power = new(), np.zeros(runs)
        size = sum(np.square(some.by_run()).sum(axis=1) for some in pilot.weights)

        def measure(window: Any, reward: Any, changes: list[np.ndarray]) -> None:
            for change in changes:
                total = power[:, None, None]
                calculate("total + sum(change**2)", total, total=total, change=change[:, None])

        with np.errstate(all="ignore"):
            while pilot.weights and pilot.index < PILOT_WINDOWS and not pilot.stops.cause.all():
                pilot.advance(PILOT_WINDOWS - pilot.index, measure)
            rate = np.nan_to_num(PILOT_STEP * np.sqrt(size * PILOT_WINDOWS / power), posinf=0)
        if pilot.weights and not (rate > 0)[pilot.problems == ""].all():
            raise ValueError(
                "rate has no default here, since the weights or their first updates are all 0; give one"
            )
    if np.ndim(rate) > 1 or np.size(rate) not in (1, runs):
        raise ValueError(f"rate has shape {np.shape(rate)}; give one, or one for each of {runs} runs")
    return np.array([number("rate", one, 0) for one in np.broadcast_to(rate, runs).tolist()])


def train(
    history: History,
    decay: float | None = None,
    time_limit: float = np.inf,
    save: Callable[[], None] | None = None,
    progress: Callable[[float], None] | None = None,
) -> None:
    """Take the learner to the end of its duration, or until no run is left."""
    learner = history.learner
    learner.decay = decay or np.inf
    started = saved = time.monotonic()
    # A run that overflows is stopped with its cause. Ctrl-C waits for a window's end, and for the saving.
    with np.errstate(all="ignore"), holding_ctrl_c(save is not None) as ctrl_c:
        while learner.index < learner.count and not (
            learner.stops.cause.all() or learner.task.done or ctrl_c.pressed
        ):
            windows = history.advance(learner.count - learner.index)
            if progress:
                progress(windows)
            if (now := time.monotonic()) - started >= time_limit:
                break
            if save and now - saved > SAVE_EVERY:
                save()
                saved = time.monotonic()
        if save:
            save()


def _settings(learner: Learner, task: Task, decay: float | None) -> dict[str, Any]:
    """What shapes a run, but for its length."""
    of_run = learner.run.settings
    shared = {name: of_run[name] for name in ("model", "dt", "window", "seed", "precision")}
    start = hashlib.sha256(b"".join(some.values.tobytes() for some in learner.weights)).hexdigest()
    return shared | {
        "network": task.network.json,
        "goal": task.network.goal,
        "task": type(task).__name__,
        "rule": learner.rule.name,
        "options": json.dumps(learner.rule.settings, default=repr),
        "runs": learner.runs,
        "batch": task.batch,
        "rates": json.dumps(list(dict.fromkeys(learner.rate.tolist()))),
        "decay": decay or 0.0,
        "start": start,
    }
