"""The `snn-causal` command. Each subcommand imports its heavy modules only when it runs."""

import sys

import typer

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


def main() -> None:
    """Run the command. Bad input ends it with one line and no traceback."""
    try:
        app()
    except (ValueError, TypeError, OSError, MemoryError) as error:
        sys.exit(f"error: {' '.join(str(error).split())}")
