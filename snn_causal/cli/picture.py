"""The picture that `run` and `estimate` save. The estimates' dimensions say which one it is."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.axes import Axes

PANELS = 4
MOST_STIMULI = 4
PANEL_SIZE, MATRIX_SIZE = (3.6, 2.8), (7.2, 3.6)  # inches


def save_picture(
    recorded: xr.Dataset,
    effects: xr.Dataset,
    path: Path,
    overwrite: bool,
    truth: xr.Dataset | None = None,
    neurons: Sequence[Any] | None = None,
) -> None:
    """The matrix of effects on targets, or else a panel for each of `neurons`: by default, the first few."""
    from matplotlib.figure import Figure

    from .. import plot
    from ..support.files import atomic

    with plot.style():
        if "target" in effects.dims:
            figure = Figure(figsize=MATRIX_SIZE)
            plot.effect_matrix(effects, truth, figure.add_subplot(), _held(effects, "neuron", "target"))
        else:
            shown = list(recorded.neuron.values[:PANELS] if neurons is None else neurons)
            columns = min(len(shown), 2)
            rows = -(-len(shown) // columns)
            figure = Figure(figsize=(PANEL_SIZE[0] * columns, PANEL_SIZE[1] * rows))
            for place, neuron in enumerate(shown, 1):
                _draw_neuron(figure.add_subplot(rows, columns, place), neuron, recorded, effects, truth)
        with atomic(path, overwrite) as scratch:
            figure.savefig(scratch, dpi=150)


def _draw_neuron(
    ax: Axes, neuron: Any, recorded: xr.Dataset, effects: xr.Dataset, truth: xr.Dataset | None
) -> None:
    """Its credit over the episode, its effect against the horizon, or the jump itself."""
    from .. import plot

    if "time" in effects.dims:
        few = effects.isel(stimulus=slice(MOST_STIMULI), missing_dims="ignore")
        plot.episode_credit(few, truth, neuron, ax, _held(effects, "neuron", "time", "stimulus"))
    elif "horizon" in effects.dims:
        plot.time_course(effects, neuron, truth, ax, _held(effects, "neuron", "horizon"))
    else:
        plot.discontinuity(recorded, neuron, effects, ax)


def _held(effects: xr.Dataset, *drawn: str) -> dict[str, Any]:
    """Where the dimensions that are not drawn are held: at the longest horizon, and else at their first."""
    others = [str(name) for name in effects.effect.dims if name not in drawn]
    return {name: (effects[name].max() if name == "horizon" else effects[name][0]).item() for name in others}
