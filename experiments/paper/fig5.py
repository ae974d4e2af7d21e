"""Fig 5: wide and deep networks."""

from itertools import product

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import snn_causal as sc

from .bandwidths import BANDWIDTHS, CORRELATIONS, PAPER_FIT, legend
from .claims import OURS, Claim
from .grids import angle
from .tables import Tables, curve, percent_of, rows, run_seeds, summary

SIZES, DEEP_CORRELATIONS = [10, 46, 215, 1000], [0, 0.3, 0.7]
READOUTS = 32  # the log ratio of errors at 10 neurons has an SD of 0.35, and lies 0.3 from its bound
MATRICES = 30  # the bias at c = 0 has an SD of 11, and lies 8 from its bound
CONSTANT = PAPER_FIT | {"order": 0}
SDE, OD = {"method": "discontinuity"}, {"method": "observed"}
CLAIMS = [
    Claim("5A", "The discontinuity's squared error grows about linearly with the width", "about linear",
          "log-log slope", "growth", "method == 'discontinuity'", 0.5, 1.5),
    Claim("5A", "The observed dependence wins at low correlation", "lower error at low c",
          "log10 of its squared error over the discontinuity's at c = 0.01", "ratio",
          "correlation == 0.01", below=0),
    Claim("5A", "The discontinuity points nearer the truth at c = 0.5",
          "15°, 20°, 42°, 67° against 22°, 57°, 75°, 84°",
          "angle, observed less discontinuity, degrees", "angle gap", "correlation == 0.5", above=0),
    Claim("5A", "The discontinuity's error is nearly flat in c below 0.99", "overlapping curves",
          "log10 of its squared error over that at c = 0.01", "flatness",
          "0.01 < correlation < 0.99", -0.3, 0.3),
    Claim("5B", "The observed dependence is biased under correlation", "neuron means 1.01, 1.58, 4.07 × 10⁻⁴",
          "bias of the neuron mean, %", "deep bias", "method == 'observed' and correlation > 0", above=10),
    Claim("5B", "The discontinuity at p = 0.028 is unbiased", "neuron means 0.89, 0.49, 0.75 × 10⁻⁴",
          "bias of the neuron mean, %", "deep bias", "method == 'discontinuity'", -10, 10),
    Claim("5B", "The discontinuity removes most of that bias", OURS,
          "its bias over the observed dependence's, %", "bias left", "correlation > 0", -25, 25),
]  # fmt: skip


def measure(seed: int, quick: bool) -> Tables:
    return wide(seed, quick) | deep(seed, quick) | deep_bias(seed, quick)


def wide(seed: int, quick: bool) -> Tables:
    """Each run draws its own read-out U, since errors depend on that far more than on the noise."""
    sizes, duration, runs = (SIZES[:2], 20, 3) if quick else (SIZES, 100, READOUTS)
    results = []
    for size, correlation, run in product(sizes, CORRELATIONS, run_seeds(seed, runs)):
        network = sc.presets.wide(size, correlation, run)
        effect = both_effects(sc.simulate(network, duration, seed=2 * run), bandwidth=0.1)
        truth = sc.true_effect(network, 0.4 * duration, seed=2 * run + 1, band=0).average
        error = np.log10(((effect - truth) ** 2).mean("neuron"))
        found = xr.Dataset({"error": error, "angle": angle(effect.fillna(0), truth)})
        results.append(found.expand_dims(size=[size], correlation=[correlation], replicate=[run]))
    joined = xr.combine_by_coords(results)
    error, angles = joined.error, joined["angle"]
    own, width = error.sel(SDE), np.log10(error["size"])
    return {
        "error": summary(error),
        "angle": summary(angles),
        "growth": summary(xr.cov(error, width, "size", ddof=0) / width.var()),
        "ratio": summary(error.sel(OD) - own),
        "angle gap": summary(angles.sel(OD) - angles.sel(SDE)),
        "flatness": summary(own - own.isel(correlation=0, drop=True)),
    }


def both_effects(trials: xr.Dataset, bandwidth: float) -> xr.DataArray:
    """The paper's constant discontinuity, and the observed dependence."""
    options = {"discontinuity": CONSTANT | {"bandwidth": bandwidth}, "observed": {"check": False}}
    effects = [sc.estimate(trials, method, **own).effect for method, own in options.items()]
    return xr.concat([effect.reset_coords(drop=True) for effect in effects], pd.Index(options, name="method"))


