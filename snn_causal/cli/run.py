"""`snn-causal run`: simulate, estimate, and check against the truth."""

import json
import tempfile
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .estimate import records
from .options import (
    Duration,
    Json,
    Model,
    Overwrite,
    Seed,
    Settings,
    Threads,
    horizon_of,
    settings_of,
    value_of,
)
from .picture import PANELS, save_picture
from .stopping import stoppable

if TYPE_CHECKING:
    from .beside import Findings

FILES = ("trials.nc", "effects.csv", "discontinuity.png")


def run(
    model: Model = "two_neuron",
    settings: Settings = None,
    duration: Duration = "100",
    replicates: Annotated[int, typer.Option(help="Independent runs, pooled in the estimates.")] = 10,
    seed: Seed = 0,
    engine: Annotated[str, typer.Option(help="fused, or brian2: the slow reference.")] = "fused",
    neurons: Annotated[
        str | None, typer.Option(metavar="LIST", help="Such as 0,5,7, or a layer's name.")
    ] = None,
    horizon: Annotated[
        list[str] | None,
        typer.Option(metavar="TIME", help='Sum the outcome to this time. Repeat it, or list: "20 ms,0.1".'),
    ] = None,
    outcome: Annotated[str, typer.Option(help="reward; or spikes or trace, of every neuron.")] = "reward",
    per_spike: Annotated[bool, typer.Option("--per-spike", help="Divide by the net spikes.")] = False,
    threads: Threads = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help=f"Save {', '.join(FILES)}.")] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Simulate a network, and set each neuron's estimated effect beside its true effect."""
    with stoppable():
        from ..model.files import build_network
        from ..support.files import refuse_existing
        from ..support.folders import claim

        network = build_network(model, settings_of(settings))
        with claim(out, FILES) if out else nullcontext() as claimed:
            for path in [out / name for name in FILES] if out else ():
                refuse_existing(path, overwrite)

            from .. import trials
            from .beside import RunSettings, findings, rows_of
            from .screen import show

            chosen = None if neurons is None else value_of(neurons)
            asked = {"horizon": horizon_of(horizon), "outcome": outcome, "per_spike": per_spike}
            found = findings(RunSettings(network, duration, replicates, seed, engine), chosen, asked, threads)
            _note_sample(found)
            if claimed:
                with claimed.publishing() as draft:
                    trials.save_trials(found.trials, draft / FILES[0])
                    trials.save_csv(rows_of(found.table), draft / FILES[1])
                    _draw(found, draft / FILES[2])
        if as_json:
            print(json.dumps(records(rows_of(found.table)), indent=1))
        else:
            show(found.table, _title(found))
        if out:
            typer.echo(f"Saved in {out}: {', '.join(FILES)}", err=as_json)
        elif not as_json:
            picture = Path(tempfile.mkdtemp(prefix="snn-causal-")) / FILES[2]
            _draw(found, picture)
            typer.echo(f"Picture: {picture}")


def _note_sample(found: Findings) -> None:
    replayed, neurons = (each.sizes["neuron"] for each in (found.truth, found.effects))
    if replayed < neurons:
        typer.echo(
            f"Replay is costly here, so the truth is for a seeded sample of {replayed} of the {neurons:,}"
            f" neurons, from {found.truth.replicates} × {found.truth.duration:g} s."
            " Choose others with --neurons.",
            err=True,
        )


def _title(found: Findings) -> str:
    """What was run, and which effect the numbers are."""
    asked = found.truth.attrs
    outcome = {"spikes": "spike counts", "trace": "traces"}.get(asked["outcome"])
    outcome = outcome or ("the cost" if asked["goal"] == "minimize" else "the reward")
    effect = "the effect per net spike" if asked["per_spike"] else "a spike's effect"
    within = f" within {1e3 * asked['horizon']:g} ms" if "horizon" in asked else ""
    runs = f"{found.trials.replicates} × {found.trials.duration:g} s"
    return f"{asked['model']}, {runs}: {effect} on {outcome}{within}"


def _draw(found: Findings, path: Path) -> None:
    """Of a few neurons that have a truth: the first or, in episodes, those whose effects are clearest."""
    from .beside import clarity

    neurons = found.truth.neuron
    if "time" in found.table.dims:
        scores = clarity(found.table.sel(neuron=neurons.values))
        neurons = neurons.sortby(-scores.max([name for name in scores.dims if name != "neuron"]))
    save_picture(found.trials, found.effects, path, False, found.truth, sorted(neurons.values[:PANELS]))
