"""One table of accuracy, showings and time, from the records of runs."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from .records import Record
from .task import Settings

TIE = 0.5  # points of accuracy


class Kind(NamedTuple):
    """Runs of one kind differ only in their seeds."""

    study: str
    coding: str
    readout: str
    neurons: int
    budget: str
    correlation: float | None
    leak: float | None
    rule: str
    rate: float | None
    bandwidth: float | None

    @property
    def conditions(self) -> tuple[Any, ...]:
        """What rules that are compared have in common."""
        return self[: self._fields.index("rule")]


def kind(result: Record) -> Kind:
    given = result["settings"]
    if result["study"] == "unsupervised":
        budget = f"{given['images']} images"
        fixed = {"study": "unsupervised", "coding": "spikes", "readout": "vote", "budget": budget}
        return Kind(**{name: given.get(name) for name in Kind._fields} | fixed)
    budget = f"{given['showings']} showings" if given["showings"] else f"{given['seconds']:g} s"
    settings = asdict(Settings()) | given  # older records lack the newer settings
    if settings["rule"] != "discontinuity":
        settings["bandwidth"] = None
    return Kind(result["study"], budget=budget, **{n: settings[n] for n in Kind._fields if n in settings})


def grouped(results: list[Record]) -> dict[Kind, list[Record]]:
    """The runs that were scored on the test set, by kind and then by seed."""
    groups = defaultdict(list)
    for result in sorted(results, key=lambda one: (str(kind(one)), one["settings"]["seed"])):
        if result["split"] == "test":
            groups[kind(result)].append(result)
    return dict(groups)


def against(runs: list[Record], reference: list[Record]) -> dict[str, Any]:
    """The difference in accuracy, paired by seed, with its 95% interval and a verdict.

    An interval that holds 0 is a tie only if it also lies within ± `TIE`. A wider one decides nothing.
    """
    theirs = {run["settings"]["seed"]: run["accuracy"] for run in reference}
    gaps = [run["accuracy"] - theirs[seed] for run in runs if (seed := run["settings"]["seed"]) in theirs]
    if len(gaps) < 2:
        return {}
    mean, margin = np.mean(gaps), stats.t.ppf(0.975, len(gaps) - 1) * stats.sem(gaps)
    if abs(mean) > margin:
        verdict = "better" if mean > 0 else "worse"
    else:
        verdict = "tie" if abs(mean) + margin < TIE else "undecided"
    return {"less_discontinuity": round(mean, 2), "margin_95": round(margin, 2), "verdict": verdict}


def table(groups: dict[Kind, list[Record]]) -> pd.DataFrame:
    references = {key.conditions: runs for key, runs in groups.items() if key.rule == "discontinuity"}
    rows = []
    for key, runs in groups.items():
        measured = pd.DataFrame(runs, columns=["accuracy", "showings", "seconds"])
        rows.append(
            key._asdict()
            | {
                "seeds": len(runs),
                "accuracy": round(measured.accuracy.mean(), 2),
                "accuracy_sd": round(measured.accuracy.std(), 2),
                "showings": round(measured.showings.mean()),
                "seconds": round(measured.seconds.mean(), 1),
            }
            | (against(runs, references.get(key.conditions, [])) if key.rule != "discontinuity" else {})
        )
    return pd.DataFrame(rows)


def curves(groups: dict[Kind, list[Record]]) -> pd.DataFrame:
    return pd.DataFrame(
        key._asdict() | {"seed": run["settings"]["seed"]} | point
        for key, runs in groups.items()
        for run in runs
        for point in run.get("curve", ())
    )


def tuning(results: list[Record]) -> pd.DataFrame:
    tried = [kind(one)._asdict() | {"accuracy": one["accuracy"]} for one in results if one["split"] != "test"]
    return pd.DataFrame(tried)
