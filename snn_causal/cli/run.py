"""`snn-causal run`: simulate, estimate, and check against the truth."""

import json
import tempfile
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .estimate import records
from .options import Duration, Json, Model, Overwrite, Seed, Settings, Threads, settings_of, value_of
from .picture import save_picture
from .stopping import stoppable

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from ..model.network import Network

FILES = ("trials.nc", "effects.csv", "discontinuity.png")
ROWS = 20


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

            from .. import simulation, trials

            request = (network, duration, replicates, seed, engine)
            chosen = _sample(network, seed) if neurons is None else value_of(neurons)
            recorded = simulation.simulate(*request, neurons=chosen, threads=threads)
            truth = simulation.true_effect(*request, neurons=chosen, threads=threads)
            effects, table = _compared(recorded, truth, threads)
            if claimed:
                with claimed.publishing() as draft:
                    trials.save_trials(recorded, draft / FILES[0])
                    trials.save_csv(table, draft / FILES[1])
                    save_picture(recorded, effects, draft / FILES[2], overwrite=False)
        if as_json:
            print(json.dumps(records(table), indent=1))
        else:
            outcome = "cost" if network.goal == "minimize" else "reward"
            _show(
                table,
                f"{network.name}, {replicates} × {recorded.duration:g} s: a spike's effect on the {outcome}",
            )
        if out:
            typer.echo(f"Saved in {out}: {', '.join(FILES)}", err=as_json)
        elif not as_json:
            picture = Path(tempfile.mkdtemp(prefix="snn-causal-")) / FILES[2]
            save_picture(recorded, effects, picture, overwrite=False)
            typer.echo(f"Picture: {picture}")


def _sample(network: "Network", seed: int) -> Any:
    """The neurons to keep when the user names none: None for all, or a few where replay is costly."""
    from ..build.model import Model
    from ..simulation.sample import affordable_neurons

    chosen = affordable_neurons(Model(network), abs(seed))
    if chosen is not None:
        typer.echo(
            f"Replay is costly here, so this is a seeded sample of {len(chosen)} of the {network.size:,}"
            " neurons. Choose others with --neurons.",
            err=True,
        )
    return chosen


def _compared(
    recorded: "xr.Dataset", truth: "xr.Dataset", threads: int | None
) -> tuple["xr.Dataset", "pd.DataFrame"]:
    """The discontinuity's estimates, and a table of them beside the truth and the baselines."""
    from ..estimators import estimate

    effects = estimate(recorded, threads=threads)
    table = effects.to_dataframe().join(truth.to_dataframe().drop(columns=["layer", "problem"]))
    table["rate"] = recorded.spikes.values.mean(axis=(0, 1)) / recorded.attrs["window"]
    for method in ("observed", *["rstdp"] * ("eligibility" in recorded)):
        baseline = estimate(recorded, method, threads=threads)
        table[method], table[f"{method}_se"] = baseline.effect.values, baseline.se.values
    return effects, table.reset_index()


def _show(table: "pd.DataFrame", title: str) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    def brief(value: Any) -> str:
        return f"{value:#.3g}".rstrip(".") if value == value else "-"

    baselines = {"observed": "observed\ndependence", "rstdp": "R-STDP"}
    baselines = {name: label for name, label in baselines.items() if name in table}
    shown = Table(title=title, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for label in (
        "neuron",
        "rate\n(Hz)",
        "true\neffect",
        "discontinuity",
        "95% interval",
        *baselines.values(),
    ):
        shown.add_column(label, justify="right", overflow="fold")
    rows = table.head(ROWS).to_dict("records")
    for row in rows:
        interval = "-" if row["problem"] else f"{brief(row['ci_low'])} to {brief(row['ci_high'])}"
        numbers = [brief(row[name]) for name in ("rate", "at_threshold", "effect")]
        shown.add_row(str(row["neuron"]), *numbers, interval, *(brief(row[name]) for name in baselines))
    console = Console(markup=False, highlight=False, soft_wrap=True)
    console.print(shown, soft_wrap=False)
    for row in rows:
        if row["problem"]:
            console.print(f"No estimate for neuron {row['neuron']}: {row['problem']}.")
    if len(table) > ROWS:
        console.print(f"And {len(table) - ROWS:,} more neurons: --json and --out give all.")
    both = table.dropna(subset=["effect", "at_threshold"])
    if len(both):
        names = {
            "effect": "discontinuity",
            **{name: label.replace("\n", " ") for name, label in baselines.items()},
        }
        errors = [f"{names[n]} {brief(((both[n] - both['at_threshold']) ** 2).mean() ** 0.5)}" for n in names]
        console.print(f"Root mean squared error: {', '.join(errors)}.")
