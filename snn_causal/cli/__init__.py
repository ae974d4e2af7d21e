"""The `snn-causal` command. Each subcommand imports its heavy modules only when it runs."""

import gc
import sys
from typing import Annotated

import typer

from .. import __version__
from . import estimate, learn, run, sweep, teach

app = typer.Typer(
    help="Causal credit assignment in spiking networks by the spiking discontinuity.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(run.run)
app.command()(estimate.estimate)
app.command()(sweep.sweep)
app.command()(learn.learn)
app.command()(teach.teach)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"snn-causal {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run the command. Bad input ends it with one line and no traceback."""
    # Users' names for neurons and folders may hold letters that the output's encoding lacks, as cp1252 does.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # The libraries make half a million lasting objects as they load. By default Python would search those for
    # garbage again and again, and once more at exit, which takes a third of a short run.
    gc.set_threshold(100_000)
    try:
        app()
    except (ValueError, TypeError, OSError, MemoryError) as error:
        sys.exit(f"error: {' '.join(str(error).split())}")
    finally:
        gc.freeze()
