"""A folder of figures: for each its numbers and its picture, and claims.csv for all."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType

import pandas as pd

import snn_causal as sc

from . import ALL
from .claims import COLUMNS, judge
from .tables import Tables

FORMAT = 1
TYPES = {"seed": str} | dict.fromkeys(("format", "mean", "sd", "se", "n"), float)


def script(name: str) -> ModuleType:
    return import_module(f".{name}", __package__)


def save(path: Path, tables: Tables, seed: int, quick: bool) -> None:
    """All tables in one CSV, whose column `table` tells them apart. The first says how they were made."""
    run = pd.DataFrame({"format": [FORMAT], "seed": str(seed), "mode": "quick" if quick else "full"})
    joined = pd.concat({"run": run, **tables}, names=["table", None]).droplevel(1)
    with sc.atomic(path, overwrite=True) as scratch:
        joined.to_csv(scratch, float_format="%.5g", lineterminator="\n")


def load(path: Path) -> Tables:
    try:
        joined = pd.read_csv(path, index_col="table", dtype=TYPES, low_memory=False)
        version, *_ = joined.loc["run", ["format", "seed", "mode"]]
    except KeyError, ValueError:
        raise ValueError(
            f"{path} is not as this command wrote it; move it away, or give another --out"
        ) from None
    if version != FORMAT:
        raise ValueError(f"{path} has format {version:g}, and this version reads {FORMAT}; move it away")
    return {name: table.reset_index(drop=True) for name, table in joined.groupby("table", sort=False)}


def stored(folder: Path) -> dict[str, Tables]:
    paths = {name: folder / f"{name}.csv" for name in ALL}
    return {name: load(path) for name, path in paths.items() if path.exists()}


def prepare(folder: Path, names: Sequence[str], seed: int, quick: bool, overwrite: bool) -> None:
    """Refuse, before any work, to replace anything but an earlier run with the same seed and mode."""
    runs = {name: tables["run"].iloc[0] for name, tables in stored(folder).items()}
    if quick and any(run["mode"] == "full" for run in runs.values()):
        raise FileExistsError(
            f"{folder} holds full figures, which --quick never replaces; give another --out"
        )
    unowned = [] if runs else [folder / "claims.csv"]  # what this run would write, and no earlier run wrote
    for name in names:
        if name not in runs:
            unowned += [folder / f"{name}.png", folder / f"{name}.pdf"]
        elif not overwrite and (runs[name].seed, runs[name]["mode"] == "quick") != (str(seed), quick):
            raise FileExistsError(
                f"{folder / name}.csv is from a {runs[name]['mode']} run with seed {runs[name].seed};"
                " give another --out, or --overwrite"
            )
    for path in unowned:
        if path.exists() and not overwrite:
            raise FileExistsError(f"{path} is not from this command; give another --out, or --overwrite")
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise PermissionError(f"{folder} is read-only; give another --out")


@contextmanager
def _reading(name: str) -> Iterator[None]:
    """A script may have changed since its numbers were stored."""
    try:
        yield
    except (KeyError, pd.errors.UndefinedVariableError) as error:
        raise ValueError(f"{name}.csv lacks what its script reads ({error}); make {name} again") from error


def draw(folder: Path, name: str, pdf: bool) -> None:
    """From the stored numbers alone. A PDF that is already there is kept up to date."""
    with sc.plot.style(), _reading(name):
        figure = script(name).draw(load(folder / f"{name}.csv"))
        for suffix in ["png", "pdf"] if pdf or (folder / f"{name}.pdf").exists() else ["png"]:
            with sc.atomic(folder / f"{name}.{suffix}", overwrite=True) as scratch:
                figure.savefig(scratch)


def write_claims(folder: Path) -> pd.DataFrame:
    """The verdicts of every figure in the folder."""
    judged = []
    for name, tables in stored(folder).items():
        with _reading(name):
            judged += [judge(claim, tables) for claim in script(name).CLAIMS]
    claims = pd.DataFrame(judged, columns=COLUMNS)
    with sc.atomic(folder / "claims.csv", overwrite=True) as scratch:
        claims.to_csv(scratch, index=False, lineterminator="\n")
    return claims
