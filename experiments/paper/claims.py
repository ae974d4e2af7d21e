"""From a claim and the numbers of a run to a verdict.

A claim names a table of means over independent runs, and the range in which it puts them. Each row is a
case. A case passes if its 95% Student interval lies inside the range, and fails if it lies outside.
"""

import math
from typing import NamedTuple

import pandas as pd
from scipy import stats

from .tables import Tables

COLUMNS = ("panel", "source", "claim", "paper", "measured", "verdict")
VERDICTS = ("holds", "holds in part", "does not hold", "undecided")
OURS = "(our claim)"  # in place of what the paper shows, for a claim that it does not make
MOST_LISTED = 3


class Claim(NamedTuple):
    """A statement about a figure, and the test that decides it."""

    panel: str
    claim: str
    paper: str  # what the paper's plot shows, or OURS
    statistic: str
    table: str
    where: str = "index == index"  # a pandas query that picks the cases
    above: float = -math.inf
    below: float = math.inf


def verdict(low: pd.Series, high: pd.Series, above: float, below: float) -> str:
    """A case without an interval neither passes nor fails."""
    passed, failed = (low > above) & (high < below), (high < above) | (low > below)
    if passed.any() and failed.any():
        return "holds in part"
    if passed.any() and passed.all():
        return "holds"
    return "does not hold" if failed.any() and failed.all() else "undecided"


def judge(claim: Claim, tables: Tables) -> tuple[str, ...]:
    """The claim's row of claims.csv."""
    cases = tables[claim.table].query(claim.where)
    cases = cases.assign(margin=stats.t.ppf(0.975, cases["n"] - 1) * cases["se"])
    outcome = verdict(cases["mean"] - cases.margin, cases["mean"] + cases.margin, claim.above, claim.below)
    measured = f"{claim.statistic} (needs {_criterion(claim)}): {_listing(cases)}"
    source = "ours" if claim.paper == OURS else "paper"
    return claim.panel, source, claim.claim, claim.paper, measured, outcome


def tally(claims: pd.DataFrame) -> pd.DataFrame:
    """How many of the paper's claims, and of ours, have each verdict."""
    counts = pd.crosstab(claims.source, claims.verdict)
    return counts.reindex(index=["paper", "ours"], columns=VERDICTS, fill_value=0)


def report(claims: pd.DataFrame) -> str:
    """Each verdict on a line, and then their tally."""
    lines = [f"{row.panel:<6} {row.source:<6} {row.verdict:<14} {row.claim}" for row in claims.itertuples()]
    return "\n".join([*lines, "", tally(claims).rename_axis(index=None, columns="claims").to_string()])


def _criterion(claim: Claim) -> str:
    if claim.below == math.inf:
        return f"> {claim.above:g}"
    return f"< {claim.below:g}" if claim.above == -math.inf else f"{claim.above:g} to {claim.below:g}"


def _listing(cases: pd.DataFrame) -> str:
    """Each case with its 95% margin, or of many, the lowest and the highest."""
    known = cases.dropna(subset="mean")
    if known.empty:
        return "no run gave a number"
    varied = [name for name in known if known[name].nunique() > 1]
    labels = [name for name in varied if name not in ("mean", "sd", "se", "n", "margin")]

    def text(case: pd.Series) -> str:
        place = ", ".join(
            f"{name} {case[name]:{'' if isinstance(case[name], str) else 'g'}}" for name in labels
        )
        digits = max(1 - math.floor(math.log10(case.margin)), 0) if 0 < case.margin < math.inf else 2
        return f"{case['mean']:.{digits}f} ± {case.margin:.{digits}f}" + (f" at {place}" if place else "")

    if len(known) <= MOST_LISTED:
        return "; ".join(text(case) for _, case in known.iterrows())
    lowest, highest = (known.loc[at] for at in (known["mean"].idxmin(), known["mean"].idxmax()))
    return f"{len(known)} cases, from {text(lowest)} to {text(highest)}"
