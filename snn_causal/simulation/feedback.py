"""What to do about neurons whose spike can come back to them within a window.

Such an echo changes the running copy from which the drive is read. Where few neurons have one, each gets its
exact drive from replays. Otherwise the echo is measured on a sample from each kind of neuron, and the running
copy is trusted where it is negligible. The rest get replays as far as they are affordable, and else a reason.
"""

from typing import NamedTuple

import numpy as np

from ..build.model import Model
from .echo import LIMIT, measured_echoes, why_not_measured
from .kinds import kinds_of
from .replay import drive_rounds
from .run import Run
from .sample import affordable_count


class Remedies(NamedTuple):
    rounds: list[np.ndarray]  # the sets of neurons that one replay serves
    replayed: np.ndarray  # over (model, neuron of the network): whose drive comes from those
    problem: np.ndarray  # over (model, neuron of the network): why a drive is not to be trusted, or nothing


def remedies(run: Run, neurons: np.ndarray, exactly: bool, sample: np.ndarray | None = None) -> Remedies:
    """For these neurons. With `exactly`, all that may have an echo are replayed, whatever that costs.

    Those in `sample` are replayed where they would otherwise get a reason.
    """
    model = run.model
    shape = (len(run.models), model.size)
    replayed, problem = np.zeros(shape, bool), np.full(shape, "", object)
    echoing = neurons[model.loop_steps[neurons] < model.steps]
    rounds = drive_rounds(model.graph, echoing, np.inf if exactly else affordable_count(model))
    if rounds is not None:
        replayed[:, echoing] = True
        return Remedies(rounds, replayed, problem)
    if obstacle := why_not_measured(run):
        problem[:, echoing] = _reasons(model, echoing, obstacle)
        return _with_sample(model, replayed, problem, sample)
    kinds = sorted(kinds_of(model, echoing), key=len)  # rare kinds are the first to be afforded
    for place, own in enumerate(run.models):
        for kind, echo in zip(kinds, measured_echoes(run, own, kinds), strict=True):
            if echo <= LIMIT:
                continue
            with_these = np.append(np.flatnonzero(replayed[place]), kind)
            if drive_rounds(model.graph, with_these, affordable_count(model)) is not None:
                replayed[place, kind] = True
            else:
                size = (
                    f"echo {echo:.2g}, limit {LIMIT}"
                    if echo == echo
                    else "too few spikes to measure the echo"
                )
                problem[place, kind] = _reasons(model, kind, size)
    return _with_sample(model, replayed, problem, sample)


def _with_sample(
    model: Model, replayed: np.ndarray, problem: np.ndarray, sample: np.ndarray | None
) -> Remedies:
    if sample is not None:
        replayed[:, sample] |= problem[:, sample] != ""
        problem[:, sample] = ""
    return Remedies(drive_rounds(model.graph, np.flatnonzero(replayed.any(axis=0))) or [], replayed, problem)


def _reasons(model: Model, neurons: np.ndarray, detail: str) -> np.ndarray:
    steps, which = np.unique(model.loop_steps[neurons], return_inverse=True)
    reasons = [
        f"feedback: its spike can come back to it within a window ({detail}); use windows of at most"
        f" {each * model.dt * 1e3:g} ms with a horizon, or neurons=[...] for the exact drive"
        for each in steps
    ]
    return np.array(reasons, object)[which]
