"""Coverage at horizons, per spike, on other neurons' spikes and in episodes, and false positives.

python -m experiments.benchmarks.estimator_horizons [CASE...]
"""

import sys
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

import snn_causal as sc

from .reciprocal import reciprocal

RUNS, RUNS_AT_ONCE, SPANS = 500, 50, np.array([1, 5, 25])
pair, presets = sc.presets.two_neuron, sc.presets


class Case(NamedTuple):
    network: sc.Network
    outcome: str = "reward"
    duration: float = 100  # of a run
    truth_runs: int = 200
    per_spike: tuple[bool, ...] = (False, True)
    adjust: tuple[bool, ...] = (False, True)
    judged: Any = slice(None)  # neurons
    runs: int = RUNS


CASES = {
    "pair": Case(pair()),
    "pair,400s": Case(pair(), duration=400, truth_runs=100, per_spike=(True,)),
    "reciprocal,20ms": Case(reciprocal(0.02), "spikes"),
    "reciprocal,4ms": Case(reciprocal(0.004), "spikes"),
    "delayed_choice": Case(presets.delayed_choice(), "reward", 500, 6, (False,), judged=[0, 1, 20, 21]),
    "pair,c=0.9,5ms": Case(pair(correlation=0.9, window=0.005), duration=50),
    "pair,100ms": Case(pair(window=0.1), truth_runs=1000, per_spike=(False,)),
    "inhibiting,c=0.8,4ms": Case(reciprocal(0.004, 0.8, -0.5, 0.6), "spikes", 50, adjust=(False,)),
    "recurrent-20": Case(presets.recurrent(20), "spikes", 100, 20, (False,), (False,), runs=100),
}
UNCONNECTED = {f"unconnected,c={c}": presets.wide(10, correlation=c) for c in (0.5, 0.9)}


def noisy_cells(effects: xr.Dataset, per_spike: bool) -> xr.DataArray:
    """All but a neuron's effect on its own spikes where that is 1 by definition, which would pad coverage."""
    if "target" not in effects.dims:
        return xr.DataArray(True)
    later = (effects.horizon > effects.attrs["window"]) & (not per_spike)
    return (effects.neuron != effects.target) | later


def summary(effects: xr.Dataset, truth: xr.Dataset, counted: xr.DataArray) -> str:
    """Coverage for each horizon or fifth of the episode, and over the runs of each cell that has 200."""
    counted = (counted & truth.at_threshold.notnull()).broadcast_like(effects.effect)
    given = counted & (effects.problem == "")
    covered = given & (effects.ci_low <= truth.at_threshold) & (truth.at_threshold <= effects.ci_high)
    along = "horizon" if "horizon" in effects.dims else "time"
    parts = np.array_split(np.arange(effects.sizes[along]), min(effects.sizes[along], 5))
    counts = np.array(
        [[int(each.isel({along: part}).sum()) for part in parts] for each in (covered, given, counted)]
    )
    with np.errstate(invalid="ignore"):
        coverage, withheld = counts[0] / counts[1], 1 - counts[1] / counts[2]
    cells = (covered.sum("replicate") / given.sum("replicate")).where(given.sum("replicate") >= 200)
    precision = (truth.at_threshold_se / effects.se.where(given).mean("replicate")).max()
    return (
        f"covered {' '.join(f'{each:6.1%}' for each in coverage)}  "
        f"withheld {' '.join(f'{each:5.1%}' for each in withheld)}  "
        f"cells {cells.min():.1%} to {cells.max():.1%}  truth's se / estimate's {precision:.2f}"
    )


def coverage(name: str) -> None:
    case = CASES[name]
    asked = {
        "outcome": case.outcome,
        "horizon": None if case.network.episode else SPANS * case.network.window,
    }
    judged = np.arange(case.network.size)[case.judged].tolist()
    parts = defaultdict(list)
    for seed in range(1, 1 + case.runs // RUNS_AT_ONCE):
        trials = sc.simulate(case.network, case.duration, RUNS_AT_ONCE, seed).sel(neuron=judged)
        for per_spike in case.per_spike:
            for adjust in case.adjust:
                found = sc.estimate(trials, adjust=adjust, pool=False, per_spike=per_spike, **asked)
                parts[per_spike, adjust].append(found)
    for per_spike in case.per_spike:
        asked |= {"per_spike": per_spike, "neurons": judged, "sample": 0.02}
        truth = sc.true_effect(case.network, case.duration, case.truth_runs, seed=0, **asked)
        for adjust in case.adjust:
            effects = xr.concat(parts[per_spike, adjust], "replicate")
            label = (
                f"{name:21} {'per spike' if per_spike else 'total':9} {'adjusted' if adjust else 'default':8}"
            )
            print(label, summary(effects, truth, noisy_cells(effects, per_spike)), flush=True)


def false_positives(name: str) -> None:
    """How often an interval leaves out 0, for pairs of neurons that share nothing but noise."""
    network, shares = UNCONNECTED[name], defaultdict(list)
    for seed in range(1, 1 + RUNS // RUNS_AT_ONCE):
        trials = sc.simulate(network, 100, RUNS_AT_ONCE, seed)
        for method in ("discontinuity", "observed"):
            found = sc.estimate(trials, method, pool=False, outcome="spikes", horizon=SPANS * network.window)
            given = (found.problem == "") & (found.neuron != found.target)
            positive = given & ((found.ci_low > 0) | (found.ci_high < 0))
            shares[method].append([each.sum(("replicate", "neuron", "target")) for each in (positive, given)])
    for method, counts in shares.items():
        positive, given = np.sum(counts, axis=0)
        withheld = 1 - given.mean() / (RUNS * network.size * (network.size - 1))
        rates = " ".join(f"{each:6.1%}" for each in positive / given)
        print(f"{name:21} {method:14} false positives {rates}  withheld {withheld:.1%}", flush=True)


if __name__ == "__main__":
    print(f"Columns are horizons of {', '.join(map(str, SPANS))} windows, or fifths of the episode.")
    for each in sys.argv[1:] or [*CASES, *UNCONNECTED]:
        (coverage if each in CASES else false_positives)(each)
