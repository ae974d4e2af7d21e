"""A network as a `brian2.Network` that stands alone, on Brian2's own noise."""

from typing import Any

import numpy as np

from ...build.model import Model
from ...build.schedule import COMMON
from ...model.units import unit_name
from ...support.brian import brian2
from ..lanes import Lanes
from .objects import build


def export(network: Any) -> Any:
    b2, model = brian2(), Model(network)
    lanes = Lanes([model], np.zeros(1, int), 0, np.float64)
    objects = build(lanes)
    extras = _stimulus(model, objects) if model.stimulus.count else []
    for group in (group for group in lanes.schedule.groups if group.name in objects):
        lines = [
            f"{d.name} = {'randn' if d.kind == 'normal' else 'rand'}()" for d in group.draws if not d.mixed
        ]
        if lines:
            objects[group.name].run_regularly("\n".join(lines), when="start", name=f"{group.name}_draws")
        for draw in (draw for draw in group.draws if draw.mixed):
            extras += _mixer(objects[group.name], draw.name, model.mixing[group.name])
    return b2.Network(*objects.values(), *extras)


def _mixer(layer: Any, variable: str, mixing: np.ndarray) -> list[Any]:
    b2 = brian2()
    sources = b2.NeuronGroup(len(layer), "draw : 1", clock=layer.clock, name=f"{layer.name}_sources")
    sources.run_regularly("draw = randn()", when="start")
    model = f"share : 1 (constant)\n{variable}_post = share*draw_pre : 1 (summed)"
    mixer = b2.Synapses(sources, layer, model, clock=layer.clock, name=f"{layer.name}_mixer")
    rows, columns = np.indices(mixing.shape).reshape(2, -1)
    mixer.connect(i=rows, j=columns)
    mixer.share = mixing.ravel()
    return [sources, mixer]


def _stimulus(model: Model, objects: dict[str, Any]) -> list[Any]:
    """The group "stimulus" draws each showing's label, and hands its values to the layers."""
    b2, count, phases = brian2(), model.stimulus.count, model.phase_of_window
    window = model.steps * objects[COMMON].clock.dt
    clock, each_window = b2.Clock(window * model.episode_windows * model.stimulus.hold), b2.Clock(window)
    phase = b2.TimedArray(phases.astype(float), dt=b2.second)
    row = f"label_pre*{phases[-1] + 1} + phase((t_in_timesteps % {len(phases)})*second)"
    sequence = model.stimulus.sequence
    names = {} if sequence is None else {"sequence": b2.TimedArray(sequence.astype(float), dt=b2.second)}
    chooser = b2.NeuronGroup(1, "label : 1", clock=clock, namespace=names, name="stimulus")
    choice = (
        f"floor({count}*rand())"
        if sequence is None
        else f"sequence((t_in_timesteps % {len(sequence)})*second)"
    )
    chooser.run_regularly(f"label = {choice}", when="before_start", order=-1)
    extras = [chooser]
    for (owner, name), table in model.stimulus_tables.items():
        size = model.sizes[owner]
        objects[owner].variables[name].constant = False
        values = b2.TimedArray(np.broadcast_to(table, (len(table), size)), dt=b2.second)
        known = {"table": values, "phase": phase}
        link = b2.Synapses(
            chooser, objects[owner], clock=each_window, namespace=known, name=f"{owner}_{name}_link"
        )
        link.connect(i=0, j=np.arange(size))
        unit = unit_name(model.schedule.variables[owner, name].dims)
        link.run_regularly(f"{name}_post = table(({row})*second, j)*{unit}", when="before_start")
        extras.append(link)
    return extras
