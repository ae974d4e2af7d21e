"""How a long command ends at Ctrl-C."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer

from ..support.cancelling import cancellable

INTERRUPTED = 130  # the exit status that shells give a command ended by Ctrl-C


@contextmanager
def stoppable(advice: str = "") -> Iterator[None]:
    """End the command with one line at Ctrl-C, also if it comes while libraries load."""
    try:
        with cancellable():
            yield
    except KeyboardInterrupt:
        typer.echo(f"Stopped. {advice}".strip(), err=True)
        raise typer.Exit(INTERRUPTED) from None
