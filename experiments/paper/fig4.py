"""Fig 4: learning by the discontinuity and by the observed dependence, treated alike."""

from itertools import product

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import snn_causal as sc

from . import grids, schematics
from .claims import OURS, Claim
from .tables import Tables, curve, percent_of, rows, summary

CORRELATIONS = pd.Index([0.01, 0.5, 0.9], name="correlation")
# The preset's own baseline, the last window's cost, is no part of the paper. This one is a slow mean.
NETWORK = sc.presets.banana(**{"learning.baseline": 200})
ONLINE = {"solver": "gradient"}  # the paper's update
RULES = {"discontinuity": ONLINE | {"order": 0, "bandwidth": 0.1}, "observed": ONLINE}
TUNING = {"rate": [50, 100, 200, 400, 800, 1600], "beta_rate": [0.03, 0.1, 0.3]}
SOLVERS = {"gradient": 0.5, "recursive": 0.05}  # and their steps in B: the largest allowed, and the default
CORNERS = list(product((2, 20), repeat=2))
STARTS = list(product(range(2, 21, 2), repeat=2))
REPEATS = 20  # of each start; the slowing at c = 0.5 has an SD of 55, and lies 5 from its bound
SETTLING_RUNS = 10_000  # the recursive fit's error at 10 s has an SD of 230, and its bounds are ± 10
SDE, OD = {"method": "discontinuity"}, {"method": "observed"}
SETTLED = "error of the mean β at 10 s, % of the true effects' length"
SLOWING = "distance to the minimum, averaged over the run, % above that at c = 0.01"
LEAD = "distance to the minimum, observed less discontinuity"
CLAIMS = [
    Claim("4B", "The online estimate settles within 10 s", "neuron 2 takes 25–30 s",
          SETTLED, "settled", "solver == 'gradient'", -10, 10),
    Claim("4B", "Recursive least squares settles within 10 s", OURS,
          SETTLED, "settled", "solver == 'recursive'", -10, 10),
    Claim("4C–E", "Confounding at c = 0.5 slows learning by observed dependence",
          "4.5, 3.4, 2.1 at 100, 200, 500 s", SLOWING,
          "slowing", "method == 'observed' and correlation == 0.5", above=10),
    Claim("4C–E", "Confounding at c = 0.5 does not slow learning by discontinuity",
          "3.0, 2.0, 1.4 at 100, 200, 500 s", SLOWING,
          "slowing", "method == 'discontinuity' and correlation == 0.5", below=10),
    Claim("4C–E", "Confounding at c = 0.9 does not slow learning by discontinuity", OURS,
          SLOWING, "slowing", "method == 'discontinuity' and correlation == 0.9", below=10),
    Claim("4C–E", "At c = 0.5 the discontinuity comes nearer the minimum", "by 1.5, 1.4, 0.7",
          LEAD, "lead", "correlation == 0.5", above=0),
]  # fmt: skip


def measure(seed: int, quick: bool) -> Tables:
    duration, starts = (20, CORNERS) if quick else (500, REPEATS * STARTS)
    rates = {rule: tuned(rule, seed + 1, duration) for rule in RULES}
    least, weights = minimum(seed + 2, duration), []
    for rule, c in product(RULES, CORRELATIONS):
        options = RULES[rule] | rates[rule]
        found = sc.learn(NETWORK.set(correlation=c), rule, duration, seed=seed, start=starts, **options)
        weights.append(found.weights.reset_coords(drop=True).expand_dims(method=[rule], correlation=[c]))
    weights = xr.combine_by_coords(weights).weights.rename(run="replicate")
    distance = ((weights - least) ** 2).sum("weight") ** 0.5
    overall, times = distance.mean("time"), np.linspace(0, duration, 51)
    unconfounded = overall.isel(correlation=0, drop=True)
    final = distance.isel(time=-1)
    paths = weights.isel(replicate=list(map(starts.index, CORNERS))).interp(time=times**2 / duration)
    cost = grids.over_weights(NETWORK, seed, quick, 1, estimate=OD, pool=True).mean_reward
    return online_estimate(seed, quick) | {
        "rates": pd.DataFrame([{"method": rule} | best for rule, best in rates.items()]),
        "minimum": rows(least.assign_coords(weight=grids.WEIGHTS).to_dataset("weight")),
        "cost": rows(cost.rename("cost")),
        "paths": rows(paths.assign_coords(weight=grids.WEIGHTS).to_dataset("weight").round(2)),
        "distance": summary(distance.interp(time=times)),
        "slowing": summary(percent_of(overall - unconfounded, unconfounded)),
        "lead": summary((distance.sel(OD) - distance.sel(SDE)).interp(time=times[[10, 20, 50]])),
        "final median": rows(final.median("replicate").rename("median")),
        "observed nearer": summary(100 * (final.sel(OD) < final.sel(SDE))),
    }


