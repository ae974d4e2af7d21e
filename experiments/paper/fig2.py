"""Fig 2: the jump in reward at the threshold is the spike's own effect."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import snn_causal as sc

from . import schematics
from .claims import Claim
from .tables import Tables, rows, summary

NETWORK = sc.presets.two_neuron(
    (5, 5), 0.9, sigma=20 * 0.001**0.5, trace_tau=0.4, reward="(-0.03*trace[0] + 0.04*trace[1] - 4)**2"
)
BANDWIDTH, SHOWN = 0.3, 5  # windows in the traces
BLUE, ORANGE = sc.plot.COLORS["discontinuity"], sc.plot.COLORS["observed"]
CLAIMS = [
    Claim("2B", "The reward jumps at the threshold by the spike's causal effect", "a visible jump",
          "error of the jump, %", "error", "method == 'discontinuity'", -10, 10),
]  # fmt: skip


def measure(seed: int, quick: bool) -> Tables:
    trials = sc.simulate(NETWORK, 20 if quick else 500, 100, seed, neurons=0)
    truth = sc.true_effect(NETWORK, 20 if quick else 100, 20, seed + 1, neurons=0).squeeze()
    options = {"discontinuity": {"kernel": "uniform", "bandwidth": BANDWIDTH}, "observed": {}}
    effects = [
        sc.estimate(trials, name, pool=False, check=False, **own).effect for name, own in options.items()
    ]
    error = 100 * (xr.concat(effects, pd.Index(options, name="method")).squeeze() / truth.at_threshold - 1)
    windows = pd.DataFrame(
        {"drive": trials.drive.values.ravel(), "reward": trials.reward.values.ravel()}, dtype=float
    )
    bins = windows.groupby(pd.cut(windows.drive, np.linspace(0.2, 1.7, 31)), observed=True)
    fits = []
    for spiked, side in windows.groupby(windows.drive > 1):
        near, ends = side[abs(side.drive - 1) < BANDWIDTH], [1, 1 + BANDWIDTH * (1 if spiked else -1)]
        line = np.polyval(np.polyfit(near.drive, near.reward, 1), ends)
        fits.append(
            pd.DataFrame({"drive": ends, "reward": line, "mean": side.reward.mean(), "side": +spiked})
        )
    return {
        "bins": bins.mean(),
        "fits": pd.concat(fits),
        "truth": pd.DataFrame({"mean": [truth.at_threshold.item()]}),
        "error": summary(error, extra_se=100 * truth.at_threshold_se / truth.at_threshold),
        "traces": marginal_traces(seed),
    }


def marginal_traces(seed: int) -> pd.DataFrame:
    """The first few windows of 100 ms in which neuron 1 has both a near miss and a marginal spike."""
    trials = sc.simulate(NETWORK.set(window=0.1), 100, seed=seed, traces=True).isel(replicate=0)
    margins = np.lib.stride_tricks.sliding_window_view(trials.drive.values[:, 0] - 1, SHOWN)
    kinds = [
        (margins > low) & (margins < high)
        for low, high in ((-1, -0.3), (-0.1, -0.04), (0.03, 0.08), (0.4, 1))
    ]
    first = 100 * np.argmax(sum(kind.any(axis=1) for kind in kinds))
    shown = trials[["v", "u", "spike"]].isel(time=slice(first, first + 100 * SHOWN)).astype(float)
    return rows(shown.assign_coords(time=np.arange(100 * SHOWN)))


def draw(tables: Tables) -> Figure:
    figure, ax = sc.plot.panels("AABBB;CCCCC;DDDEE", 6.8, height_ratios=[1.4, 0.95, 0.85])
    schematics.confounding(ax["A"])
    jump(ax["B"], tables)
    potentials(ax["C"], tables["traces"].query("neuron == 0"))
    schematics.windows(ax["D"], tables["traces"])
    schematics.notation(ax["E"])
    return figure


def jump(ax: Axes, tables: Tables) -> None:
    ax.plot("drive", "reward", "o", data=tables["bins"], color="0.5", ms=2.5, label="mean in each bin")
    below, above = (side for _, side in tables["fits"].groupby("side"))
    for side, span in ((below, (0.2, 1)), (above, (1, 1.7))):
        (fit,) = ax.plot(side.drive, side.reward, color=BLUE, lw=1.8)
        (mean,) = ax.plot(span, side["mean"], "--", color=ORANGE)
    foot, effect = below.reward.iloc[0], tables["truth"]["mean"].item()
    (truth,) = ax.plot([1, 1], [foot, foot + effect], "_-", color=sc.plot.COLORS["truth"], ms=5, lw=1)
    fit.set_label(f"discontinuity: {above.reward.iloc[0] - foot:.2f}")
    truth.set_label(f"true effect: {effect:.2f}")
    mean.set_label(
        f"observed dependence: {above['mean'].iloc[0] - below['mean'].iloc[0]:.2f}".replace("-", "−")
    )
    ax.axvspan(1 - BANDWIDTH, 1 + BANDWIDTH, color=BLUE, alpha=0.07, lw=0)
    ax.set(xlabel="peak drive $Z_1$ (threshold = 1)", ylabel="reward $R$")
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0.2)


def potentials(ax: Axes, trace: pd.DataFrame) -> None:
    for at, window in trace.groupby(trace.time // 100):
        peak = window.loc[window.u.idxmax()]
        (drive,) = ax.plot(window.time, window.u, color=BLUE, lw=0.9)
        (dot,) = ax.plot(peak.time, peak.u, "o", color=BLUE, mfc="white", zorder=3, clip_on=False)
        near = abs(peak.u - 1) < 0.1
        kind = ("marginal spike" if near else "spike") if peak.u > 1 else "near miss" if near else "no spike"
        ax.text(
            (at + 0.5) / SHOWN, 1.02, kind, ha="center", transform=ax.transAxes, weight=700 if near else 400
        )
        ax.axvline(100 * (at + 1), color="0.8", lw=0.6)
    (potential,) = ax.plot(trace.time, trace.v, color="black", lw=0.7)
    band = ax.axhspan(0.9, 1.1, color="0.9", lw=0)
    ax.axhline(1, color="0.4", ls=":", lw=0.8)
    ax.set(xlabel="time (ms)", ylabel="potential\n(threshold = 1)", xlim=(0, 100 * SHOWN))
    labels = ["potential $v$", "drive $u$", "its peak $Z$", "near threshold"]
    ax.legend([potential, drive, dot, band], labels, loc="upper center", bbox_to_anchor=(0.5, -0.3), ncols=4)
