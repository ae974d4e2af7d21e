"""The picture of reward against drive that `run` and `estimate` save."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import xarray as xr

PANELS = 4


def save_picture(recorded: "xr.Dataset", effects: "xr.Dataset", path: Path, overwrite: bool) -> None:
    """A panel for each of the first few neurons."""
    from matplotlib.figure import Figure

    from .. import plot
    from ..support.files import atomic

    neurons = recorded.neuron.values[:PANELS]
    columns = min(len(neurons), 2)
    rows = -(-len(neurons) // columns)
    with plot.style():
        figure = Figure(figsize=(3.6 * columns, 2.8 * rows))
        for place, neuron in enumerate(neurons, 1):
            plot.discontinuity(recorded, neuron, effects, figure.add_subplot(rows, columns, place))
        with atomic(path, overwrite) as scratch:
            figure.savefig(scratch, dpi=150)
