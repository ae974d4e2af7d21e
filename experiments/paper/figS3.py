"""Fig S3: surrogate gradients of two widths on a delayed XOR, at the corners of the paper's grid."""

from itertools import product

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import snn_causal as sc

from . import delayed_xor as xor
from .claims import Claim
from .tables import Tables, summary

NARROW, WIDE = 0.56, 1.33  # the paper's narrower surrogates are slower than NARROW at every c
GRID = [xor.Settings(*point) for point in product((NARROW, WIDE), (0, 0.99), (0.01, 0.1))]
SHOWN = xor.Settings(WIDE, 0, 0.1)  # in panel A
# The paper shows each surrogate at its best noise level. These are the best in its authors' stored output.
TESTED = (xor.Settings(NARROW, 0.99, 0.01), xor.Settings(WIDE, 0.99, 0.1))
RUNS, TESTED_RUNS, MOST_ITERATIONS = 5, 10, 1500
STRETCH = 50  # iterations to a point of a learning curve
CLAIMS = [
    Claim("S3", "At high correlation a narrower surrogate learns better",
          "errors of 0.04 at p = 0.56 and 0.13 at p = 1.33",
          "final error at c = 0.99, wide less narrow, each at its best σ", "gap", above=0),
]  # fmt: skip


def measure(seed: int, quick: bool) -> Tables:
    """A run has the same starting weights at every point of the grid."""
    runs, tested_runs, most_iterations = (1, 2, 10) if quick else (RUNS, TESTED_RUNS, MOST_ITERATIONS)
    trained = {
        (settings, run): xor.train(settings, np.random.default_rng([seed, run]), most_iterations)
        for settings in GRID
        for run in range(tested_runs if settings in TESTED else runs)
    }
    ends, curves = [], []
    for (settings, run), outcome in trained.items():
        place = settings._asdict() | {"replicate": run}
        ends.append(place | {"error": outcome.error, "iterations": len(outcome.history)})
        history = pd.DataFrame({"error": outcome.history}).reset_index(names="iteration")
        curves.append(history.groupby(history.iteration // STRETCH).mean().round(3).assign(**place))
    narrow, wide = TESTED
    gaps = [trained[wide, run].error - trained[narrow, run].error for run in range(tested_runs)]
    return one_trial(trained[SHOWN, 0].weights, seed) | {
        "curves": pd.concat(curves),
        "ends": pd.DataFrame(ends),
        "gap": summary(xr.DataArray(gaps, dims="replicate")),
    }


def one_trial(weights: np.ndarray, seed: int) -> Tables:
    """The spikes of a new trial, and the chance that the network gives the right answer."""
    batch = xor.run(weights, SHOWN, np.random.default_rng(seed), trials=1)
    counts, sources = (array[:, 0] for array in batch.spikes)
    spikes = [(step, source) for step, count in enumerate(counts) for source in sources[step, :count]]
    steps = np.arange(0, xor.STEPS, 4)
    chances = np.exp(batch.log_chances[steps, 0, batch.answers[0]])
    return {
        "spikes": pd.DataFrame(spikes, columns=["time", "source"]).query("source >= 100 or source % 5 == 0"),
        "output": pd.DataFrame({"time": steps, "chance": chances.round(3)}),
    }


def draw(tables: Tables) -> Figure:
    figure, ax = sc.plot.panels("AAAA;aaaa;Bbcd", 5, height_ratios=[1.5, 0.5, 1.3])
    raster(ax["A"], tables["spikes"])
    ax["a"].plot(tables["output"].time, tables["output"].chance, color="black", lw=1)
    ax["a"].set(xlabel="time (ms)", ylabel="chance of the\nright answer", ylim=(0, 1.05))
    for letter in "Aa":
        ax[letter].axvspan(xor.STEPS - xor.ANSWER, xor.STEPS, color="0.92", lw=0, zorder=0)
        ax[letter].set_xlim(0, xor.STEPS)
    panels = tables["curves"].groupby(["sigma", "correlation"])
    for letter, ((sigma, correlation), curves) in zip("Bbcd", panels, strict=True):
        learning_curves(
            ax[letter], curves, tables["ends"].query("sigma == @sigma and correlation == @correlation")
        )
        ax[letter].set_title(f"$\\sigma$ = {sigma:g}, $c$ = {correlation:g}")
    ax["B"].set_ylabel("error")
    figure.legend(*ax["B"].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def raster(ax: Axes, spikes: pd.DataFrame) -> None:
    """Ten rows for each kind of cell and for each group of inputs."""
    row = np.where(spikes.source < xor.CELLS, spikes.source / 5, spikes.source - xor.CELLS + 20)
    ax.plot(spikes.time, row, "|", color="black", ms=2, mew=0.7)
    kinds = ["plain cells", "adaptive cells", "bit is 0", "bit is 1", "recall", "background"]
    ax.set_yticks(4.5 + 10 * np.arange(len(kinds)), kinds)
    ax.hlines(9.5 + 10 * np.arange(len(kinds) - 1), 0, xor.STEPS, color="0.8", lw=0.5)
    ax.set(ylim=(-1, 60), title=f"One trial after training at $p$ = {WIDE}, $\\sigma$ = 0.1, $c$ = 0")
    ax.tick_params(labelbottom=False, left=False)


def learning_curves(ax: Axes, curves: pd.DataFrame, ends: pd.DataFrame) -> None:
    """A line for each run, and a dot for its error on new trials when it stopped."""
    looks = {NARROW: ("narrow", "#009E73", "-"), WIDE: ("wide", "#AA3377", "--")}
    for (half_width, run), curve in curves.groupby(["half_width", "replicate"]):
        name, color, ls = looks[half_width]
        label = None if run else f"{name} surrogate, $p$ = {half_width}"
        end = ends[(ends.half_width == half_width) & (ends.replicate == run)]
        iterations, errors = [*curve.iteration, *end.iterations], [*curve.error, *end.error]
        ax.plot(iterations, errors, color=color, ls=ls, lw=0.8, label=label)
        ax.plot(end.iterations, end.error, "o", color=color, ms=2.5, clip_on=False)
    ax.axhline(xor.SOLVED, color="black", ls=":", lw=0.8, label="solved")
    ax.set(xlabel="iterations", xlim=(0, MOST_ITERATIONS), ylim=(0, 0.55))
