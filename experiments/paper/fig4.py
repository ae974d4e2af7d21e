"""Fig 4: learning by the discontinuity and by the observed dependence, treated alike."""

from itertools import product

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import snn_causal as sc

from . import grids, schematics
from .claims import Claim
from .tables import Tables, curve, rows, summary

CORRELATIONS = pd.Index([0.01, 0.5, 0.9], name="correlation")
# The preset's own baseline, the last window's cost, is no part of the paper. This one is a slow mean.
NETWORK = sc.presets.banana(**{"learning.baseline": 200})
ONLINE = {"solver": "gradient"}  # the paper's update
RULES = {"discontinuity": ONLINE | {"order": 0, "bandwidth": 0.1}, "observed": ONLINE}
TUNING = {"rate": [25, 50, 100, 200, 400, 800, 1600], "beta_rate": [0.005, 0.02, 0.08]}
DRAWN = [(2, 2), (2, 20), (20, 2), (20, 20), (10, 2), (10, 20), (2, 10), (20, 10)]
SDE, OD = {"method": "discontinuity"}, {"method": "observed"}
SLOWING = "mean distance to the minimum over the run, % above that at c = 0.01"
LEAD = "mean distance over the run, observed less discontinuity"
CLAIMS = [
    Claim("4B", "The online estimate settles within 10 s", "neuron 2 takes 25–30 s",
          "error of the mean β at 10 s, % of the true effects' length", "settled", "time == 10", -10, 10),
    Claim("4E", "Confounding at c = 0.5 slows learning by observed dependence",
          "4.5, 3.4, 2.1 at 100, 200, 500 s", SLOWING,
          "slowing", "method == 'observed' and correlation == 0.5", above=10),
    Claim("4E", "Confounding does not slow learning by discontinuity", "3.0, 2.0, 1.4 at 100, 200, 500 s",
          SLOWING, "slowing", "method == 'discontinuity' and correlation > 0.01", below=10),
    Claim("4D", "At c = 0.5 the discontinuity learns faster", "nearer by 1.5, 1.4, 0.7 at 100, 200, 500 s",
          LEAD, "lead", "correlation == 0.5", above=0),
    Claim("4E", "At c = 0.9 the discontinuity learns faster", "not in the paper",
          LEAD, "lead", "correlation == 0.9", above=0),
]  # fmt: skip


def measure(seed: int, quick: bool) -> Tables:
    duration, starts = (20, DRAWN) if quick else (500, list(product(range(2, 21, 2), repeat=2)))
    rates, least, weights = tuned(seed + 1, duration), minimum(seed + 2, duration), []
    for (method, options), c in product(RULES.items(), CORRELATIONS):
        best = {name: rates[name].sel({"method": method, "correlation": c}).item() for name in TUNING}
        found = sc.learn(
            NETWORK.set(correlation=c), method, duration, seed=seed, start=starts, **options, **best
        )
        weights.append(found.weights.reset_coords(drop=True).expand_dims(method=[method], correlation=[c]))
    weights = xr.combine_by_coords(weights).weights.rename(run="replicate")
    distance = ((weights - least) ** 2).sum("weight") ** 0.5
    overall, times = distance.mean("time"), np.linspace(0, duration, 51)
    unconfounded = overall.isel(correlation=0, drop=True)
    paths = weights.isel(replicate=[starts.index(start) for start in DRAWN]).interp(time=times)
    cost = grids.over_weights(NETWORK, seed, quick, 1, estimate=OD, pool=True).mean_reward
    return online_estimate(seed, quick) | {
        "rates": rows(rates),
        "minimum": rows(least.assign_coords(weight=grids.WEIGHTS).to_dataset("weight")),
        "cost": rows(cost.rename("cost")),
        "paths": rows(paths.assign_coords(weight=grids.WEIGHTS).to_dataset("weight").round(2)),
        "distance": summary(distance.interp(time=times)),
        "slowing": summary(100 * (overall - unconfounded) / unconfounded.mean("replicate")),
        "lead": summary(overall.sel(OD) - overall.sel(SDE)),
    }  # fmt: skip


def tuned(seed: int, duration: float) -> xr.Dataset:
    """For each rule and correlation, the two rates with the least mean cost over a run."""
    starts = dict.fromkeys(["weights[0]", "weights[1]"], (4, 11, 18))
    grid = {"correlation": CORRELATIONS} | TUNING | starts
    sweeps = [
        sc.sweep(NETWORK, grid, duration, 2, seed, learn={"rule": rule} | own) for rule, own in RULES.items()
    ]
    cost = xr.concat([each.mean_reward for each in sweeps], "rule").mean([*starts, "replicate"], skipna=False)
    best = cost.argmin(list(TUNING))
    return xr.Dataset({name: cost[name][at].drop_vars(name) for name, at in best.items()}).rename(
        rule="method"
    )


