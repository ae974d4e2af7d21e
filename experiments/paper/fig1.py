"""Fig 1: observing a spike is not the same as causing one."""

from itertools import pairwise

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from pandas import DataFrame

import snn_causal as sc

from .claims import Claim
from .tables import Tables, rows, summary

# The paper publishes no settings. Here R = H1 + 2 H2 + noise, and H1 copies H2 in this share of trials:
COPIED = {"independent": 0.0, "confounded": 0.7}
EDGES = np.linspace(-1.6, 4.6, 63)
GAP = "observed effect over the effect under do(H1), % above"
CLAIMS = [
    Claim("1C", "Observing and intervening agree for independent neurons", "like violins", GAP, "gap",
          "case == 'independent'", -10, 10),
    Claim("1D", "They differ where H2 causes H1", "unlike violins", GAP, "gap",
          "case == 'confounded'", above=10),
]  # fmt: skip


def measure(seed: int, quick: bool) -> Tables:
    random, shape = np.random.default_rng(seed), (20, 500 if quick else 20_000)
    densities, effects = [], []
    for copied in COPIED.values():
        for method in ("observed", "truth"):
            h2, coin = random.random((2, *shape)) < 0.5
            h1 = np.where(random.random(shape) < copied, h2, coin) if method == "observed" else coin
            reward = h1 + 2 * h2 + random.normal(0, 0.4, shape)
            densities += [np.histogram(reward[h1 == h], EDGES, density=True)[0] for h in (0, 1)]
            effects.append(reward.mean(axis=1, where=h1) - reward.mean(axis=1, where=~h1))
    coords = {"case": list(COPIED), "method": ["observed", "truth"], "h1": [0, 1]}
    coords |= {"reward": (EDGES[1:] + EDGES[:-1]) / 2}
    density = xr.DataArray(np.reshape(densities, (2, 2, 2, -1)), coords, name="density")
    gap = 100 * (np.divide(effects[::2], effects[1::2]) - 1)
    gap = xr.DataArray(gap, {"case": list(COPIED)}, ("case", "replicate"))
    return {"density": rows(density), "gap": summary(gap)}


def draw(tables: Tables) -> Figure:
    figure, ax = sc.plot.panels("AB;CD", 5.4, height_ratios=[1.25, 1])
    steps = dict(enumerate(["t-1", "t", "t+1"]))
    names = {(row, at): f"${row}_{{{step}}}$" for row in "xvhsr" for at, step in steps.items()}
    nodes = {name: (at, -"xvhsr".index(row)) for (row, at), name in names.items()}
    edges = [(names[a, at], names[b, at]) for a, b in ("xv", "vh", "hs", "sr") for at in steps]
    edges += [(names[a, at], names[b, at + 1]) for a, b in ("vv", "hv", "ss") for at in (0, 1)]
    sc.plot.graph(nodes, edges, size=24, ax=ax["A"]).set_title("One neuron, step by step")
    for row, meaning in enumerate(["input", "potential", "spike", "trace", "reward"]):
        ax["A"].text(-0.25, -row, meaning, ha="right", va="center", color="0.35")
    ax["A"].set_xlim(-0.7, 2.3)

    nodes = {f"${row}_{i}$": (at + 1, 3 - 2 * i) for at, row in enumerate("ZHS") for i in (1, 2)}
    chains = [["$X$", *(f"${row}_{i}$" for row in "ZHS"), "$R$"] for i in (1, 2)]
    edges = [pair for chain in chains for pair in pairwise(chain)]
    sc.plot.graph(nodes | {"$X$": (0, 0), "$R$": (4, 0)}, [*edges, ("$H_2$", "$Z_1$")], ax=ax["B"])
    for at, meaning in enumerate(["input", "drive", "spike", "trace", "reward"]):
        ax["B"].text(at, -1.65, meaning, ha="center", color="0.35")
    ax["B"].set(title="Two neurons, window by window", ylim=(-1.8, 1.6))

    for letter, case, title in zip(
        "CD", COPIED, ("Independent $H_1$, $H_2$", "$H_2$ causes $H_1$"), strict=True
    ):
        violins(ax[letter], tables["density"].query(f"case == '{case}'"))
        ax[letter].set_title(title)
    labels = {"observed": "observed", "truth": "under do($H_1$)"}
    keys = [Patch(color=sc.plot.COLORS[key], alpha=0.45, lw=0, label=text) for key, text in labels.items()]
    ax["C"].legend(handles=keys, loc="upper left", ncols=2)
    return figure


def violins(ax: Axes, table: DataFrame) -> None:
    for (method, h1), part in table.groupby(["method", "h1"]):
        centre, color = h1 + (0.22 if method == "truth" else -0.22), sc.plot.COLORS[method]
        half = 0.24 * part.density
        ax.fill_betweenx(part.reward, centre - half, centre + half, color=color, alpha=0.45, linewidth=0)
        ax.plot(centre, np.average(part.reward, weights=part.density), "_", color=color, ms=16, mew=1.5)
    ax.set_xticks([0, 1], ["$H_1 = 0$", "$H_1 = 1$"])
    ax.set(ylabel="reward $R$ (bar: mean)", xlim=(-0.5, 1.5), ylim=(-1.6, 5))
