"""`snn-causal sweep`: a grid of settings from a file, to a table and a picture in a folder."""

import warnings
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .options import Threads
from .stopping import stoppable

if TYPE_CHECKING:
    import xarray as xr

    from ..sweeps.plan import Plan


def sweep(
    file: Annotated[Path, typer.Argument(help="A TOML file with a model and a grid.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where work is stored. Running again resumes.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler, such as tcp://127.0.0.1:8786.")
    ] = None,
    threads: Threads = None,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Compute again the stored points that an upgrade has outdated.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Give the points, time and memory, and write nothing.")
    ] = False,
) -> None:
    """Simulate and estimate, or learn, at every point of a grid."""
    if out is None and not dry_run:
        raise ValueError("--out is missing; give a folder for the results, or add --dry-run")

    advice = "" if dry_run else f"Finished work is kept in {out}; run the same command to resume."
    with stoppable(advice), warnings.catch_warnings():
        from ..sweeps.files import load_plan

        warnings.showwarning = lambda message, *_: typer.echo(f"note: {message}", err=True)  # type: ignore[assignment]
        if dry_run or out is None:
            _foretell(load_plan(file), out, threads, refresh)
        else:
            _run(load_plan(file), out, scheduler, threads, refresh)


def _run(plan: Plan, out: Path, scheduler: str | None, threads: int | None, refresh: bool) -> None:
    from ..sweeps.running import Execution, carry_out
    from ..sweeps.store import RESULTS

    with _connected(scheduler) as client:
        results = carry_out(plan, Execution(out, client, threads, progress=True, refresh=refresh, draw=_draw))
    print(f"{_grid(plan)}. Saved in {out}: {', '.join(RESULTS)}")
    if count := int((results.problem != "").sum()):
        print(
            f"{count:,} of {results.problem.size:,} rows have a problem; the column of that name says which."
        )


def _grid(plan: Plan) -> str:
    sizes = {" with ".join(member.name for member in axis.members): len(axis) for axis in plan.axes}
    axes = " × ".join(f"{names} ({size:,})" for names, size in sizes.items()) or "no axis of the model"
    estimators = f", with {len(plan.estimators):,} estimators at each" if len(plan.estimators) > 1 else ""
    return f"{plan.points:,} point{'s' * (plan.points > 1)}: {axes}{estimators}"


def _foretell(plan: Plan, out: Path | None, threads: int | None, refresh: bool) -> None:
    from ..support.threads import thread_count
    from ..sweeps.forecast import forecast

    cores = thread_count(threads)
    left, seconds, size = forecast(plan, out, cores, refresh)
    unit, length = ("h", 3600) if seconds > 5400 else ("min", 60) if seconds > 90 else ("s", 1)
    print(_grid(plan))
    print(f"To run: {left:,} ({plan.points - left:,} are stored)")
    print(f"Time: about {seconds / length:,.1f} {unit} on {cores} of this machine's cores")
    print(f"Memory: about {size / 1e9:,.1f} GB")


def _connected(address: str | None) -> AbstractContextManager[Any]:
    if address is None:
        return nullcontext()
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("--scheduler needs Dask; run: pip install 'dask[distributed]'") from None
    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"--scheduler {address}: {error}; give the address that `dask scheduler` prints"
        ) from None


def _draw(results: xr.Dataset, path: Path) -> None:
    from matplotlib.figure import Figure

    from .. import plot
    from ..support.files import atomic

    with plot.style(), atomic(path) as scratch:
        plot.sweep_overview(results, Figure()).savefig(scratch, dpi=150)
