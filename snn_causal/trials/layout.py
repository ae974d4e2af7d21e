"""Putting each input's axes and entries in the drive's order, by their names and labels.

An axis has a role: "replicate", "window", and last "neuron" or "column". Its name gives the role where it
can, and otherwise its position does. Its labels give the order of its entries, and otherwise they stay.
"""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ..support.checks import shown
from .table import PER_NEURON, PER_WINDOW, labels_of


class LabelledAxis(NamedTuple):
    """An xarray dimension or a pandas index. An axis of a plain array has neither name nor labels."""

    name: Hashable = None
    labels: pd.Index | None = None


def axes_of(given: Any, ndim: int) -> list[LabelledAxis]:
    """The axes of an input whose values have `ndim` dimensions."""
    if isinstance(given, xr.DataArray):
        return [_dimension(given, name) for name in given.dims]
    if isinstance(given, pd.Series | pd.DataFrame):
        names = [index.name for index in given.axes]
        if names[0] == "replicate" and not any(names[1:]):  # a long table, whose rows are still windows
            names[0] = None
        return [LabelledAxis(name, index) for name, index in zip(names, given.axes, strict=True)]
    return [LabelledAxis()] * ndim


def _dimension(array: xr.DataArray, name: Hashable) -> LabelledAxis:
    """Its labels are its index, or else the only coordinate that tells its entries apart."""
    labels = array.indexes.get(name)
    if labels is None:
        along = [pd.Index(coord.values) for coord in array.coords.values() if coord.dims == (name,)]
        distinct = [index for index in along if index.is_unique]
        labels = distinct[0] if len(distinct) == 1 else None
    return LabelledAxis(None if re.fullmatch(r"dim_\d+", str(name)) else name, labels)


@dataclass
class Alignment:
    """The drive's axes, which every other input is matched to.

    Attributes
    ----------
    rows : tuple of str
        The roles of a plain array's leading axes: ("window",) or ("replicate", "window").
    roles : dict
        The role of each axis name.
    sizes, labels : dict
        By role. Where the drive has no labels, the first input that has some sets them.
    """

    rows: tuple[str, ...]
    roles: dict[Hashable, str]
    sizes: dict[str, int]
    labels: dict[str, pd.Index]

    @classmethod
    def of(
        cls, axes: Sequence[LabelledAxis], shape: tuple[int, ...], reward: Any, threshold: Any
    ) -> Alignment:
        """The layout of a drive. Neurons lie along the axis that the threshold has or the reward lacks."""
        names = [axis.name for axis in axes]
        roles: dict[Hashable, str] = {role: role for role in PER_NEURON}
        reward_names = set(reward.dims) if isinstance(reward, xr.DataArray) else set()
        unrewarded = set(names) - reward_names if reward_names and reward_names <= set(names) else set()
        thresholded = {axis.name for axis in axes_of(threshold, 0)} & set(names)
        candidates = (thresholded - {None}) or (unrewarded - {None})
        if len(candidates) == 1 and "neuron" not in names:
            roles.setdefault(candidates.pop(), "neuron")
        if "window" not in names:
            roles.setdefault("time", "window")
        rewarded_twice = len(names) == 2 and set(names) == reward_names
        rows = PER_WINDOW if len(names) == 3 or "replicate" in names or rewarded_twice else ("window",)
        layout = cls(rows, roles, dict.fromkeys(PER_NEURON, 1), {})
        for role, axis, size in zip(layout._roles(axes, (*rows, "neuron")), axes, shape, strict=True):
            layout.sizes[role] = size
            if axis.name is not None:
                roles[axis.name] = role
            if axis.labels is not None:
                layout.labels[role] = axis.labels
        return layout

    @classmethod
    def of_trials(cls, trials: xr.Dataset, given: Any, shape: tuple[int, ...]) -> Alignment:
        """The layout of finished trials' windows, for an input of this `shape` that is `given` later."""
        labels = {role: pd.Index(labels_of(trials, role)) for role in PER_WINDOW}
        from_trials = isinstance(given, xr.DataArray) and labels["window"].equals(given.indexes.get("window"))
        if "window_label" in trials.coords and trials["window_label"].ndim == 1 and not from_trials:
            labels["window"] = pd.Index(trials["window_label"].values)
        sizes = {role: len(index) for role, index in labels.items()}
        rows = ("window",) if sizes["replicate"] == 1 and shape[:1] != (1,) else PER_WINDOW
        return cls(rows, {role: role for role in PER_NEURON}, sizes, labels)

    def arranged(
        self,
        field: str,
        values: np.ndarray,
        axes: Sequence[LabelledAxis],
        last: str = "column",
        repeat: bool = False,
    ) -> np.ndarray:
        """Floats over (replicate, window, `last`), with NaN in the windows that their labels leave out.

        With `repeat`, an input whose axes are all named holds for every replicate or window that it omits.
        """
        order = (*PER_WINDOW, last)
        roles = self._roles(axes, (*self.rows, last))
        wanted = tuple(self.sizes.get(role, "columns") for role in (*self.rows, last))
        misshapen = f"{field} has shape {values.shape}; to match drive it needs"
        misshapen += f" {wanted if last == 'neuron' else wanted[:-1]}, a row a window"
        if len(set(roles) & set(order)) != values.ndim or len(axes) != values.ndim:
            raise ValueError(misshapen)
        for position, (role, axis) in enumerate(zip(roles, axes, strict=True)):
            if axis.labels is not None and role != "column":
                values = self._in_order(field, values, position, role, axis.labels)
        absent = [role for role in order if role not in roles]
        values = values.reshape(values.shape + (1,) * len(absent))
        values = values.transpose([[*roles, *absent].index(role) for role in order])
        sizes: dict[str, int] = dict(zip(order, values.shape, strict=True))
        shape = tuple(self.sizes.get(role, sizes[role]) for role in order)
        repeats = repeat and bool(axes) and all(axis.name in self.roles for axis in axes)
        for role, size in zip(order, shape, strict=True):
            if sizes[role] != size and not (repeats and role in absent):
                raise ValueError(misshapen)
        return values if values.shape == shape else np.broadcast_to(values, shape).copy()

    def per_window(self, field: str, values: np.ndarray, given: Any, repeat: bool = False) -> np.ndarray:
        """The values of `given`, one a window, over (replicate, window)."""
        table = self.arranged(field, values, axes_of(given, values.ndim), repeat=repeat)
        if table.shape[2] != 1:
            raise ValueError(f"{field} has shape {values.shape}; give one value a window")
        return table[..., 0]

    def columns_among(self, axes: Sequence[LabelledAxis]) -> LabelledAxis | None:
        """The axis of an input that is neither its replicates nor its windows, if it has one."""
        roles = self._roles(axes, (*self.rows, "column"))
        return axes[roles.index("column")] if "column" in roles else None

    def per_neuron(self, field: str, values: np.ndarray, labels: pd.Index | None) -> np.ndarray:
        """Values along the neurons, in the drive's order. Labels that name no neuron are refused."""
        if labels is None or (len(labels) == self.sizes["neuron"] == 1 and _is_count(self._labels("neuron"))):
            return values
        if _is_count(labels) and not labels.isin(self._labels("neuron")).any():
            return values
        return values[_places(field, "neuron", labels, self._labels("neuron"))]

    def _labels(self, role: str) -> pd.Index:
        return self.labels.get(role, pd.RangeIndex(self.sizes[role]))

    def _roles(self, axes: Sequence[LabelledAxis], by_position: Sequence[str]) -> list[str]:
        """Each axis's role. One that is left over has the role ""."""
        named = [self.roles.get(axis.name) for axis in axes]
        if "column" in by_position:  # such as covariates that were recorded from other neurons
            named = ["column" if role == "neuron" else role for role in named]
        free = (role for role in by_position if role not in named)
        return [role or next(free, "") for role in named]

    def _in_order(self, field: str, values: np.ndarray, axis: int, role: str, labels: pd.Index) -> np.ndarray:
        """`values` with the entries along one axis in the order of the drive's labels."""
        if role not in self.labels and len(labels) == self.sizes[role]:
            self.labels[role] = labels
        wanted = self.labels.get(role)
        if wanted is None or labels.equals(wanted) or _pair_in_order(role, labels, wanted):
            return values
        places = _places(field, role, labels, wanted)
        values = values.take(places, axis)
        np.moveaxis(values, axis, 0)[places < 0] = np.nan
        return values


