"""`snn-causal estimate`: effects from a user's own table, or from stored trials."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .options import for_json, horizon_of, value_of
from .picture import save_picture

if TYPE_CHECKING:
    import pandas as pd

Columns = list[str] | None
_SEVERAL = "Repeat it, list several with commas, or use * as in 'z*'."


def estimate(
    file: Annotated[
        Path,
        typer.Argument(help="A row a window, as text, .gz, .xlsx, .npz or .mat; or stored trials (.nc)."),
    ],
    drive: Annotated[Columns, typer.Option(metavar="COL", help=f"A neuron's peak drive. {_SEVERAL}")] = None,
    reward: Annotated[Columns, typer.Option(metavar="COL", help="The reward.")] = None,
    threshold: Annotated[
        list[float] | None, typer.Option(metavar="X", help="Once for all drives, or once for each.")
    ] = None,
    spikes: Annotated[
        Columns, typer.Option(metavar="COL", help="Spike counts, in the drives' order.")
    ] = None,
    covariates: Annotated[
        Columns, typer.Option(metavar="COL", help="What no neuron can have caused. Implies --adjust.")
    ] = None,
    stimulus: Annotated[
        Columns, typer.Option(metavar="COL", help="Whole numbers or names. Implies --by-stimulus.")
    ] = None,
    cluster: Annotated[
        Columns,
        typer.Option(metavar="COL", help="Labels, such as sessions, of windows that may be dependent."),
    ] = None,
    episode: Annotated[
        Columns, typer.Option(metavar="COL", help="Labels of the trials of a task, each of consecutive rows.")
    ] = None,
    window: Annotated[
        str | None, typer.Option(metavar="TIME", help='The length of a row: seconds, or such as "20 ms".')
    ] = None,
    horizon: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TIME", help="Sum the outcome to this time; with no window, this many rows. Repeat it."
        ),
    ] = None,
    outcome: Annotated[
        Columns, typer.Option(metavar="COL", help="In the reward's place: spikes, or any other columns.")
    ] = None,
    per_spike: Annotated[bool, typer.Option("--per-spike", help="Divide by the net spikes.")] = False,
    lag: Annotated[int, typer.Option(help="How many rows later a window's reward was recorded.")] = 0,
    decimal: Annotated[str | None, typer.Option(metavar="MARK", help="The decimal mark: , or .")] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The workbook's sheet to read.")] = None,
    method: Annotated[str, typer.Option(help="discontinuity, observed or rstdp.")] = "discontinuity",
    order: Annotated[int, typer.Option(help="Of the local polynomial: 0, 1 or 2.")] = 1,
    kernel: Annotated[str, typer.Option(help="triangular, uniform or epanechnikov.")] = "triangular",
    bandwidth: Annotated[
        list[float] | None,
        typer.Option(
            metavar="X", help="Once, or twice for below and above; one may be inf. Default: optimal."
        ),
    ] = None,
    adjust: Annotated[bool, typer.Option("--adjust", help="Use covariates to lower the variance.")] = False,
    by_stimulus: Annotated[
        bool | None,
        typer.Option(help="One estimate for each stimulus. Default: for episodes.", show_default=False),
    ] = None,
    by_time: Annotated[
        bool | None,
        typer.Option(help="One for each time in the episode. Default: for episodes.", show_default=False),
    ] = None,
    check: Annotated[bool, typer.Option(help="Withhold estimates that fail a diagnostic.")] = True,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the table as CSV.")] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the first neurons' effects.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace --out and --plot.")] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print a list with one object an estimate.")
    ] = False,
) -> None:
    """Estimate each neuron's causal effect on the reward from a file."""
    from .. import estimators
    from ..support.files import refuse_existing
    from ..trials import save_csv
    from ..trials.reading import Request, read_trials

    widths: Any = bandwidth[0] if bandwidth and len(bandwidth) == 1 else bandwidth or None
    options = estimators.Options(method, order, kernel, widths, adjust or bool(covariates), check)
    if by_stimulus is None and stimulus:
        by_stimulus = True
    if plot and (method != "discontinuity" or (by_stimulus and not episode)):
        raise ValueError("--plot draws one discontinuity a neuron; drop --method and the stimulus, or --plot")
    for path in filter(None, (out, plot)):
        refuse_existing(path, overwrite)
    fields = {
        "drive": drive,
        "reward": reward,
        "spikes": spikes,
        "covariates": covariates,
        "stimulus": stimulus,
        "cluster": cluster,
        "episode": episode,
    }
    name = _outcome_name(outcome, stored=file.suffix.lower() == ".nc", has_spikes=bool(spikes))
    fields["outcome"] = outcome if name == "outcome" else None
    columns = {field: names for field, names in fields.items() if names}
    length = None if window is None else value_of(window)
    trials = read_trials(file, Request(columns, threshold or [], lag, decimal, sheet, length))
    asked: dict[str, Any] = vars(options) | {
        "horizon": horizon_of(horizon),
        "outcome": name,
        "per_spike": per_spike,
    }
    effects = estimators.estimate(trials, **asked, by_stimulus=by_stimulus, by_time=by_time)
    table = effects.to_dataframe(dim_order=effects.effect.dims).reset_index()
    if out:
        save_csv(table, out, overwrite)
    if plot:
        save_picture(trials, effects, plot, overwrite)
    print(
        json.dumps(records(table), indent=1) if as_json else _report(table, trials.reward.size, bool(horizon))
    )


