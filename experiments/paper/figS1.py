"""Fig S1: Fig 3D with other refractory periods."""

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

import snn_causal as sc

from . import grids
from .claims import OURS, Claim
from .tables import Tables, summary

PERIODS = pd.Index([1, 3, 5], name="refractory_ms")
REPEATS = 10  # of the grid; the change at 1 ms has an SD of 3.5, and lies 6 from its bound
CLAIMS = [
    Claim("S1", "The discontinuity's errors are alike at refractory periods of 1, 3 and 5 ms",
          "like histograms", "median error over that at 3 ms, % above", "change",
          "method == 'discontinuity'", -10, 10),
    Claim("S1", "The discontinuity errs less than the observed dependence at each", OURS,
          "median relative error, observed less discontinuity", "error gap", above=0),
]  # fmt: skip


def measure(seed: int, quick: bool) -> Tables:
    errors = []
    for period in PERIODS:
        network = grids.QUADRATIC.set(refractory=period / 1000)
        found = grids.over_weights(network, seed, quick, 5 if quick else REPEATS, estimate=grids.CONSTANT)
        errors.append(grids.relative_error(found.effect, grids.truth(network, seed, quick).average))
    errors = xr.concat(errors, PERIODS)
    median = errors.median(grids.WEIGHTS)
    return {
        "errors": grids.histogram(errors),
        "median error": summary(median),
        "change": summary(
            100 * (median.sel(refractory_ms=[1, 5]) / median.sel(refractory_ms=3, drop=True) - 1)
        ),
        "error gap": summary(median.sel({"method": "observed"}) - median.sel({"method": "discontinuity"})),
    }


def draw(tables: Tables) -> Figure:
    figure, ax = sc.plot.panels("ABC", 2.6, sharey=True)
    for letter, (period, errors) in zip("ABC", tables["errors"].groupby("refractory_ms"), strict=True):
        for method, part in errors.groupby("method"):
            grids.draw_histogram(ax[letter], part, method)
        ax[letter].set_title(f"Refractory for {period:g} ms")
        ax[letter].label_outer()
    figure.legend(*ax["A"].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure
