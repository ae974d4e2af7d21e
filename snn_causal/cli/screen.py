"""What `snn-causal run` prints: a short table, and what it leaves out."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr
from rich import box
from rich.console import Console
from rich.table import Table

from ..simulation.sample import NOT_SAMPLED
from .beside import clarity

ROWS = 20
MOST_REASONS = 3
KEYS = ("neuron", "target", "stimulus", "time", "horizon")  # rows are sorted by these
TIMES = ("time", "horizon")
BASELINES = {"observed": "observed dependence", "rstdp": "R-STDP"}
HEADINGS = {
    "time": "time\n(ms)",
    "horizon": "horizon\n(ms)",
    "rate": "rate\n(Hz)",
    "at_threshold": "true\neffect",
    "effect": "discontinuity",
    "interval": "95% interval",
    "observed": "observed\ndependence",
    "rstdp": "R-STDP",
}
NARROW_HEADINGS = {"stimulus": "stim-\nulus", "effect": "discon-\ntinuity", "observed": "observed"}

Row = dict[str, Any]


def show(table: xr.Dataset, title: str) -> None:
    """Print some of the estimates, the reasons for those withheld, and each method's error."""
    places, which = _chosen(table)
    rows = _rows(table, places)
    console = Console(markup=False, highlight=False, soft_wrap=True)
    console.print(_grid(table, rows, title), soft_wrap=False)
    for row in rows:
        if row["problem"]:
            console.print(f"No estimate for {_place(row)}: {row['problem']}.")
    if left := table.effect.size - len(rows):
        what = "neurons" if table.effect.ndim == 1 else "rows"
        console.print(f"{which}And {left:,} more {what}: --json and --out give all.")
        for line in _withheld(table, places):
            console.print(line)
    if errors := _errors(table):
        console.print(f"Root mean squared error: {', '.join(errors)}.")


def _chosen(table: xr.Dataset) -> tuple[np.ndarray, str]:
    """The flat places of the estimates to print, in order, and a sentence on how they were chosen."""
    keys = [key for key in KEYS if key in table.dims]
    places = table.effect.copy(data=np.arange(table.effect.size).reshape(table.effect.shape))
    replayed = (table.truth_problem != NOT_SAMPLED).broadcast_like(places)
    candidates = places.transpose(*keys).values[replayed.transpose(*keys).values]
    if len(candidates) <= ROWS or set(keys) <= {"neuron", "horizon"}:
        return candidates[:ROWS], ""
    clearest = np.argsort(-clarity(table).values.ravel()[candidates], kind="stable")[:ROWS]
    return candidates[np.sort(clearest)], f"These are the {ROWS} clearest true effects. "


def _rows(table: xr.Dataset, places: np.ndarray) -> list[Row]:
    indices = np.unravel_index(places, table.effect.shape)
    picked = table.isel(
        {name: xr.Variable("row", at) for name, at in zip(table.effect.dims, indices, strict=True)}
    )
    columns = {str(name): variable.values for name, variable in picked.variables.items()}
    return [{name: values[row] for name, values in columns.items()} for row in range(len(places))]


def _grid(table: xr.Dataset, rows: list[Row], title: str) -> Table:
    keys = [key for key in KEYS if key in table.dims]
    before = [*["rate"] * (len(keys) == 1), "at_threshold", "effect"]  # other rows need the rate's room
    after = [name for name in BASELINES if name in table]
    if "rstdp" in after and all(np.isnan(row["rstdp"]) for row in rows):  # as with no input synapses
        after.remove("rstdp")
    headings = HEADINGS if len(keys) < 3 else HEADINGS | NARROW_HEADINGS
    grid = Table(title=title, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for name in (*keys, *before, "interval", *after):
        grid.add_column(headings.get(name, name), justify="right", overflow="fold")
    for row in rows:
        interval = "-" if row["problem"] else f"{_brief(row['ci_low'])} to {_brief(row['ci_high'])}"
        first, last = ([_brief(row[name]) for name in names] for names in (before, after))
        grid.add_row(*(_label(row, key) for key in keys), *first, interval, *last)
    return grid


def _brief(value: float) -> str:
    return f"{value:#.3g}".rstrip(".") if value == value else "-"


def _label(row: Row, key: str) -> str:
    return f"{1e3 * row[key]:g}" if key in TIMES else str(row[key])


def _place(row: Row) -> str:
    return ", ".join(f"{key} {_label(row, key)}{' ms' * (key in TIMES)}" for key in KEYS if key in row)


def _withheld(table: xr.Dataset, printed: np.ndarray) -> Iterator[str]:
    """For the commonest kinds of reason among the rows left out: how many have it, and one in full."""
    problems = table.problem.values.ravel()
    places = np.setdiff1d(np.flatnonzero(problems != ""), printed)
    kinds = [str(problem).partition(":")[0] for problem in problems[places]]
    commonest = Counter(kinds).most_common(MOST_REASONS)
    for kind, count in commonest:
        (row,) = _rows(table, places[[kinds.index(kind)]])
        some = "1 of those," if count == 1 else f"{count:,} of those, such as"
        yield f"No estimate for {some} {_place(row)}: {row['problem']}."
    if others := len(kinds) - sum(count for _, count in commonest):
        yield f"No estimate for {others:,} more, for other reasons."


def _errors(table: xr.Dataset) -> list[str]:
    """Each method's error, over all rows that have an estimate and a truth."""
    both = table.effect.notnull() & table.at_threshold.notnull()
    names = {"effect": "discontinuity"} | BASELINES
    errors = []
    for name in (name for name in names if name in table):
        misses = (table[name] - table.at_threshold).where(both)
        if misses.notnull().any():
            errors.append(f"{names[name]} {_brief(float((misses**2).mean()) ** 0.5)}")
    return errors
