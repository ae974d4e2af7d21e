"""Four learning rules on one task as the confounding grows: python -m experiments.rules [--out DIR]

Each rule gets the same trials, the same baseline, and the same search for its rate at each correlation,
on other seeds than those reported. Every window counts, also those that the discontinuity rule discards.
The task plants a confounder, a leak from the shared input into the cost, so it is run with and without it.
"""

import argparse
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure, SubFigure
from scipy import stats

import snn_causal as sc

RULES = ("discontinuity", "observed", "perturbation", "rstdp")
CORRELATIONS = (0.0, 0.25, 0.5, 0.75, 0.9, 0.99)
LEAKS = {4.0: "The shared input also moves the cost (leak = 4)", 0.0: "It does not (leak = 0)"}
FACTORS = 2.0 ** np.arange(-4, 4)  # of each rule's default rate
TUNING_SEED, TUNING_RUNS = 1000, 5
NUDGE = 0.001
REACHED = 0.8  # of the way from the starting cost to the best rule's final cost


def true_gradient(network: sc.Network, duration: float, seed: int) -> np.ndarray:
    """Of the cost, for all of each neuron's input weights together: central differences on shared noise."""
    start = sc.learn(network, "observed", network.window, rate=0, progress=False)
    costs = np.empty((network.size, 2))
    for neuron, side in np.ndindex(costs.shape):
        nudged = start.assign(weights=start.weights + NUDGE * (2 * side - 1) * (start.target == neuron))
        trials = sc.simulate(sc.learned_network(network, nudged), duration, 50, seed, progress=False)
        costs[neuron, side] = trials.reward.mean()
    return np.diff(costs)[:, 0] / (2 * NUDGE)


def angle(vectors: np.ndarray, reference: np.ndarray) -> np.ndarray:
    cosine = vectors @ reference / np.linalg.norm(vectors, axis=-1) / np.linalg.norm(reference)
    return np.degrees(np.arccos(cosine.clip(-1, 1)))


def final_cost(curves: object) -> np.ndarray:
    """Each run's mean over the last quarter. A run that diverged has no finite cost."""
    late = curves.reward.where(curves.time > 0.75 * curves.duration).mean("time")
    return np.where(curves.problem == "", late, np.inf)


def measure(leak: float, correlation: float, duration: float, runs: int, seed: int) -> list[dict]:
    """A row for each rule. `cost_gap` is its final cost less the discontinuity's, paired by run."""
    network = sc.presets.poisson(correlation, **{"reward.leak": leak})
    gradient = true_gradient(network, duration, seed)
    rows, paths, costs = [], [], {}
    for rule in RULES:
        rates = network.learning.rates[rule] * FACTORS
        tuning = sc.learn(network, rule, duration, seed=TUNING_SEED + seed, rate=rates.repeat(TUNING_RUNS))
        rate = rates[final_cost(tuning).reshape(len(rates), -1).mean(axis=1).argmin()]
        both = sc.learn(network, rule, duration, seed=seed, rate=np.repeat([rate, 0], runs))
        learning, frozen = both.isel(run=slice(runs)), both.isel(run=slice(runs, None))
        updates = frozen.mean_update.groupby("target").sum().transpose("run", "target").values
        resampled = updates[np.random.default_rng(seed).integers(runs, size=(1000, runs))].mean(axis=1)
        costs[rule] = final_cost(learning)
        gaps = costs[rule] - costs["discontinuity"]
        paths.append(learning.reward.rolling(time=21, center=True, min_periods=1).mean().mean("run"))
        rows.append(
            {
                "leak": leak,
                "correlation": correlation,
                "rule": rule,
                "rate": rate,
                "angle": angle(updates.mean(axis=0), gradient),
                "angle_se": angle(resampled, gradient).std(),
                "run_angle": angle(updates, gradient).mean(),
                "signs_right": np.mean(np.sign(updates) == np.sign(gradient)),
                "start_cost": frozen.reward.mean().item(),
                "cost": costs[rule].mean(),
                "cost_se": stats.sem(costs[rule]),
                "cost_gap": gaps.mean(),
                "gap_margin_95": stats.t.ppf(0.975, runs - 1) * stats.sem(gaps),
            }
        )
    best = min(row["cost"] for row in rows)
    for row, path in zip(rows, paths, strict=True):
        there = path.time[path <= row["start_cost"] + REACHED * (best - row["start_cost"])]
        row["time"] = there[0].item() if there.size else np.nan
    return rows


def draw(table: pd.DataFrame) -> Figure:
    """A row of panels for each leak, on the same scales."""
    figure = Figure(figsize=(7.2, 5.4))
    upper, lower = figure.subfigures(2)
    for row, letters, (leak, title) in zip((upper, lower), ("ABC", "DEF"), LEAKS.items(), strict=True):
        draw_row(row, table[table.leak == leak], letters)
        row.suptitle(title, weight="bold", size=9)
    for above, below in zip(upper.axes, lower.axes, strict=True):
        limits = (0, max(above.get_ylim()[1], below.get_ylim()[1]))
        above.set_ylim(limits)
        below.set_ylim(limits)
    figure.legend(*upper.axes[1].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure


def draw_row(row: SubFigure, table: pd.DataFrame, letters: str) -> None:
    panels = {
        "angle": ("Mean update", "angle to the true gradient (°)"),
        "cost": ("After learning", "final cost"),
        "time": ("Speed", f"time to {REACHED:.0%} of the best gain (s)"),
    }
    axes = dict(zip(panels, row.subplots(1, 3), strict=True))
    for letter, (column, (title, label)) in zip(letters, panels.items(), strict=True):
        ax = axes[column]
        for (rule, rows), marker in zip(table.groupby("rule"), "osD^", strict=True):
            style = {"color": sc.plot.COLORS[rule], "marker": marker, "label": sc.plot.LABELS[rule]}
            ax.errorbar(rows.correlation, rows[column], rows.get(f"{column}_se"), **style)
        ax.set(xlabel="correlation c", ylabel=label, xlim=(-0.04, 1.04))
        ax.set_title(f"{letter}  {title}", loc="left")
    start = table.groupby("correlation").start_cost.mean()
    axes["cost"].plot(start.index, start, ":", color="grey", label="before learning")
    axes["time"].text(0.98, 0.03, "no point: never", transform=axes["time"].transAxes, ha="right", size=7)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("figures"), help="where rules.csv and rules.png go")
    parser.add_argument("--duration", type=float, default=100)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--overwrite", action="store_true", help="measure again, though rules.csv exists")
    options = parser.parse_args(arguments)
    path = options.out / "rules.csv"
    if options.overwrite or not path.exists():
        rows = []
        for leak, correlation in product(LEAKS, CORRELATIONS):
            rows += measure(leak, correlation, options.duration, options.runs, options.seed)
        rounded = pd.DataFrame(rows).map(lambda x: x if isinstance(x, str) else float(f"{x:.4g}"))
        sc.save_csv(rounded, path, options.overwrite)
    else:
        print(f"Drawing from {path}; --overwrite measures again.")
    table = pd.read_csv(path)
    if "leak" not in table:
        sys.exit(f"error: {path} has no column leak; give another --out, or --overwrite to measure again")
    with sc.plot.style(), sc.atomic(path.with_suffix(".png"), overwrite=True) as scratch:
        draw(table).savefig(scratch)
    print(table.to_string(index=False))


if __name__ == "__main__":
    main()
