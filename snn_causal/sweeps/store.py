"""A sweep's folder. Each finished task is one file in parts/, and the results are made from those.

Parts appear whole, under names that no other sweep takes, so sweeps claim the folder only to write its
settings and its results. A part names its points by their values, not their places, so it serves any grid
on the same axes. It also names the versions that made it, so it outlasts an upgrade.
"""

import json
import os
import uuid
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ..estimators import Options
from ..learning.regression import FORMER_BANDWIDTH, is_automatic
from ..support.checks import shown
from ..support.files import atomic
from ..support.folders import claim
from ..support.identity import how_to_vouch
from ..support.provenance import REVISIONS
from ..trials import save_csv, save_dataset
from .axes import key_of
from .learning import checked_rule, default_to_automatic
from .measures import Block
from .origins import Origin, is_outdated, listed, present_origin
from .plan import Plan, measure_of
from .variables import INNER, coded_texts

FORMAT = "snn_causal.sweep"
FOLDER_VERSION, RESULTS_VERSION = 2, 1
RESULTS = ("results.nc", "results.csv", "results.png")
FIRST_VERSIONS = "versions of the parts that name none"  # those of format version 1
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, KeyError, OSError, RuntimeError)

Draw = Callable[[xr.Dataset, Path], None]


class Store:
    """The folder of one plan's sweep. Opening it changes nothing on disk."""

    def __init__(self, folder: str | os.PathLike[str], plan: Plan) -> None:
        self.folder, self.plan = Path(folder), plan
        self.parts = self.folder / "parts"
        self._damaged: list[Path] = []
        self._settled = False  # whether the folder is known to hold these settings, in today's format
        self._first_versions = ""
        self._settings = {"format": FORMAT, "format_version": FOLDER_VERSION, **plan.identity()}
        for axis in plan.axes:
            axis.require_distinct()
        nearest = next(path for path in (self.folder, *self.folder.absolute().parents) if path.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise ValueError(f"out: {nearest} is no folder that can be written to; choose another")
        self._check()

    def _check(self) -> None:
        """Refuse a folder that holds anything but this sweep."""
        found = [name for name in RESULTS if os.path.lexists(self.folder / name)]
        if self.parts.is_file() or any(self.parts.glob("[!.]*")):
            stored = self._stored_settings()
            self._keep_former_bandwidth(stored)
            self._compare(stored)
        elif found:
            raise ValueError(f"{self.folder} holds a {found[0]} without its parts; choose another folder")

    def _stored_settings(self) -> dict[str, Any]:
        """The folder's settings, as this release would have written them."""
        try:
            stored = dict(json.loads((self.parts / "settings.json").read_bytes()))
        except FileNotFoundError, NotADirectoryError, ValueError, TypeError:
            raise ValueError(
                f"{self.parts} has no readable settings.json, so its sweep is unknown; choose another folder"
            ) from None
        self._settled = stored.get("format_version") == FOLDER_VERSION
        if stored.get("format_version") == 1:
            keys = [key for key in stored if key.endswith(" version")]
            numbers = {key.removesuffix(" version"): stored.pop(key) for key in keys}
            stored |= {"format_version": FOLDER_VERSION, FIRST_VERSIONS: listed(numbers)}
        self._first_versions = stored.pop(FIRST_VERSIONS, "")
        stored["axes"] = sorted(map(self._present_name, stored.get("axes", ())))
        for name, default in {} if self.plan.learning else asdict(Options()).items():
            if name not in stored["axes"]:
                stored.setdefault(name, key_of(default))  # the estimator may have gained the option since
        return {self._present_name(key): value for key, value in stored.items()}

    def _keep_former_bandwidth(self, stored: Mapping[str, Any]) -> None:
        """Learning that release 0.1.0 began with its default bandwidth goes on with that, given or not."""
        plan, former = self.plan, key_of(FORMER_BANDWIDTH)
        if not self._first_versions or "bandwidth" in (*stored, *stored["axes"], *plan.names):
            return
        axes = {member.name: member.values for axis in plan.axes for member in axis.members}
        if not default_to_automatic(axes.get("rule", ())):
            return
        if self._settings.get("bandwidth") == former:
            del self._settings["bandwidth"]  # the folder's settings leave it unsaid
        if "bandwidth" not in plan.fixed:
            self.plan = replace(plan, fixed={**plan.fixed, "bandwidth": FORMER_BANDWIDTH})
            warnings.warn(
                f"{self.folder} was begun with bandwidth={former}, the default of release 0.1.0,"
                " and keeps it; for the automatic bandwidth, choose another folder",
                stacklevel=7,
            )

    def _present_name(self, name: str) -> str:
        """A folder may call the input gain `weights`, where a network with projections now needs `w`."""
        return "w" if name == "weights" and name not in (*self.plan.names, *self.plan.fixed) else name

    def _compare(self, stored: dict[str, Any]) -> None:
        for key in {**self._settings, **stored}:
            if stored.get(key) != self._settings.get(key):
                there, here = (
                    shown(each[key]) if key in each else "unset" for each in (stored, self._settings)
                )
                raise ValueError(
                    f"{self.folder} holds other settings: {key} is {there} there and {here} here;"
                    f" choose another folder{how_to_vouch(stored.get(key), self._settings.get(key))}"
                )

    def _settle(self) -> None:
        """Write the settings. Of two sweeps that start at once, the slower must match the other's."""
        if self._settled:
            return
        with claim(self.folder, RESULTS, wait=True):
            self._check()
            earlier = {FIRST_VERSIONS: self._first_versions} if self._first_versions else {}
            with atomic(self.parts / "settings.json", overwrite=True) as scratch:
                scratch.write_text(json.dumps(self._settings | earlier, indent=1))
        self._settled = True

    def save(self, block: Block) -> None:
        """Store points that this process, or its workers, computed."""
        self._settle()
        places = self.plan.places(block.points).T
        index = {
            "points": {
                member.name: [member.keys[at] for at in column]
                for axis, column in zip(self.plan.axes, places, strict=True)
                for member in axis.members
            },
            "measures": {measure: list(arrays) for measure, arrays in block.measures.items()},
            "versions": present_origin().versions,
            "revisions": REVISIONS,
        }
        arrays: dict[str, Any] = {}
        for number, each in enumerate(block.measures.values()):
            for name, values in each.items():
                arrays |= _packed(f"{number}.{name}", values)
        with atomic(self.parts / f"{uuid.uuid4().hex}.npz") as scratch:
            np.savez_compressed(scratch, index=json.dumps(index).encode(), neurons=block.neurons, **arrays)

    def blocks(self) -> Iterator[tuple[Block, dict[str, Origin]]]:
        """What is stored of this grid, with each measure's origin. A damaged part fails its checksum."""
        for path in sorted(self.parts.glob("[!.]*.npz")):
            try:
                block, index = self._read(path)
            except FileNotFoundError:  # it was damaged, and another sweep has set it aside
                continue
            except _DAMAGE:
                warnings.warn(f"{path} is damaged; its points run again", stacklevel=5)
                self._damaged.append(path)
                continue
            if len(block.points):
                yield block, self._origins(block, index)

    def _read(self, path: Path) -> tuple[Block, dict[str, Any]]:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as part:
            index = json.loads(part["index"].item())
            keys = {self._present_name(name): column for name, column in index["points"].items()}
            points, wanted = np.zeros(1, int), np.ones(1, bool)
            for axis in self.plan.axes:
                stored = zip(*(keys[member.name] for member in axis.members), strict=True)
                at = np.array([axis.places.get(key, -1) for key in stored])
                points, wanted = points * len(axis) + at, wanted & (at >= 0)
            measures = {
                _present_measure(measure): {
                    name: _unpacked(part, f"{number}.{name}")[wanted] for name in names
                }
                for number, (measure, names) in enumerate(index["measures"].items())
            }
            return Block(points[wanted], part["neurons"], measures), index

    def _origins(self, block: Block, index: Mapping[str, Any]) -> dict[str, Origin]:
        place = self.plan.places(block.points[:1])[0]  # a part has only one model and one rule
        of_preset = isinstance(self.plan.settings(place)["model"], str)
        automatic = bool(self.plan.learning) and is_automatic(checked_rule(self.plan.learning_at(place)))
        versions, revisions = index.get("versions", self._first_versions), index.get("revisions", {})
        return {
            measure: Origin(versions, is_outdated(measure, of_preset, automatic, revisions))
            for measure in block.measures
        }

    def publish(self, results: xr.Dataset, draw: Draw | None) -> None:
        """Results of an earlier grid are replaced, picture and all. Their numbers stay in the parts."""
        self._settle()
        for path in self._damaged:
            with suppress(OSError):
                path.rename(path.with_suffix(".damaged"))
        with claim(self.folder, RESULTS, wait=True) as claimed, claimed.publishing() as draft:
            save_dataset(results, draft / RESULTS[0], FORMAT, RESULTS_VERSION)
            dimensions = dict.fromkeys([*self.plan.order, *INNER])
            table = results.to_dataframe([name for name in dimensions if name in results.dims]).reset_index()
            save_csv(table[[*results.coords, *results.data_vars]], draft / RESULTS[1])
            if draw:
                draw(results, draft / RESULTS[2])


def _packed(key: str, values: np.ndarray) -> dict[str, np.ndarray]:
    """Text is stored as codes for its different values, since a matrix of reasons could fill the memory."""
    if values.dtype.kind not in "OU":
        return {key: values}
    codes, texts = coded_texts(values)
    return {key: codes, f"{key} texts": texts.astype(str)}


def _unpacked(part: Mapping[str, np.ndarray], key: str) -> np.ndarray:
    return part[f"{key} texts"].astype(object)[part[key]] if f"{key} texts" in part else part[key]


def _present_measure(stored: str) -> str:
    """An estimator is named by its options. Any that it has gained since then take their defaults."""
    with suppress(ValueError, TypeError):  # it is no estimator, or none that this release has
        return measure_of(Options(**json.loads(stored)))
    return stored
