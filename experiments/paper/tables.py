"""Tables of means over independent runs, and the curves drawn from them."""

from typing import Any

import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.axis import Axis

Tables = dict[str, pd.DataFrame]


def run_seeds(seed: int, runs: int) -> range:
    """A seed for each run, none of which another `seed` gives."""
    return range(runs * seed, runs * (seed + 1))


def rows(data: xr.Dataset | xr.DataArray) -> pd.DataFrame:
    """One row a combination of the dimensions."""
    return data.reset_coords(drop=True).to_dataframe().reset_index()


def summary(values: xr.DataArray, over: str = "replicate", extra_se: Any = 0) -> pd.DataFrame:
    """Mean, SD, standard error and count over runs. `extra_se` is an error that all runs share."""
    count, mean = values.count(over), values.mean(over)
    sd = (((values - mean) ** 2).sum(over) / (count - 1).where(count > 1)) ** 0.5
    se = (sd**2 / count + extra_se**2) ** 0.5
    found = xr.Dataset({"mean": mean, "sd": sd, "se": se, "n": count})
    return rows(found if found.dims else found.expand_dims(case=["all"]))


def percent_of(values: xr.DataArray, reference: xr.DataArray) -> xr.DataArray:
    """Each run's share in 100 × mean(values) / mean(reference), where runs are paired.

    The result's mean over runs is that ratio, and its standard error is the ratio's, by the delta method.
    """
    scale = reference.mean("replicate")
    ratio = values.mean("replicate") / scale
    return 100 * (ratio + (values - ratio * reference) / scale)


def curve(ax: Axes, table: pd.DataFrame, x: str, spread: str = "se", **style: Any) -> None:
    """A summary's mean along `x`, shaded by ± its column `spread`."""
    (line,) = ax.plot(table[x], table["mean"], **style)
    low, high = table["mean"] - table[spread], table["mean"] + table[spread]
    ax.fill_between(table[x], low, high, color=line.get_color(), alpha=0.15, linewidth=0)


def plain_ticks(axis: Axis, ticks: list[float]) -> None:
    """For a log axis of a decade or two, where powers of ten would crowd."""
    axis.set_ticks(ticks, [f"{tick:g}" for tick in ticks])
    axis.set_ticks([], minor=True)
