"""The learning rules compared as the confounding grows: python -m experiments.rules [--out DIR]

Each rule gets the same trials, the same baseline, and the same search for its rate at each correlation,
on other seeds than those reported. Every window counts, also those that the discontinuity rule discards.
Each task is run with and without a planted confounder, a leak from what the neurons share into the cost.
"""

import argparse
import sys
import warnings
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter
from scipy import stats

import snn_causal as sc

from .benchmarks.tasks import MINIMUM, STARTS

# By name in the table: the rule and its options. "discontinuity" has the automatic bandwidth.
RULES = {
    "discontinuity": ("discontinuity", {}),
    "fixed": ("discontinuity", {"bandwidth": 0.3}),
    "observed": ("observed", {}),
    "perturbation": ("perturbation", {}),
    "rstdp": ("rstdp", {}),
}
REFERENCES = ("fixed", "observed")  # each ratio is to the better of these
CORRELATIONS = (0.0, 0.25, 0.5, 0.75, 0.9, 0.99)
FACTORS = 2.0 ** np.arange(-3, 4)  # of each rule's default rate; `best_rate` goes on past either end
MOST_EXTENSIONS = 3  # doublings or halvings past the grid
TUNING_SEED, FLOOR_SEED = 1000, 2000
FROZEN_RUNS, NUDGE = 20, 0.001


class Banana:
    """From a grid of starts, with the preset's falling rate. The error is the distance to the minimum."""

    duration, tuning_runs = 500.0, 4 * len(STARTS)

    def __init__(self, preset: str, correlation: float) -> None:
        self.network = getattr(sc.presets, preset)(correlation=correlation)

    def options(self, runs: int) -> dict:
        return {"start": np.resize(STARTS, (runs, 2)), "decay": self.network.learning.decay}

    def error(self, curves: xr.Dataset) -> xr.DataArray:
        return ((curves.weights - MINIMUM) ** 2).sum("weight") ** 0.5


class TargetRates:
    """The `poisson` preset. The error is the cost above the least that long learning reaches."""

    duration, tuning_runs = 100.0, 48

    def __init__(self, leak: float, correlation: float) -> None:
        self.network = sc.presets.poisson(correlation, **{"reward.leak": leak})
        self.correlation = correlation

    def options(self, runs: int) -> dict:
        return {}

    def error(self, curves: xr.Dataset) -> xr.DataArray:
        return curves.reward - least_cost(self.correlation)


TASKS = {
    "banana": (Banana, "banana"),
    "confounded_banana": (Banana, "confounded_banana"),
    "poisson, leak 0": (TargetRates, 0.0),
    "poisson, leak 4": (TargetRates, 4.0),
}
Problem = Banana | TargetRates


@cache
def least_cost(correlation: float) -> float:
    """The better reference rule's cost late in long runs with a falling rate. The leak's mean is 0."""
    network, costs = TargetRates(0.0, correlation).network, []
    for rule, options in map(RULES.get, REFERENCES):
        rate = 2 * network.learning.rates[rule]
        curves = sc.learn(network, rule, 500, 16, FLOOR_SEED, rate=rate, decay=100, progress=False, **options)
        costs.append(curves.reward.sel(time=slice(250, None)).mean().item())
    return min(costs)


@cache
def true_gradient(correlation: float, seed: int) -> np.ndarray:
    """Of `poisson`'s cost, for all of each neuron's weights together: central differences on shared noise."""
    network = TargetRates(0.0, correlation).network
    start = sc.learn(network, "observed", network.window, rate=0, progress=False)
    costs = np.empty((network.size, 2))
    for neuron, side in np.ndindex(costs.shape):
        nudged = start.assign(weights=start.weights + NUDGE * (2 * side - 1) * (start.target == neuron))
        trials = sc.simulate(sc.learned_network(network, nudged), 100, 48, seed, progress=False)
        costs[neuron, side] = trials.reward.mean()
    return np.diff(costs)[:, 0] / (2 * NUDGE)


def train(task: Problem, name: str, rate: float, runs: int, seed: int) -> xr.Dataset:
    rule, options = RULES[name]
    options = options | task.options(runs)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* runs ended early")  # the search and the table count those
        return sc.learn(task.network, rule, task.duration, runs, seed, rate=rate, progress=False, **options)


def best_rate(task: Problem, name: str, seed: int) -> float:
    """The rate with the least error over the run, of nine or more that are tried on the same noise."""

    @cache
    def error(rate: float) -> float:
        curves = train(task, name, rate, task.tuning_runs, TUNING_SEED + seed)
        return task.error(curves).mean().item() if (curves.problem == "").all() else np.inf

    rough = min(task.network.learning.rates[RULES[name][0]] * FACTORS, key=error)
    for _ in range(MOST_EXTENSIONS):  # within the grid both neighbours are tried already, and are worse
        rough = min(rough, rough / 2, rough * 2, key=error)
    return min(rough * 2.0 ** np.array([0, -0.5, 0.5]), key=error)


def angle(vectors: np.ndarray, reference: np.ndarray) -> np.ndarray:
    cosine = vectors @ reference / np.linalg.norm(vectors, axis=-1) / np.linalg.norm(reference)
    return np.degrees(np.arccos(cosine.clip(-1, 1)))


def direction(task: TargetRates, name: str, seed: int) -> dict[str, float]:
    """How the rule's mean update at frozen weights stands to the true gradient."""
    gradient = true_gradient(task.correlation, seed)
    frozen = train(task, name, 0.0, FROZEN_RUNS, seed)
    updates = frozen.mean_update.groupby("target").sum().transpose("run", "target").values
    draws = np.random.default_rng(seed).integers(FROZEN_RUNS, size=(1000, FROZEN_RUNS))
    return {
        "angle": angle(updates.mean(axis=0), gradient),
        "angle_se": angle(updates[draws].mean(axis=1), gradient).std(),
        "signs_right": np.mean(np.sign(updates) == np.sign(gradient)),
    }


def paired_ratio(errors: np.ndarray, reference: np.ndarray) -> dict[str, float]:
    """The ratio of two rules' mean errors on the same runs, and half its 95% interval."""
    ratio = errors.mean() / reference.mean()
    standard_error = stats.sem(errors - ratio * reference) / reference.mean()
    return {"ratio": ratio, "ratio_margin_95": stats.t.ppf(0.975, len(errors) - 1) * standard_error}


def measure(label: str, correlation: float, duration: float | None, runs: int, seed: int) -> list[dict]:
    """A row for each rule. `error` is over the whole run, and `final_error` over its last quarter."""
    kind, variant = TASKS[label]
    task, rows, errors = kind(variant, correlation), {}, {}
    task.duration = duration or task.duration
    for name in (name for name, (rule, _) in RULES.items() if rule in task.network.learning.rates):
        rate = best_rate(task, name, seed)
        curves = train(task, name, rate, runs, seed)
        error = task.error(curves)
        errors[name] = error.mean("time").values
        rows[name] = {
            "task": label,
            "correlation": correlation,
            "rule": name,
            "rate": rate,
            "stopped": (curves.problem != "").sum().item(),
            "error": errors[name].mean(),
            "error_se": stats.sem(errors[name]),
            "median_error": np.median(errors[name]),
            "final_error": error.sel(time=slice(0.75 * task.duration, None)).mean().item(),
        } | (direction(task, name, seed) if kind is TargetRates else {})
    reference = min((errors[name] for name in REFERENCES), key=np.mean)
    return [row | paired_ratio(errors[name], reference) for name, row in rows.items()]


def draw(table: pd.DataFrame) -> Figure:
    """Above without the leak, and below with it. Each column has one scale."""
    panels = [
        ("banana", "error", "distance to the minimum"),
        ("poisson, leak 0", "error", "excess cost"),
        ("poisson, leak 0", "angle", "angle to the true gradient (°)"),
        ("confounded_banana", "error", "distance to the minimum"),
        ("poisson, leak 4", "error", "excess cost"),
        ("poisson, leak 4", "angle", "angle to the true gradient (°)"),
    ]
    figure = Figure(figsize=(7.2, 5.2))
    axes = figure.subplots(2, 3, sharey="col").ravel()
    for ax, letter, (task, column, label) in zip(axes, "ABCDEF", panels, strict=True):
        draw_panel(ax, table[table.task == task], column)
        ax.set(xlabel="correlation c", ylabel=label, xlim=(-0.04, 1.04))
        ax.set_title(f"{letter}  {task}", loc="left")
    figure.legend(*axes[1].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure


def draw_panel(ax: Axes, table: pd.DataFrame, column: str) -> None:
    for name, marker in zip(RULES, "oosD^", strict=True):
        rows, rule = table[table.rule == name], RULES[name][0]
        style = {"color": sc.plot.COLORS[rule], "marker": marker, "label": sc.plot.LABELS[rule]}
        if name == "fixed":
            style |= {"linestyle": ":", "markerfacecolor": "white", "label": "with bandwidth 0.3"}
        ax.errorbar(rows.correlation, rows[column], rows[f"{column}_se"], zorder=2 + (marker == "o"), **style)
    if column == "error":
        ax.set_yscale("log", base=2)
        ax.yaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("figures"), help="where rules.csv and rules.png go")
    parser.add_argument(
        "--duration", type=float, help="by default 500 s on the bananas, and 100 s on poisson"
    )
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--overwrite", action="store_true", help="measure again, though rules.csv exists")
    options = parser.parse_args(arguments)
    path = options.out / "rules.csv"
    if options.overwrite or not path.exists():
        rows = []
        for task, correlation in product(TASKS, CORRELATIONS):
            rows += measure(task, correlation, options.duration, options.runs, options.seed)
        rounded = pd.DataFrame(rows).map(lambda x: x if isinstance(x, str) else float(f"{x:.4g}"))
        sc.save_csv(rounded, path, options.overwrite)
    else:
        print(f"Drawing from {path}; --overwrite measures again.")
    table = pd.read_csv(path)
    if "task" not in table:
        sys.exit(f"error: {path} has no column task; give another --out, or --overwrite to measure again")
    with sc.plot.style(), sc.atomic(path.with_suffix(".png"), overwrite=True) as scratch:
        draw(table).savefig(scratch)
    print(table.to_string(index=False))


if __name__ == "__main__":
    main()