def minimum(seed: int, duration: float) -> xr.DataArray:
    """The lowest point of a quartic surface through the mean cost on a fine grid."""
    near = {"weights[0]": np.linspace(8, 15, 8), "weights[1]": np.linspace(8.5, 11.5, 7)}
    grid = {"correlation": CORRELATIONS} | near
    cost = sc.sweep(NETWORK, grid, duration, 8, seed, estimate=OD, truth=False).mean_reward
    for name, values in near.items():
        fine = xr.DataArray(places := np.linspace(values[0], values[-1], 141), {name: places})
        cost = xr.polyval(fine, cost.polyfit(name, 4).polyfit_coefficients)
    places = cost.argmin(list(near))
    return xr.concat([cost[name][at].reset_coords(drop=True) for name, at in places.items()], "weight")


def online_estimate(seed: int, quick: bool) -> Tables:
    """With the weights held still."""
    network, runs = NETWORK.set(weights=(14, 7), correlation=0.75), 20 if quick else 1000
    fit = ONLINE | {"bandwidth": 0.05, "order": 1, "beta_rate": 0.1}
    beta = sc.learn(network, "discontinuity", 50, runs, seed, rate=0, **fit).beta.rename(run="replicate")
    beta, truth = beta.sel(time=np.arange(51)), sc.true_effect(network, 50, runs // 4, seed + 1)
    percent = grids.length(truth.at_threshold) / 100  # neuron 1's own effect is near 0
    return {
        "beta": summary(1e6 * beta),
        "true beta": rows(1e6 * truth.at_threshold.rename("mean")),
        "settled": summary(
            (beta - truth.at_threshold).sel(time=[10, 20, 30, 50]) / percent,
            extra_se=truth.at_threshold_se / percent,
        ),
    }


def draw(tables: Tables) -> Figure:
    figure, ax = sc.plot.panels("AAABBB;CCDDdd;EEeeff", 7, height_ratios=[0.9, 1.1, 0.85])
    schematics.rule(ax["A"])
    colors = sc.plot.shades(sc.plot.COLORS["discontinuity"], 5)[1::2]
    for (neuron, part), color in zip(tables["beta"].groupby("neuron"), colors, strict=True):
        curve(ax["B"], part, "time", color=color, label=f"neuron {neuron + 1:g}")
    ax["B"].hlines(tables["true beta"]["mean"], 0, 50, sc.plot.COLORS["truth"], ":", label="true effects")
    ax["B"].set(xlabel="time (s)", ylabel=r"online $\beta$ (10⁻⁶, mean ± SEM)", xlim=(0, 50))
    ax["B"].legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, borderaxespad=0)
    for correlation, above, below in zip(CORRELATIONS, "CDd", "Eef", strict=True):
        case = f"correlation == {correlation}"
        image = grids.draw_cost(ax[above], tables["cost"])
        paths(ax[above], tables["paths"].query(case), tables["minimum"].query(case))
        for (method, part), ls in zip(
            tables["distance"].query(case).groupby("method"), ("-", "--"), strict=True
        ):
            curve(ax[below], part, "time", color=sc.plot.COLORS[method], ls=ls, label=sc.plot.LABELS[method])
        ax[below].set(xlabel="time (s)", xlim=(0, part.time.max()))
        ax[below].set_ylim(0, 1.05 * tables["distance"]["mean"].max())
        for letter in (above, below):
            ax[letter].set_title(f"$c$ = {correlation}")
    ax["E"].set_ylabel("distance to the minimum\n(mean ± SEM)")
    figure.colorbar(image, ax=[ax["d"]], label="log$_{10}$ cost", aspect=25)
    keys = [key for letter in "EC" for key in ax[letter].get_legend_handles_labels()[0]]
    figure.legend(handles=keys, loc="outside lower center", ncols=4)
    return figure


def paths(ax: Axes, table: pd.DataFrame, least: pd.DataFrame) -> None:
    for (method, _), path in table.groupby(["method", "replicate"]):
        ax.plot(path.w1, path.w2, color=sc.plot.COLORS[method], lw=0.8, clip_on=False)
    starts = table.query("time == 0")
    ax.plot(starts.w1, starts.w2, "o", color="black", mfc="white", clip_on=False, zorder=3, label="start")
    ax.plot(
        least.w1, least.w2, "*", color=sc.plot.COLORS["truth"], mec="white", mew=0.5, ms=10, label="minimum"
    )
