"""A sweep's folder. Each finished task is one file in parts/, and the results are made from those.

Files appear whole, under names that no other sweep takes, so nothing needs a lock. A part names its
points by their values, not their places, so it serves any grid on the same axes.
"""

import json
import os
import shutil
import uuid
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ..support.checks import shown
from ..support.files import atomic
from ..trials import save_csv, save_dataset
from .measures import Block
from .plan import Plan

FORMAT = ("snn_causal.sweep", 1)
RESULTS = ("results.nc", "results.csv", "results.png")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, KeyError, OSError, RuntimeError)


class Store:
    """Opening one changes nothing on disk."""

    def __init__(self, folder: str | os.PathLike[str], plan: Plan) -> None:
        self.folder, self.plan = Path(folder), plan
        self.parts = self.folder / "parts"
        self.damaged: list[Path] = []
        self.settings = {"format": FORMAT[0], "format_version": FORMAT[1], **plan.identity()}
        for axis in plan.axes:
            axis.require_distinct()
        nearest = next(path for path in (self.folder, *self.folder.absolute().parents) if path.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise ValueError(f"out: {nearest} is no folder that can be written to; choose another")
        found = [name for name in RESULTS if os.path.lexists(self.folder / name)]
        if self.parts.exists():
            self._compare()
        elif found:
            raise ValueError(f"{self.folder} holds a {found[0]} without its parts; choose another folder")

    def _compare(self) -> None:
        try:
            stored = dict(json.loads((self.parts / "settings.json").read_bytes()))
        except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
            raise ValueError(
                f"{self.parts} has no readable settings.json, so its sweep is unknown; choose another folder"
            ) from None
        for key in {**self.settings, **stored}:
            if stored.get(key) != self.settings.get(key):
                there, here = (
                    shown(each[key]) if key in each else "unset" for each in (stored, self.settings)
                )
                raise ValueError(
                    f"{self.folder} holds other settings: {key} is {there} there and {here} here;"
                    " choose another folder"
                )

    def _claim(self) -> None:
        """Of two sweeps that start at once, only one can rename its draft. The other must match it."""
        if not self.parts.exists():
            draft = self.folder / f".{uuid.uuid4().hex}.partial"
            try:
                with atomic(draft / "settings.json") as scratch:
                    scratch.write_text(json.dumps(self.settings, indent=1))
                draft.rename(self.parts)
            except OSError:
                if not self.parts.exists():
                    raise
            finally:
                shutil.rmtree(draft, ignore_errors=True)
        self._compare()

    def save(self, block: Block) -> None:
        self._claim()
        places = self.plan.places(block.points).T
        index = {
            "points": {
                axis.name: [axis.keys[at] for at in column]
                for axis, column in zip(self.plan.axes, places, strict=True)
            },
            "measures": {measure: list(arrays) for measure, arrays in block.measures.items()},
        }
        arrays: dict[str, Any] = {
            f"{number}.{name}": values.astype(str) if values.dtype == object else values
            for number, each in enumerate(block.measures.values())
            for name, values in each.items()
        }
        with atomic(self.parts / f"{uuid.uuid4().hex}.npz") as scratch:
            np.savez_compressed(scratch, index=json.dumps(index).encode(), neurons=block.neurons, **arrays)

    def blocks(self) -> Iterator[Block]:
        """What is stored of this grid. A damaged part fails its checksum, and its points run again."""
        places = {axis.name: {key: at for at, key in enumerate(axis.keys)} for axis in self.plan.axes}
        for path in sorted(self.parts.glob("[!.]*.npz")):
            try:
                block = self._read(path, places)
            except FileNotFoundError:  # it was damaged, and another sweep has set it aside
                continue
            except _DAMAGE:
                warnings.warn(f"{path} is damaged; its points run again", stacklevel=5)
                self.damaged.append(path)
                continue
            if len(block.points):
                yield block

    def _read(self, path: Path, places: Mapping[str, Mapping[str, int]]) -> Block:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as part:
            index = json.loads(part["index"].item())
            points, wanted = np.zeros(1, int), np.ones(1, bool)
            for name, known in places.items():
                at = np.array([known.get(key, -1) for key in index["points"][name]])
                points, wanted = points * len(known) + at, wanted & (at >= 0)
            measures = {
                measure: {name: part[f"{number}.{name}"][wanted] for name in names}
                for number, (measure, names) in enumerate(index["measures"].items())
            }
            return Block(points[wanted], part["neurons"], measures)

    def publish(self, results: xr.Dataset) -> None:
        """Results of an earlier grid are replaced. Their numbers stay in the parts."""
        self._claim()
        for path in self.damaged:
            with suppress(OSError):
                path.rename(path.with_suffix(".damaged"))
        (self.folder / RESULTS[2]).unlink(missing_ok=True)  # it may show an earlier grid
        save_dataset(results, self.folder / RESULTS[0], *FORMAT, overwrite=True)
        order = [name for name in (*self.plan.order, "replicate", self.plan.column) if name in results.dims]
        table = results.to_dataframe(order).reset_index()
        save_csv(table[[*results.coords, *results.data_vars]], self.folder / RESULTS[1], overwrite=True)
