"""`snn-causal learn`: learn weights from the reward."""

import json
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .options import Duration, Json, Model, Overwrite, Seed, Settings, Threads, for_json, settings_of

if TYPE_CHECKING:
    import xarray as xr

FILES = ("curves.nc", "curves.png")
CHECKPOINT = "checkpoint.nc"
ROWS, WEIGHTS = 20, 6


def learn(
    model: Model = "banana",
    rule: Annotated[
        str,
        typer.Option(help="discontinuity, observed, perturbation or rstdp. Options: --set rule.NAME=VALUE."),
    ] = "discontinuity",
    settings: Settings = None,
    duration: Duration = "500",
    runs: Annotated[int, typer.Option(help="Independent runs.")] = 10,
    seed: Seed = 0,
    rate: Annotated[float | None, typer.Option(help="By default, the model's own for the rule.")] = None,
    decay: Annotated[str | None, typer.Option(metavar="TIME", help="When the rate has halved.")] = None,
    threads: Threads = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help=f"Save {', '.join(FILES)} and {CHECKPOINT}.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Carry on from the checkpoint in DIR.")] = False,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Learn a network's weights from its reward, by one of four rules."""
    from ..model.files import build_network
    from ..support.files import prepare_folder

    given = settings_of(settings)
    options = {key.removeprefix("rule."): given.pop(key) for key in list(given) if key.startswith("rule.")}
    network = build_network(model, given)
    if resume and not (out and (out / CHECKPOINT).exists()):
        raise ValueError(f"--resume needs --out with a folder that holds a {CHECKPOINT}")
    checkpoint = out / CHECKPOINT if out else None
    if out:
        if (out / CHECKPOINT).exists() and not (resume or overwrite):
            raise FileExistsError(
                f"{checkpoint} already exists; add --resume or --overwrite, or choose another place"
            )
        prepare_folder(out, FILES, overwrite or resume)

    from ..learning import learn as learn_weights
    from ..learning.rules import make_rule

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* runs ended early")  # that ends the command, below
        curves = learn_weights(
            network, make_rule(rule, options), duration, runs, seed,
            rate=rate, decay=decay, checkpoint=checkpoint, resume=resume or not overwrite, threads=threads,
        )  # fmt: skip
    print(json.dumps(_summary(curves)) if as_json else _report(curves))
    if out:
        _save(curves, out)
        typer.echo(f"Saved in {out}: {', '.join([*FILES, CHECKPOINT])}", err=as_json)
    if stopped := [f"run {run} {problem}" for run, problem in enumerate(curves.problem.values) if problem]:
        raise ValueError(f"{len(stopped)} of {runs} runs ended early; {stopped[0]}")


def _summary(curves: "xr.Dataset") -> dict[str, object]:
    first, last = _rewards(curves)
    return {
        **{name: curves.attrs[name] for name in ("model", "rule", "duration", "seed", "goal")},
        "weights": curves.weights.values[:, -1].tolist(),
        "first_reward": list(map(for_json, first)),
        "last_reward": list(map(for_json, last)),
        "rate": curves.rate.values.tolist(),
        "problem": curves.problem.values.tolist(),
    }


def _rewards(curves: "xr.Dataset") -> tuple[list[float], list[float]]:
    """Each run's mean reward over the first tenth of its time, and over the last."""
    rewards = curves.reward.values[:, 1:]
    tenth = max(rewards.shape[1] // 10, 1)
    return rewards[:, :tenth].mean(axis=1).tolist(), rewards[:, -tenth:].mean(axis=1).tolist()


def _report(curves: "xr.Dataset") -> str:
    noun = "cost" if curves.goal == "minimize" else "reward"
    lines = [
        f"{curves.model}, {curves.rule} rule: {curves.duration:g} s, seed {curves.seed}",
        f"run  {f'first {noun}':>12}  {f'last {noun}':>12}  final weights",
    ]
    for run, (first, last, weights) in enumerate(
        zip(*_rewards(curves), curves.weights.values[:ROWS, -1], strict=False)
    ):
        listed = ", ".join(f"{weight:.4g}" for weight in weights[:WEIGHTS]) + ", ..." * (
            len(weights) > WEIGHTS
        )
        lines.append(f"{run:>3}  {first:>12.3e}  {last:>12.3e}  {listed}")
    return "\n".join(lines + ["More runs: --json and --out give all."] * (curves.sizes["run"] > ROWS))


def _save(curves: "xr.Dataset", out: Path) -> None:
    from matplotlib.figure import Figure

    from .. import plot
    from ..learning import save_curves
    from ..support.files import atomic

    save_curves(curves, out / FILES[0], overwrite=True)
    with plot.style(), atomic(out / FILES[1], overwrite=True) as scratch:
        figure = Figure(figsize=(7.2, 2.8))
        left, right = figure.subplots(1, 2)
        plot.learning(curves, ax=left)
        plot.weights(curves, ax=right)
        figure.savefig(scratch, dpi=150)