def _is_count(labels: pd.Index) -> bool:
    """Whether labels are just 0, 1, 2, ..., as pandas gives to what has none."""
    return labels.dtype.kind in "iu" and labels.equals(pd.RangeIndex(len(labels)))


def _pair_in_order(role: str, labels: pd.Index, wanted: pd.Index) -> bool:
    """Whether two sets of labels are of such different kinds that only their order can be meant."""
    if len(labels) != len(wanted):
        return False
    if role == "neuron":  # vm1, vm2 pair with spikes1, spikes2, but not with spikes2, spikes1
        own, drives = ([re.findall(r"\d+", str(name)) for name in each] for each in (labels, wanted))
        reordered = own != drives and sorted(own) == sorted(drives)
        return set(labels).isdisjoint(wanted) and not reordered
    count, other = (labels, wanted) if _is_count(labels) else (wanted, labels)
    in_time_order = other is wanted or other.is_monotonic_increasing
    return _is_count(count) and other.dtype.kind not in "iu" and in_time_order and set(other) != set(count)


def _places(field: str, role: str, labels: pd.Index, wanted: pd.Index) -> np.ndarray:
    """Where each wanted label lies among `labels`, or -1 for a window that they leave out.

    Labels that overlap in part are refused: one side was most likely numbered afresh, or from 1.
    """
    remedy = "give both the same labels, or give a plain array to pair them in order"
    for owner, index in ((field, labels), ("drive", wanted)):
        if not index.is_unique:
            twice = shown(index[index.duplicated()].tolist()[0])
            raise ValueError(f"{field} can't be matched to drive: {owner} has {role} {twice} twice; {remedy}")
    places = labels.to_flat_index().get_indexer(wanted.to_flat_index())
    lacking = places < 0
    only_leaves_out = role != "neuron" and 0 < np.count_nonzero(~lacking) == len(labels)
    if lacking.any() and not only_leaves_out:
        raise ValueError(
            f"{field} lacks drive's {role} {shown(wanted[lacking].tolist()[0])}, and has the labels "
            f"{shown(labels[:7].tolist())}; {remedy}"
        )
    return places