def deep(seed: int, quick: bool) -> Tables:
    """For the picture. The seed draws one matrix M for all correlations."""
    grid, same = {"correlation": DEEP_CORRELATIONS}, {"settings": {"model.seed": seed}, "neurons": "hidden"}
    duration, runs = (10, 10) if quick else (100, 100)
    widths = grid | {"bandwidth": BANDWIDTHS}
    effect = sc.sweep(
        "deep", widths, duration, runs, seed, estimate=CONSTANT, pool=False, truth=False, **same
    ).effect
    truth = sc.sweep("deep", grid, duration, runs // 5, seed + 1, estimate=OD, **same)
    return {
        "neurons": rows(effect.sel(SDE).mean("replicate")),
        "neuron mean": summary(effect.mean("neuron")),
        "deep truth": rows(truth.at_threshold.mean("neuron").rename("mean")),
    }


def deep_bias(seed: int, quick: bool) -> Tables:
    """For the claims, over many draws of M, so that no verdict rests on one."""
    duration, runs, matrices = (10, 20, 3) if quick else (100, 100, MATRICES)
    results = []
    for correlation, run in product(DEEP_CORRELATIONS, run_seeds(seed, matrices)):
        network = sc.presets.deep(correlation=correlation, seed=run)
        effect = both_effects(sc.simulate(network, duration, runs, 2 * run, neurons="hidden"), 0.028)
        truth = sc.true_effect(network, duration, runs // 20, 2 * run + 1, neurons="hidden").at_threshold
        found = xr.Dataset({"bias": effect - truth, "truth": truth}).mean("neuron")
        results.append(found.expand_dims(correlation=[correlation], replicate=[run]))
    joined = xr.combine_by_coords(results)
    return {
        "deep bias": summary(percent_of(joined.bias, joined.truth)),
        "bias left": summary(percent_of(joined.bias.sel(SDE), joined.bias.sel(OD))),
    }


def draw(tables: Tables) -> Figure:
    figure, ax = sc.plot.panels("AAAaaa;BBbbcc", 5.4)
    against_width(ax["A"], tables["error"], ylabel="log$_{10}$ squared error")
    against_width(ax["a"], tables["angle"], ylim=(0, 100), ylabel="angle to the truth (degrees)")
    legend(figure, {"discontinuity": "-", "observed": "--"})
    for letter in "bc":
        ax[letter].sharey(ax["B"])
    for letter, correlation in zip("Bbc", DEEP_CORRELATIONS, strict=True):
        first_layer(ax[letter], tables, f"correlation == {correlation}")
        ax[letter].set(title=f"Two layers, $c$ = {correlation}", xscale="log", xlabel="bandwidth $p$")
    ax["B"].set_ylabel("effect on the cost (10⁻⁴)")
    figure.legend(*ax["B"].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def against_width(ax: Axes, table: pd.DataFrame, **settings: object) -> None:
    for (method, of_method), line in zip(table.groupby("method"), ("o-", "s--"), strict=True):
        colors = sc.plot.shades(sc.plot.COLORS[method], 5)
        for (_, part), color in zip(of_method.groupby("correlation"), colors, strict=True):
            curve(ax, part, "size", color=color, marker=line[0], ls=line[1:], ms=2.5, lw=1)
    ax.set(xscale="log", xlabel="neurons in the layer", **settings)


def first_layer(ax: Axes, tables: Tables, case: str) -> None:
    colors, labels = sc.plot.COLORS, sc.plot.LABELS
    each = 1e4 * tables["neurons"].query(case).pivot(index="bandwidth", columns="neuron", values="effect")
    ax.plot(each, color=colors["discontinuity"], lw=0.5, alpha=0.35)[0].set_label("each first-layer neuron")
    means = tables["neuron mean"].query(case).assign(mean=lambda t: 1e4 * t["mean"], se=lambda t: 1e4 * t.se)
    for (method, part), ls in zip(means.groupby("method"), ("-", "--"), strict=True):
        curve(
            ax,
            part,
            "bandwidth",
            color=colors[method],
            ls=ls,
            lw=1.6,
            label=f"{labels[method]} (neuron mean)",
        )
    truth = 1e4 * tables["deep truth"].query(case)["mean"].item()
    ax.axhline(truth, color=colors["truth"], ls=":", label=labels["truth"])
    ax.margins(x=0)
