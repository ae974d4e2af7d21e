"""Fig 3: the discontinuity removes the confounding that misleads the observed dependence."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

import snn_causal as sc

from . import bandwidths, grids
from .claims import Claim
from .grids import WEIGHTS
from .tables import Tables, plain_ticks, rows, summary

BANANA = sc.presets.banana(correlation=0.99)
LINEAR = bandwidths.PAPER_FIT | {"order": 1, "bandwidth": 0.2}
SDE, OD = {"method": "discontinuity"}, {"method": "observed"}
WEAKEST_TREND = 0.1  # a rank correlation that explains 1% of the variance
GRADIENT_REPEATS = 30  # of the grid; that correlation has an SD of 0.09, and lies near 0
CLAIMS = [
    Claim("3A", "A small bandwidth removes the confounding", "5.3–5.7 for p ≤ 0.08",
          "bias of the constant model at p = 0.077, %", "bias", "order == 0 and bandwidth == 0.077", -10, 10),
    Claim("3B", "The linear model bears a larger bandwidth", "5.2–5.8; 6.0 at c = 0.99, p = 0.6",
          "size of the constant model's bias less the linear's at p = 0.599, % of the effect", "linear gain",
          "bandwidth == 0.599", above=0),
    Claim("3C", "The gradient's error is least at low rates", "errors of 0.05–0.45; a weak trend",
          "rank correlation of error and rate", "trend", "against == 'rate'", above=WEAKEST_TREND),
    Claim("3C", "The gradient's error is least at irregular firing", "errors of 0.05–0.45",
          "rank correlation of error and SD(s)/mean(s)", "trend", "against == 'irregularity'",
          below=-WEAKEST_TREND),
    Claim("3D", "The discontinuity errs less than the observed dependence", "modes 0.15–0.20 and 0.25–0.30",
          "median relative error, observed less discontinuity", "error gap", above=0),
    Claim("3E", "The discontinuity follows the true gradient", "aligned arrows",
          "median angle to it, degrees", "angle", "method == 'discontinuity'", below=30),
    Claim("3F", "The observed dependence strays further from it", "misaligned arrows",
          "median angle, observed less discontinuity, degrees", "angle gap", above=0),
]  # fmt: skip


def measure(seed: int, quick: bool) -> Tables:
    found = grids.over_weights(grids.QUADRATIC, seed, quick, estimate=grids.CONSTANT)
    errors = grids.relative_error(found.effect, grids.truth(grids.QUADRATIC, seed, quick).average)
    median = errors.median(WEIGHTS)
    return bandwidths.measure(seed, quick) | gradients(seed, quick) | {
        "errors": grids.histogram(errors),
        "median error": summary(median),
        "error gap": summary(median.sel(OD) - median.sel(SDE)),
    }  # fmt: skip


def gradients(seed: int, quick: bool) -> Tables:
    """The cost's slope along each weight: by finite differences, and as β ∂μ/∂w / Δs."""
    repeats = 5 if quick else GRADIENT_REPEATS
    found = grids.over_weights(BANANA, seed, quick, repeats, estimate=LINEAR)
    other = grids.over_weights(BANANA, seed + 1, quick, repeats, estimate=OD, pool=True)

    def slopes(of_first: xr.DataArray, of_second: xr.DataArray) -> xr.DataArray:
        both = [of_first.differentiate("w1", 2), of_second.differentiate("w2", 2)]
        return xr.concat([each.reset_coords(drop=True) for each in both], pd.Index([0, 1], name="neuron"))

    true = slopes(other.mean_reward, other.mean_reward)
    shift = -np.expm1(-BANANA.window / BANANA.trace_tau) / BANANA.window
    estimated = found.effect * slopes(*other.rate.transpose("neuron", ...)) / shift
    angle = grids.angle(estimated, true).fillna(180).median(WEIGHTS)
    points = xr.Dataset({"rate": found.rate, "irregularity": found.trace_sd / found.trace_mean})
    points = rows(points.assign(error=abs(estimated.sel(SDE) / true - 1))).dropna()
    by_run, measures = points.groupby("replicate"), ["rate", "irregularity"]
    trend = by_run[[*measures, "error"]].corr("spearman").error.unstack()[measures]
    quartiles = [
        points.groupby(pd.qcut(points[name], 8), observed=True)
        .agg(x=(name, "median"), low=("error", lambda e: e.quantile(0.25)), error=("error", "median"),
             high=("error", lambda e: e.quantile(0.75)))
        .assign(against=name)
        for name in measures
    ]  # fmt: skip
    arrows = xr.Dataset({"true": true, "estimated": estimated.isel(replicate=0)})
    return {
        "cost": rows(other.mean_reward.rename("cost")),
        "arrows": rows(arrows.isel(dict.fromkeys(WEIGHTS, slice(1, None, 2)))),
        "gradient error": pd.concat(quartiles),
        "trend": summary(xr.DataArray(trend, dims=("replicate", "against"))),
        "angle": summary(angle),
        "angle gap": summary(angle.sel(OD) - angle.sel(SDE)),
    }


def draw(tables: Tables) -> Figure:
    figure, ax = sc.plot.panels("AAABBB;CCccDD;EEEFFF", 8.4, height_ratios=[1, 0.8, 1.25])
    bandwidths.draw(ax["A"], ax["B"], tables)
    blue = sc.plot.COLORS["discontinuity"]
    for letter, against, label in (
        ("C", "rate", "firing rate (Hz)"),
        ("c", "irregularity", "SD($s$) / mean($s$)"),
    ):
        part = tables["gradient error"].query(f"against == '{against}'")
        ax[letter].plot(part.x, part.error, "o-", color=blue)
        ax[letter].fill_between(part.x, part.low, part.high, color=blue, alpha=0.15, lw=0)
        ax[letter].set(
            xlabel=label,
            xscale="log" if letter == "c" else "linear",
            ylim=(0, 1.05 * tables["gradient error"].high.max()),
        )
    plain_ticks(ax["c"].xaxis, [0.2, 0.5, 1])
    ax["C"].set_ylabel("gradient's relative error\n(median, quartiles)")
    for method, part in tables["errors"].groupby("method"):
        grids.draw_histogram(ax["D"], part, method, label=method)
    ax["D"].legend(handlelength=1.2, borderaxespad=0)
    for letter, (method, part) in zip("EF", tables["arrows"].groupby("method"), strict=True):
        image = grids.draw_cost(ax[letter], tables["cost"])
        downhill(ax[letter], part, method)
    figure.colorbar(
        image, ax=[ax["E"], ax["F"]], label="log$_{10}$ cost", location="bottom", aspect=50, shrink=0.6
    )
    return figure


def downhill(ax: Axes, table: pd.DataFrame, method: str) -> None:
    """Arrows of one length, against the true and the estimated gradient."""
    keys = []
    for column, key, label in (
        ("true", "truth", "true descent"),
        ("estimated", method, sc.plot.LABELS[method]),
    ):
        slope = table.pivot(index=WEIGHTS, columns="neuron", values=column)
        unit = -slope.div(np.hypot(slope[0], slope[1]), axis=0)
        places, color = slope.index.to_frame(), sc.plot.COLORS[key]
        ax.quiver(places.w1, places.w2, unit[0], unit[1], color=color, angles="xy", scale=17, width=0.005)
        keys.append(Line2D([], [], color=color, label=label))
    ax.legend(handles=keys, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1), borderaxespad=0)