def tuned(rule: str, seed: int, duration: float) -> dict[str, float]:
    """The rule's two rates with the least mean cost, over all correlations and a few starts."""
    cases = {"correlation": CORRELATIONS} | dict.fromkeys(["weights[0]", "weights[1]"], (2, 8, 14, 20))
    found = sc.sweep(NETWORK, TUNING | cases, duration, 3, seed, learn={"rule": rule} | RULES[rule])
    cost = found.mean_reward.mean([*cases, "rule", "replicate"], skipna=False)
    return {name: cost[name][at].item() for name, at in cost.argmin(list(TUNING)).items()}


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
    """With the weights held still. The first 10 s, which the claims are about, get more runs."""
    network = NETWORK.set(weights=(14, 7), correlation=0.75)
    runs, settling_runs = (20, 20) if quick else (1000, SETTLING_RUNS)
    fits = [{"bandwidth": 0.05, "solver": solver, "beta_rate": step} for solver, step in SOLVERS.items()]

    def beta(duration: int, runs: int) -> xr.DataArray:
        betas = [sc.learn(network, "discontinuity", duration, runs, seed, rate=0, **fit).beta for fit in fits]
        joined = xr.concat(betas, pd.Index(SOLVERS, name="solver"))
        return joined.sel(time=np.arange(duration + 1)).assign_coords(neuron=[1, 2])

    truth = sc.true_effect(network, 50, runs // 2, seed + 1).assign_coords(neuron=[1, 2])
    percent = grids.length(truth.at_threshold) / 100  # neuron 1's own effect is near 0
    error = (beta(10, settling_runs).sel(time=10) - truth.at_threshold) / percent
    return {
        "beta": summary(1e6 * beta(50, runs), "run"),
        "true beta": rows(1e6 * truth.at_threshold.rename("mean")),
        "settled": summary(error, "run", truth.at_threshold_se / percent),
    }


def draw(tables: Tables) -> Figure:
    figure, ax = sc.plot.panels("AAABBB;CCDDdd;EEeeff", 7, height_ratios=[1.05, 1.1, 0.85])
    schematics.rule(ax["A"])
    settling(ax["B"], tables)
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


def settling(ax: Axes, tables: Tables) -> None:
    lines = {"gradient": ("-", "the paper's update"), "recursive": ("-.", "recursive")}
    for (solver, neuron), part in tables["beta"].groupby(["solver", "neuron"]):
        ls, label = lines[solver]
        curve(ax, part, "time", color=sc.plot.COLORS["discontinuity"], ls=ls, label=label * (neuron == 1))
    ax.hlines(tables["true beta"]["mean"], 0, 50, sc.plot.COLORS["truth"], ":", label="true effect")
    for row in tables["true beta"].itertuples():
        ax.text(49, row.mean - 5, f"neuron {row.neuron:g}", ha="right", va="top")
    ax.set(xlabel="time (s)", ylabel=r"online $\beta$ (10⁻⁶, mean ± SEM)", xlim=(0, 50), ylim=(-72, 12))
    ax.legend(loc="lower center", bbox_to_anchor=(0.55, 1), ncols=3, borderaxespad=0, columnspacing=1)


def paths(ax: Axes, table: pd.DataFrame, least: pd.DataFrame) -> None:
    for (method, _), path in table.groupby(["method", "replicate"]):
        smooth = path[grids.WEIGHTS].rolling(5, min_periods=1).mean()
        ax.plot(smooth.w1, smooth.w2, color=sc.plot.COLORS[method], lw=0.8, clip_on=False)
    starts = table.query("time == 0")
    ax.plot(starts.w1, starts.w2, "o", color="black", mfc="white", clip_on=False, zorder=3, label="start")
    ax.plot(
        least.w1, least.w2, "*", color=sc.plot.COLORS["truth"], mec="white", mew=0.5, ms=10, label="minimum"
    )
