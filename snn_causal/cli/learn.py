"""`snn-causal learn`: learn weights from the reward."""

import json
import shutil
import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..support.files import atomic, refuse_existing
from .options import Duration, Json, Model, Overwrite, Seed, Settings, Threads, for_json, settings_of
from .stopping import stoppable

if TYPE_CHECKING:
    import xarray as xr

    from ..support.folders import Claim

FILES = ("curves.nc", "curves.png")
CHECKPOINT = "checkpoint.nc"
UNFINISHED = "unfinished.nc"  # the checkpoint of a run that will replace the folder's results when it ends
CLAIMED = (*FILES, CHECKPOINT, UNFINISHED)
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
    with stoppable(f"If {out} holds a checkpoint, --resume carries on from it." if out else ""):
        from ..model.files import build_network
        from ..support.folders import claim

        given = settings_of(settings)
        options = {
            key.removeprefix("rule."): given.pop(key) for key in list(given) if key.startswith("rule.")
        }
        network = build_network(model, given)
        with claim(out, CLAIMED) if out else nullcontext() as claimed:
            checkpoint = _checkpoint_in(out, resume, overwrite)

            from ..learning import learn as learn_weights
            from ..learning.rules import make_rule

            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".* runs ended early")  # that ends the command, below
                curves = learn_weights(
                    network, make_rule(rule, options), duration, runs, seed,
                    rate=rate, decay=decay, checkpoint=checkpoint, resume=resume, threads=threads,
                )  # fmt: skip
            if claimed and checkpoint:
                _publish(curves, checkpoint, claimed)
    print(json.dumps(_summary(curves)) if as_json else _report(curves))
    if out:
        typer.echo(f"Saved in {out}: {', '.join([*FILES, CHECKPOINT])}", err=as_json)
    if stopped := [f"run {run} {problem}" for run, problem in enumerate(curves.problem.values) if problem]:
        raise ValueError(f"{len(stopped)} of {runs} runs ended early; {stopped[0]}")


def _checkpoint_in(out: Path | None, resume: bool, overwrite: bool) -> Path | None:
    """Where the run keeps its state. Results that it is to replace stay whole until it has ended."""
    stored = [out / name for name in (UNFINISHED, CHECKPOINT) if (out / name).exists()] if out else []
    if resume and not stored:
        raise ValueError(f"--resume needs --out with a folder that holds a {CHECKPOINT}")
    if resume or out is None:
        return stored[0] if stored else None
    if stored and not overwrite:
        raise FileExistsError(
            f"{stored[0]} already exists; add --resume or --overwrite, or choose another place"
        )
    for name in FILES:
        refuse_existing(out / name, overwrite)
    return out / (UNFINISHED if any((out / name).exists() for name in CLAIMED) else CHECKPOINT)


def _summary(curves: xr.Dataset) -> dict[str, object]:
    first, last = _rewards(curves)
    return {
        **{name: curves.attrs[name] for name in ("model", "rule", "duration", "seed", "goal")},
        "weights": curves.weights.values[:, -1].tolist(),
        "first_reward": list(map(for_json, first)),
        "last_reward": list(map(for_json, last)),
        "rate": curves.rate.values.tolist(),
        "problem": curves.problem.values.tolist(),
    }


def _rewards(curves: xr.Dataset) -> tuple[list[float], list[float]]:
    """Each run's mean reward over the first tenth of its time, and over the last."""
    rewards = curves.reward.values[:, 1:]
    tenth = max(rewards.shape[1] // 10, 1)
    return rewards[:, :tenth].mean(axis=1).tolist(), rewards[:, -tenth:].mean(axis=1).tolist()


def _report(curves: xr.Dataset) -> str:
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


def _publish(curves: xr.Dataset, checkpoint: Path, claimed: Claim) -> None:
    from ..learning import save_curves

    with claimed.publishing(keep=[CHECKPOINT]) as draft:
        save_curves(curves, draft / FILES[0])
        _draw(curves, draft / FILES[1])
        if checkpoint.name != CHECKPOINT:
            with atomic(draft / CHECKPOINT) as scratch:
                shutil.copyfile(checkpoint, scratch)


def _draw(curves: xr.Dataset, path: Path) -> None:
    from matplotlib.figure import Figure

    from .. import plot

    with plot.style(), atomic(path) as scratch:
        figure = Figure(figsize=(7.2, 2.8))
        left, right = figure.subplots(1, 2)
        plot.learning(curves, ax=left)
        plot.weights(curves, ax=right)
        figure.savefig(scratch, dpi=150)
