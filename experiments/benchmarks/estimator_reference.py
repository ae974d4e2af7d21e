"""Estimates beside independent values: python -m experiments.benchmarks.estimator_reference"""

import numpy as np
import pandas as pd

import snn_causal as sc

from .reciprocal import REFERENCE, REFERENCE_SE, reciprocal

DURATION, REPLICATES = 100, 200


def compare(window: float, adjust: bool) -> list[dict[str, object]]:
    """One row for each reference value, from one estimate over all replicates."""
    reference = REFERENCE[REFERENCE.window == window].set_index("horizon")
    trials = sc.simulate(reciprocal(window), DURATION, REPLICATES, seed=1)
    asked = {"horizon": list(reference.index), "outcome": "spikes", "adjust": adjust}
    total, ratio = (sc.estimate(trials, per_spike=each, **asked).sel(neuron=0) for each in (False, True))
    found = {
        "net spikes": total.sel(target=0),
        "neuron 1": total.sel(target=1),
        "neuron 2": total.sel(target=2),
        "per net spike": ratio.sel(target=1),
    }
    rows = []
    for quantity, effects in found.items():
        for horizon in reference.index:
            cell, value = effects.sel(horizon=horizon), reference.loc[horizon].get(quantity, 0.0)
            numbers = {name: float(cell[name]) for name in ("effect", "se", "ci_low", "ci_high")}
            z = (numbers["effect"] - value) / np.hypot(numbers["se"], REFERENCE_SE)
            place = {"adjust": adjust, "window": window, "horizon": horizon, "quantity": quantity}
            rows.append(place | {"reference": value} | numbers | {"z": z})
    return rows


if __name__ == "__main__":
    settings = [(window, adjust) for adjust in (False, True) for window in REFERENCE.window.unique()]
    table = pd.DataFrame([row for each in settings for row in compare(*each)])
    print(table.round(3).to_string(index=False))
    print(f"root mean square z {np.sqrt((table.z**2).mean()):.2f}, largest {table.z.abs().max():.2f}")
