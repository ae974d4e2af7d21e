"""Fig S2: Figs 3A and 3B with a bandwidth below the threshold and none above it."""

from matplotlib.figure import Figure

import snn_causal as sc

from . import bandwidths
from .claims import Claim
from .tables import Tables

CLAIMS = [
    Claim("S2A", "Using every spike biases the constant model under correlation",
          "5.1, 4.9, 4.75, 4.5, 4.05 at p = 0.01", "bias at p = 0.077, %", "bias",
          "order == 0 and bandwidth == 0.077 and correlation >= 0.5", below=-10),
    Claim("S2B", "Using every spike does not bias the linear model", "as in 3B", "bias at p = 0.077, %",
          "bias", "order == 1 and bandwidth == 0.077", -10, 10),
]  # fmt: skip


def measure(seed: int, quick: bool) -> Tables:
    return bandwidths.measure(seed, quick, one_sided=True)


def draw(tables: Tables) -> Figure:
    figure, ax = sc.plot.panels("AB", 2.7)
    bandwidths.draw(ax["A"], ax["B"], tables, "bandwidth $p$ below the threshold")
    return figure
