"""`snn-causal teach`: the interactive lessons."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

INSTALL = 'run  pip install ".[teach]"  in the folder of snn-causal\'s source, or  pip install marimo'


def teach(
    port: Annotated[
        int | None, typer.Option(metavar="N", help="By default 2718, or a free one if that is taken.")
    ] = None,
    headless: Annotated[bool, typer.Option("--headless", help="Print the address; open no browser.")] = False,
    copy: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Only copy the lessons here, to edit in marimo or Jupyter."),
    ] = None,
) -> None:
    """Open six interactive lessons on causal inference in the browser."""
    if copy is not None:
        if port is not None or headless:
            raise ValueError("--copy serves nothing; leave out --port and --headless")
        return _copy(copy)

    from ..support.checks import whole

    port = None if port is None else whole("port", port, 0, 65535)
    if find_spec("marimo") is None:
        sys.exit(f"error: the lessons need the teach extra; {INSTALL}")

    from ..lessons.server import serve

    serve(port, not headless, _announce)
    os._exit(0)  # marimo's threads outlive the server and would hold the process; they have nothing to save


def _announce(address: str) -> None:
    typer.echo(f"The lessons are at {address} (on this computer only). Ctrl-C stops them.")
    typer.echo("On first use the simulator compiles, so a first picture can take half a minute.")


def _copy(folder: Path) -> None:
    from ..lessons import NOTEBOOKS
    from ..lessons.copies import copy_lessons

    for path, written in copy_lessons(folder):
        typer.echo(f"wrote {path}" if written else f"kept  {path} (already there)")
    typer.echo(f"In that folder, run  marimo edit {NOTEBOOKS[0].name}  or open an .ipynb file in Jupyter.")
    if find_spec("marimo") is None:
        typer.echo(f"marimo comes with the teach extra; {INSTALL}")
