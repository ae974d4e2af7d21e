"""How often 95% intervals cover the truth: python -m experiments.benchmarks.estimator_coverage [CASE...]"""

import sys

import xarray as xr

import snn_causal as sc

RUNS, WINDOWS, RUNS_AT_ONCE = 500, 5000, 100
pair, presets = sc.presets.two_neuron, sc.presets
CASES = {  # network, recorded neurons, runs for the truth
    **{f"c={c}": (pair(correlation=c), None, 200) for c in (0, 0.25, 0.5, 0.75, 0.9, 0.99)},
    "slow": (pair(trace_tau=0.4), None, 200),
    "slow,c=0.99": (pair(correlation=0.99, trace_tau=0.4), None, 200),
    "adaptive": (presets.adaptive(), None, 200),
    "wide-10": (presets.wide(10), None, 100),
    "wide": (presets.wide(), list(range(10)), 10),
    "deep": (presets.deep(), None, 50),
    "recurrent-100": (presets.recurrent(100), [0, 1, 2, 90], 10),
    "recurrent": (presets.recurrent(), [0, 900], 3),
    **{f"equal,c={c}": (pair((10, 10), c), None, 200) for c in (0.99, 0.995, 0.999)},
}


def measure(name: str) -> None:
    network, neurons, truth_runs = CASES[name]
    duration = WINDOWS * network.window
    truth = sc.true_effect(network, duration, truth_runs, seed=0, neurons=neurons, sample=0.02)
    parts: dict[bool, list[xr.Dataset]] = {False: [], True: []}
    for seed in range(1, 1 + RUNS // RUNS_AT_ONCE):
        trials = sc.simulate(network, duration, RUNS_AT_ONCE, seed, neurons=neurons)
        for adjust, found in parts.items():
            found.append(sc.estimate(trials, adjust=adjust, pool=False))
    for adjust, found in parts.items():
        effects = xr.concat(found, "replicate")
        given = effects.problem == ""
        covered = (effects.ci_low <= truth.at_threshold) & (truth.at_threshold <= effects.ci_high)
        precision = (truth.at_threshold_se / effects.se.median("replicate")).max()
        print(
            f"{name:14} {'adjusted' if adjust else 'default':9} covered {covered.where(given).mean():6.1%}  "
            f"withheld {1 - given.mean():6.1%}  either {(covered | ~given).mean():6.1%}  "
            f"truth's se / estimate's {precision:.2f}",
            flush=True,
        )


if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        measure(case)
