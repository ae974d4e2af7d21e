"""The drawings of Figs 2 and 4, which show no measurement."""

import pandas as pd
from matplotlib.axes import Axes

import snn_causal as sc

BLUE, PALE_BLUE, PALE_ORANGE = sc.plot.COLORS["discontinuity"], "#cce3f0", "#f7dfcc"


def confounding(ax: Axes) -> None:
    nodes = {
        "$X$": (0, 0),
        "$Z_1$": (1, 1),
        "$Z_2$": (1, -1),
        "$H_1$": (2, 1),
        "$H_2$": (2, -1),
        "$R$": (3, 0),
    }
    x, z1, z2, h1, h2, r = nodes
    fills = dict.fromkeys([z1, h1], PALE_BLUE) | dict.fromkeys([x, z2, h2], PALE_ORANGE)
    sc.plot.graph(nodes, [(x, z1), (x, z2), (z1, h1), (z2, h2), (h1, r), (h2, r)], fills, ax=ax)
    ax.text(1.5, 1.5, r"a spike if $Z_1 > \theta$", ha="center")
    ax.text(1.5, -1.7, "shared input confounds $H_1$ and $R$", ha="center")
    ax.set_ylim(-1.8, 1.8)


def windows(ax: Axes, traces: pd.DataFrame) -> None:
    """Each neuron's spikes, and the windows from which it learns."""
    for (neuron, at), window in traces.groupby(["neuron", traces.time // 100]):
        peak = window.u.max()
        near = abs(peak - 1) < 0.1
        ax.barh(neuron, 96, 0.8, left=100 * at + 2, color=PALE_BLUE if near else "0.95")
        ax.vlines(window.time[window.spike > 0], neuron - 0.35, neuron - 0.05, color="black", lw=1)
        text = rf"update $\beta_{neuron + 1:g}$" if near else f"$Z$ = {peak:.2f}"
        ax.text(
            100 * at + 50, neuron + 0.2, text, ha="center", va="center", size=7, color="0" if near else "0.4"
        )
    ends = range(100, len(traces) // 2 + 1, 100)
    ax.set_xticks(ends, ["$R$"] * len(ends))
    ax.set_yticks([0, 1], ["neuron 1", "neuron 2"])
    ax.set(xlim=(0, ends[-1]), ylim=(1.5, -0.5), xlabel="spikes in the windows of C; a reward ends each")


def notation(ax: Axes) -> None:
    meanings = {
        "$T$": "length of a window",
        "$u_i$": "potential without the reset",
        "$Z_i$": "peak of $u_i$ in the window",
        "$H_i$": r"1 if it spiked: $Z_i > \theta$",
        "$S_i$": "synaptic trace at the window's end",
        "$p$": r"bandwidth: use $|Z_i - \theta| < p$",
        r"$\beta_i$": "effect of $H_i$ on the reward $R$",
    }
    for row, (symbol, meaning) in enumerate(meanings.items()):
        ax.text(0, -row, symbol, va="center")
        ax.text(0.11, -row, meaning, va="center")
    ax.set(xlim=(0, 1), ylim=(0.5 - len(meanings), 0.5))
    ax.set_axis_off()


def rule(ax: Axes) -> None:
    steps = [
        "Each window gives $Z_i$, $H_i$ and $R$",
        "If $|Z_i - \\theta| < p$, refit\n"
        + r"$R \approx \gamma_i + \beta_i H_i + \alpha_i^{\pm}(Z_i - \theta)$",
        "Lower the cost\n"
        + r"$\Delta w_i \propto -\beta_i \, (\partial \mu_i / \partial w_i) \, / \, \Delta s$",
    ]
    for row, text in enumerate(steps):
        box = {"boxstyle": "round,pad=0.5", "fc": PALE_BLUE if row == 1 else "white", "lw": 0.7}
        ax.text(0, -row, text, ha="center", va="center", bbox=box, linespacing=1.5)
    for start, end in ((-0.2, -0.66), (-1.33, -1.67)):
        ax.annotate("", (0, end), (0, start), arrowprops={"arrowstyle": "-|>", "color": "black", "lw": 0.7})
    ax.set(xlim=(-1, 1), ylim=(-2.4, 0.3))
    ax.set_axis_off()