def _outcome_name(given: list[str] | None, stored: bool, has_spikes: bool) -> str:
    """The variable of the trials that is the outcome. A table's own columns become one called "outcome"."""
    if not given:
        return "reward"
    if stored and len(given) > 1:
        raise ValueError(f"--outcome is {', '.join(given)}; for stored trials, name one variable")
    return given[0] if stored or (given == ["spikes"] and has_spikes) else "outcome"


def records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    return [{key: for_json(value) for key, value in row.items()} for row in table.to_dict("records")]


def _printable(value: Any) -> str:
    return "".join(filter(str.isprintable, str(value)))


def _report(table: pd.DataFrame, windows: int, summed: bool) -> str:
    """The estimates in aligned columns, then the reason for each one withheld."""
    keys = [key for key in ("stimulus", "time", "horizon", "neuron", "target") if key in table]
    net = ["net spikes"] if "net_spikes" in table else []
    lines = [[*keys, "effect", "se", "95% interval", *net, "bandwidth", "below", "above", "left out"]]
    notes = []
    for row in table.to_dict("records"):
        names = [f"{row[key]:g}" if key in ("time", "horizon") else _printable(row[key]) for key in keys]
        numbers = [f"{row['effect']:.4g}", f"{row['se']:.3g}", f"{row['ci_low']:.4g} to {row['ci_high']:.4g}"]
        net_spikes = [f"{row['net_spikes']:.3g}".replace("nan", "-")] if net else []
        widths = ", ".join(dict.fromkeys(f"{row[f'bandwidth_{side}']:.3g}" for side in ("below", "above")))
        counts = [str(row[name]) for name in ("n_below", "n_above", "n_missing")]
        lines.append([*names, *(["-"] * 3 if row["problem"] else numbers), *net_spikes, widths, *counts])
        place = {key: f"{key} {name}" for key, name in zip(keys, names, strict=True)}
        if row["problem"]:
            notes.append(f"No estimate for {', '.join(place.values())}: {_printable(row['problem'])}.")
        elif abs(row["first_stage"] - 1) > 1e-9:
            fit = ", ".join(text for key, text in place.items() if key not in ("horizon", "target"))
            notes.append(f"Fuzzy design for {fit}: the first stage is {row['first_stage']:.3g}.")
    notes = list(dict.fromkeys(notes))
    if table["n_missing"].any():
        reason = "a missing value within the horizon, or too near the end" if summed else "a missing value"
        notes.append(f"Left out: rows with {reason}, up to {table['n_missing'].max()} of {windows}.")
    sizes = [max(map(len, column)) for column in zip(*lines, strict=True)]
    text = ["  ".join(cell.rjust(size) for cell, size in zip(line, sizes, strict=True)) for line in lines]
    return "\n".join([*text, "", *notes] if notes else text)
