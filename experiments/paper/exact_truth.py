"""Beyond the paper: Figs 3D and 5A against the effect at the threshold, with two more estimators."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

import snn_causal as sc

from . import grids
from .claims import Claim
from .fig5 import SIZES
from .tables import Tables, curve, rows, summary

# The key of each estimator's colour, its line style, and its options. The paper's depends on the panel.
ESTIMATORS = {
    "observed dependence": ("observed", "--", {"method": "observed"}),
    "the paper's constant model": ("discontinuity", ":", grids.CONSTANT),
    "default discontinuity": ("discontinuity", "-", {}),
    "adjusted discontinuity": ("adjusted", "-", {"adjust": True}),
}
NAMES = pd.Index(ESTIMATORS, name="estimator")
CLAIMS: list[Claim] = []


def measure(seed: int, quick: bool) -> Tables:
    effects = xr.concat(
        [
            grids.over_weights(
                grids.QUADRATIC, seed, quick, 1, estimate={"method": "discontinuity"} | options
            ).effect.squeeze("method", drop=True)
            for _, _, options in ESTIMATORS.values()
        ],
        NAMES,
    )
    truth = grids.truth(grids.QUADRATIC, seed, quick, repeats=2)
    errors = grids.relative_error(effects, truth.at_threshold)
    floor = grids.length(truth.at_threshold_se) / grids.length(truth.at_threshold)
    overview = xr.Dataset(
        {"median": errors.median([*grids.WEIGHTS, "replicate"]), "truth_error": floor.median()}
    )
    overview["withheld"] = effects.isnull().any("neuron").mean([*grids.WEIGHTS, "replicate"])
    limits = np.geomspace(0.003, 1, 50)
    share = 100 * (errors < xr.DataArray(limits, {"error": limits})).where(errors.notnull())
    below = rows(share.mean([*grids.WEIGHTS, "replicate"]).rename("share"))
    return {"errors": below, "overview": rows(overview)} | wide(seed, quick)


def wide(seed: int, quick: bool) -> Tables:
    sizes, duration, runs = (SIZES[:2], 20, 3) if quick else (SIZES, 100, 5)
    errors, angles, withheld = [], [], []
    for size in sizes:
        network = sc.presets.wide(size, 0.5, seed)
        trials = sc.simulate(network, duration, runs, seed)
        truth = sc.true_effect(network, duration, 2, seed + 1).at_threshold
        options = [
            own | {"bandwidth": 0.1} if "bandwidth" in own else own for _, _, own in ESTIMATORS.values()
        ]
        effects = xr.concat([sc.estimate(trials, pool=False, **own).effect for own in options], NAMES)
        errors.append(((effects - truth) ** 2).mean("neuron"))
        angles.append(grids.angle(effects.fillna(0), truth.where(effects.notnull(), 0)))
        withheld.append(effects.isnull().mean("neuron"))
    tables = {"error": errors, "angle": angles, "withheld": withheld}
    return {name: summary(xr.concat(parts, pd.Index(sizes, name="size"))) for name, parts in tables.items()}


def draw(tables: Tables) -> Figure:
    figure, ax = sc.plot.panels("ABC", 2.7)
    for name, (key, ls, _) in ESTIMATORS.items():
        style, case = {"color": sc.plot.COLORS[key], "ls": ls, "label": name}, f'estimator == "{name}"'
        part = tables["errors"].query(case)
        ax["A"].plot(part.error, part.share, **style)
        for letter, table in (("B", "error"), ("C", "angle")):
            curve(ax[letter], tables[table].query(case), "size", **style)
            ax[letter].set(xscale="log", xlabel="neurons in the layer", title="As Fig 5A, $c$ = 0.5")
    ax["A"].set(title="As Fig 3D", xlabel="relative error", ylabel="weight pairs with less error (%)")
    ax["A"].set(xscale="log", xlim=(0.003, 1), ylim=(0, 100))
    ax["B"].set(yscale="log", ylabel="squared error (mean ± SEM)")
    ax["C"].set(ylim=(0, 100), ylabel="angle to the truth (degrees)")
    figure.legend(*ax["B"].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure
