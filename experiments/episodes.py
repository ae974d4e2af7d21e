"""Four learning rules on a reward that comes at an episode's end: python -m experiments.episodes [--out DIR]

Each rule gets the same episodes, the same baseline, and the same search for its rate at each correlation, on
other seeds than those reported. Its mean update is set against a finite-difference gradient.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure
from scipy import stats

import snn_causal as sc

RULES = ("discontinuity", "observed", "perturbation", "rstdp")
CORRELATIONS = (0.0, 0.5, 0.9)
FACTORS = 2.0 ** np.arange(-2, 3)  # of each rule's default rate
TUNING_SEED, TUNING_RUNS = 1000, 4
SOLVED = 0.8  # the mean reward in a run's last tenth
PROBED = 10  # hidden neurons whose weights the gradient is taken for
NUDGES = {"encoding": 0.01, "readout": 0.02}
POINTS = 20  # of a curve


def directions(curves: xr.Dataset) -> dict[str, np.ndarray]:
    """For each projection, over (hidden neuron, weight): the changes that make it favour the first cue."""
    hidden = np.arange(PROBED)[:, None]
    owner, source, target = (curves[name].values for name in ("owner", "source", "target"))
    return {
        "encoding": (owner == "encoding") * (target == hidden) * np.where(source < 10, 1.0, -1.0),
        "readout": (owner == "readout") * (source == hidden) * np.where(target == 0, 1.0, -1.0),
    }


def gradient(
    network: sc.Network, weights: np.ndarray, steps: np.ndarray, duration: float, seed: int
) -> np.ndarray:
    """The mean reward's change for each step, by central differences on shared noise."""
    higher, lower = (
        sc.learn(network, duration=duration, seed=seed, rate=0, start=weights + sign * steps).reward.mean(
            "time"
        )
        for sign in (1, -1)
    )
    return (higher - lower).values / 2


def angle(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.degrees(np.arccos(first @ second / np.linalg.norm(first) / np.linalg.norm(second))))


def angles(network: sc.Network, duration: float, seed: int) -> dict[str, dict[str, float]]:
    """By rule and then projection, at weights that have begun to learn.

    The gradient is the mean of two measurements. Half the angle between them is about its own error.
    """
    begun = sc.learn(network, "perturbation", duration / 10, seed=TUNING_SEED + seed)
    weights, along = begun.weights.values[0, -1], directions(begun)
    network = replace(network, learning=replace(network.learning, weights={}))  # a nudge may pass a bound
    halves = {
        name: [gradient(network, weights, NUDGES[name] * steps, duration, seed + half) for half in (1, 2)]
        for name, steps in along.items()
    }
    found = {}
    for rule in RULES:
        frozen = sc.learn(network, rule, duration, 8, seed, rate=0, start=weights)
        update = frozen.mean_update.mean("run").values
        found[rule] = {f"{name}_angle": angle(along[name] @ update, sum(halves[name])) for name in along}
        found[rule] |= {f"{name}_gradient_error": angle(*halves[name]) / 2 for name in along}
    return found


def measure(correlation: float, duration: float, runs: int, seed: int) -> tuple[list[dict], list[dict]]:
    """A row for each rule, and rows for its curve. `gap` is its mean reward less the discontinuity's."""
    network = sc.presets.delayed_choice(correlation)
    of_updates, rows, points, means = angles(network, duration, seed), [], [], {}
    for rule in RULES:
        rates = network.learning.rates[rule] * FACTORS
        tuning = sc.learn(network, rule, duration, seed=TUNING_SEED + seed, rate=rates.repeat(TUNING_RUNS))
        rate = rates[tuning.reward.mean("time").values.reshape(len(rates), -1).mean(axis=1).argmax()]
        reward = sc.learn(network, rule, duration, runs, seed, rate=rate).reward[:, 1:]
        last = reward.where(reward.time > 0.9 * duration).mean("time").values
        means[rule] = reward.mean("time").values
        gaps, labels = means[rule] - means["discontinuity"], {"correlation": correlation, "rule": rule}
        rows.append(
            {
                **labels,
                "rate": rate,
                "mean_reward": means[rule].mean(),
                "gap": gaps.mean(),
                "gap_margin_95": stats.t.ppf(0.975, runs - 1) * stats.sem(gaps),
                "last_mean": last.mean(),
                "last_median": np.median(last),
                "solved": np.mean(last >= SOLVED),
                **of_updates[rule],
            }
        )
        for part in np.array_split(np.arange(reward.sizes["time"]), min(POINTS, reward.sizes["time"])):
            each, time = reward[:, part].mean("time").values, reward.time[part].mean().item()
            points.append({**labels, "time": time, "reward": each.mean(), "reward_se": stats.sem(each)})
    return rows, points


def draw(curves: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(7.2, 2.7))
    axes = figure.subplots(1, curves.correlation.nunique(), sharey=True, squeeze=False)[0]
    for ax, (correlation, panel) in zip(axes, curves.groupby("correlation"), strict=True):
        for rule, rows in panel.groupby("rule"):
            low, high = rows.reward - rows.reward_se, rows.reward + rows.reward_se
            ax.fill_between(rows.time, low, high, color=sc.plot.COLORS[rule], alpha=0.2, linewidth=0)
            ax.plot(rows.time, rows.reward, color=sc.plot.COLORS[rule], label=sc.plot.LABELS[rule])
        ax.set(title=f"c = {correlation:g}", xlabel="time (s)", ylim=(-0.1, 1.05))
    axes[0].set_ylabel("mean reward of an episode")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("figures"), help="where the tables and picture go")
    parser.add_argument("--duration", type=float, default=2000)
    parser.add_argument("--runs", type=int, default=16)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--overwrite", action="store_true", help="measure again, though the tables exist")
    options = parser.parse_args(arguments)
    paths = [options.out / name for name in ("episodes.csv", "episodes_curves.csv")]
    if options.overwrite or not any(path.exists() for path in paths):
        found = [measure(c, options.duration, options.runs, options.seed) for c in CORRELATIONS]
        for path, parts in zip(paths, zip(*found, strict=True), strict=True):
            sc.save_csv(pd.concat(map(pd.DataFrame, parts)).round(4), path, options.overwrite)
    else:
        print(f"Drawing from {paths[1]}; --overwrite measures again.")
    with sc.plot.style(), sc.atomic(options.out / "episodes.png", overwrite=True) as scratch:
        draw(pd.read_csv(paths[1])).savefig(scratch)
    print(pd.read_csv(paths[0]).to_string(index=False))


if __name__ == "__main__":
    main()
