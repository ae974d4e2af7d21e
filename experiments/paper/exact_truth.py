"""Beyond the paper: Figs 3D and 5A against the effect at the threshold, with two more estimators."""

from itertools import product

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

import snn_causal as sc

from . import grids
from .claims import Claim
from .fig5 import SIZES
from .tables import Tables, curve, rows, run_seeds, summary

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
    """Each run draws its own read-out. Errors are over the neurons that have an estimate."""
    sizes, duration, runs = (SIZES[:2], 20, 3) if quick else (SIZES, 100, 6)
    options = [own | {"bandwidth": 0.1} if "bandwidth" in own else own for _, _, own in ESTIMATORS.values()]
    results = []
    for size, run in product(sizes, run_seeds(seed, runs)):
        network = sc.presets.wide(size, 0.5, run)
        trials = sc.simulate(network, duration, seed=2 * run)
        truth = sc.true_effect(network, duration, seed=2 * run + 1).at_threshold
        effects = xr.concat([sc.estimate(trials, **own).effect for own in options], NAMES)
        found = {
            "error": np.log10(((effects - truth) ** 2).mean("neuron")),
            "angle": grids.angle(effects.fillna(0), truth.where(effects.notnull()).fillna(0)),
            "withheld": effects.isnull().mean("neuron"),
        }
        results.append(xr.Dataset(found).expand_dims(size=[size], replicate=[run]))
    return {name: summary(values) for name, values in xr.combine_by_coords(results).items()}


def draw(tables: Tables) -> Figure:
    figure, ax = sc.plot.panels("ABC", 2.8)
    for name, (key, ls, _) in ESTIMATORS.items():
        style, case = {"color": sc.plot.COLORS[key], "ls": ls, "label": name}, f'estimator == "{name}"'
        part = tables["errors"].query(case)
        ax["A"].plot(part.error, part.share, **style)
        for letter, table in (("B", "error"), ("C", "angle")):
            curve(ax[letter], tables[table].query(case), "size", **style)
            ax[letter].set(xscale="log", xlabel="neurons in the layer", title="As Fig 5A, $c$ = 0.5")
    ax["A"].set(title="As Fig 3D", xlabel="relative error", ylabel="weight pairs with less error (%)")
    ax["A"].set(xscale="log", xlim=(0.003, 1), ylim=(-2, 102))
    ax["B"].set(ylabel="log$_{10}$ squared error")
    ax["C"].set(ylim=(0, 100), ylabel="angle to the truth (degrees)")
    figure.legend(*ax["B"].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure
