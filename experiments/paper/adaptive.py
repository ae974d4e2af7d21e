"""Beyond the paper: neurons whose threshold adapts, beside plain ones."""

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

import snn_causal as sc

from .bandwidths import CORRELATIONS
from .claims import Claim
from .tables import Tables, curve, rows, summary

MODELS = {"two_neuron": "Plain", "adaptive": "Adaptive"}
CLAIMS: list[Claim] = []


def measure(seed: int, quick: bool) -> Tables:
    grid, runs = {"model": list(MODELS), "correlation": CORRELATIONS}, 4 if quick else 100
    found = sc.sweep(grid=grid, duration=100, replicates=runs, seed=seed, pool=False)
    traces = []
    for model in MODELS:  # the same noise for both
        trials = sc.simulate(getattr(sc.presets, model)(), 1, seed=seed, neurons=0, traces=True).squeeze()
        traces.append(
            rows(trials[["v", "spike"]].astype(float)).assign(model=model, threshold=trials.threshold.item())
        )
    error = found.effect - found.at_threshold
    covered = xr.where(
        error.notnull(),
        (found.ci_low < found.at_threshold) & (found.at_threshold < found.ci_high),
        float("nan"),
    )
    return {
        "traces": pd.concat(traces),
        "effect": summary(found.effect),
        "truth": rows(found[["at_threshold", "at_threshold_se"]]),
        "accuracy": rows(
            xr.Dataset({"rmse": (error**2).mean("replicate") ** 0.5, "coverage": covered.mean("replicate")})
        ),
    }


def draw(tables: Tables) -> Figure:
    figure, ax = sc.plot.panels("AABC;DDEF", 4.4)
    ax["E"].sharey(ax["B"])
    ax["F"].sharey(ax["C"])
    for (model, title), letters in zip(MODELS.items(), ("ABC", "DEF"), strict=True):
        case, left = f"model == '{model}'", ax[letters[0]]
        trace = tables["traces"].query(case)
        left.plot(trace.time, trace.v - trace.threshold, color="black", lw=0.6)
        left.axhline(0, color="0.5", lw=0.6)
        left.vlines(trace.time[trace.spike > 0], 0.08, 0.25, color="black", lw=1)
        left.set(title=f"{title} neuron 1 and its spikes", xlim=(0, 1), ylim=(-1.7, 0.3))
        left.set(xlabel="time (s)", ylabel="potential less threshold")
        for neuron, letter in enumerate(letters[1:]):
            own = f"{case} and neuron == {neuron}"
            for (method, part), ls in zip(
                tables["effect"].query(own).groupby("method"), ("-", "--"), strict=True
            ):
                style = {"color": sc.plot.COLORS[method], "ls": ls, "label": sc.plot.LABELS[method]}
                curve(ax[letter], part, "correlation", "sd", **style)
            truth = tables["truth"].query(own)
            ax[letter].plot(
                truth.correlation, truth.at_threshold, ":", color="black", label=sc.plot.LABELS["truth"]
            )
            ax[letter].set(title=f"{title} neuron {neuron + 1}", xlabel="correlation $c$", xlim=(0, 1))
        ax[letters[1]].set_ylabel("effect (mean ± SD)")
    figure.legend(*ax["B"].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure
