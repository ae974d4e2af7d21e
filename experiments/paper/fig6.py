"""Fig 6: a spike shifts the trace at the window's end by Δs = (1 − exp(−T/τ))/T."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import snn_causal as sc

from .bandwidths import PAPER_FIT
from .claims import OURS, Claim
from .tables import Tables, curve, plain_ticks, rows, summary

# With neuron 1's trace as the reward, a spike's effect is the shift.
NETWORK = sc.presets.two_neuron((10, 12), 0.99, window=0.05, trace_tau=0.4, reward="trace[0]")
CLOCKS = {"window": [0.01, 0.02, 0.05, 0.1, 0.2], "trace_tau": np.geomspace(0.01, 0.316, 5).round(3)}
FIT = PAPER_FIT | {"order": 0, "bandwidth": 0.1}
LABELS = {
    "truth": "one spike at a random time (replay)",
    "discontinuity": "marginal spike against near miss",
    "observed": "any spike against none",
}
RATIO = "shift over Δs"
RATE_RUNS = 400  # for B, whose worst case has an SD of 0.1, and lies 0.04 from its bound
CLAIMS = [
    Claim("6A", "A spike shifts the whole distribution of the trace by Δs", "offset 2.3 Hz",
          f"{RATIO} at the quartiles", "offset", "level in [0.25, 0.5, 0.75]", 0.9, 1.1),
    Claim("6B", "A marginal spike's shift depends on neither rate nor correlation", "near 1",
          RATIO, "by rate", "method == 'discontinuity'", 0.9, 1.1),
    Claim("6C", "Δs is the shift of one spike at a random time, for any T and τ", "within a few percent",
          RATIO, "by clock", "method == 'truth'", 0.95, 1.05),
    Claim("6C", "Δs is also the shift of a marginal spike", OURS,
          RATIO, "by clock", "method == 'discontinuity'", 0.9, 1.1),
]  # fmt: skip


def predicted(window: Any, trace_tau: Any) -> Any:
    """Δs in Hz, for numbers or arrays of seconds."""
    return -np.expm1(-window / trace_tau) / window


def measure(seed: int, quick: bool) -> Tables:
    duration, runs, rate_runs = (50, 4, 4) if quick else (500, 40, RATE_RUNS)
    trials, shift = (
        sc.simulate(NETWORK, duration, runs, seed, neurons=0).squeeze(),
        predicted(NETWORK.window, NETWORK.trace_tau),
    )
    levels, spiked = np.arange(1, 40) / 40, trials.spikes > 0
    without, with_spike = (
        trials.trace.where(side).quantile(levels, "window").rename(quantile="level")
        for side in (~spiked, spiked)
    )
    running = {"seed": seed, "estimate": FIT, "pool": False, "neurons": 0}
    grid = {"correlation": [0.01, 0.99], "weights[0]": range(2, 21, 2)}
    by_rate = sc.sweep(NETWORK, grid, duration, rate_runs, truth=False, **running)
    by_rate = by_rate.rename({"weights[0]": "w1"})
    by_clock = sc.sweep(NETWORK, CLOCKS, duration, runs, **running).squeeze()
    theory = predicted(by_clock["window"], by_clock.trace_tau)
    replayed = xr.Dataset({"mean": by_clock.average, "se": by_clock.average_se}) / theory
    return {
        "quantiles": rows(xr.Dataset({"without": without, "with_spike": with_spike}).mean("replicate")),
        "offset": summary((with_spike - without) / shift),
        "rates": rows(by_rate.rate.squeeze().mean("replicate")),
        "by rate": summary(by_rate.effect.squeeze() / shift),
        "by clock": pd.concat(
            [summary(by_clock.effect / theory), rows(replayed).assign(method="truth", n=runs)]
        ),
    }


def draw(tables: Tables) -> Figure:
    figure, ax = sc.plot.panels("AB;CD", 5.6)
    quantiles, colors, theory = tables["quantiles"], sc.plot.COLORS, {"color": "black", "ls": ":", "lw": 1}
    ends = np.array([quantiles.without.min() - 1, quantiles.without.max() + 1])
    ax["A"].plot(
        quantiles.without, quantiles.with_spike, "s", ms=2.5, color=colors["observed"], label="quantiles"
    )
    ax["A"].plot(
        ends, ends + predicted(NETWORK.window, NETWORK.trace_tau), label=r"shifted by $\Delta s$", **theory
    )
    ax["A"].plot(ends, ends, color="0.6", lw=0.8, label="no shift")
    ax["A"].set(xlabel="trace $S$ without a spike (Hz)", ylabel="trace $S$ with a spike (Hz)")
    ax["A"].legend()

    by_rate = tables["by rate"].drop(columns="rate").merge(tables["rates"][["correlation", "w1", "rate"]])
    for (method, correlation), part in by_rate.groupby(["method", "correlation"]):
        style = {"color": colors[method], "ls": "-" if correlation < 0.5 else "--"}
        curve(ax["B"], part, "rate", label=f"{LABELS[method].split()[0]} spike, $c$ = {correlation}", **style)
    ax["B"].axhline(1, **theory)
    ax["B"].set(xlabel="firing rate (Hz)", ylabel=r"shift / $\Delta s$ (mean ± SEM)", ylim=(0.8, 1.7))
    ax["B"].legend(loc="upper left")

    for (method, label), marker in zip(LABELS.items(), "+os", strict=True):
        part = tables["by clock"].query(f"method == '{method}'")
        shift = predicted(part.window, part.trace_tau)
        style = {"color": colors[method], "mfc": "none", "mew": 0.8, "zorder": 3 if method == "truth" else 2}
        ax["C"].plot(shift, shift * part["mean"], marker, ms=4, label=label, **style)
    ax["C"].plot([2, 80], [2, 80], **theory)
    ax["C"].set(xscale="log", yscale="log", xlabel=r"$\Delta s$ (Hz)", ylabel="simulated shift (Hz)")
    for axis in (ax["C"].xaxis, ax["C"].yaxis):
        plain_ticks(axis, [2, 5, 10, 20, 50])
    figure.legend(*ax["C"].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    contours(ax["D"])
    return figure


def contours(ax: Axes) -> None:
    window, tau = np.meshgrid(np.geomspace(10, 200), np.geomspace(10, 316))
    lines = ax.contour(
        window, tau, predicted(window / 1000, tau / 1000), [3, 5, 10, 20, 40], colors="black", linewidths=0.8
    )
    ax.set(
        xscale="log", yscale="log", xlabel="window $T$ (ms)", ylabel=r"trace's time constant $\tau_s$ (ms)"
    )
    for axis in (ax.xaxis, ax.yaxis):
        plain_ticks(axis, [10, 20, 50, 100, 200])
    ax.set_title(r"$\Delta s = (1 - e^{-T/\tau_s})\,/\,T$")
    ax.clabel(lines, fmt="%g Hz", fontsize=7, manual=[(90, 285), (100, 130), (50, 70), (28, 35), (14, 17)])
