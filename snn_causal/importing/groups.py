"""NeuronGroups as layers, and PoissonGroups and SpikeGeneratorGroups as inputs."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..model.equations import Equation
from ..model.inputs import Input, Poisson, SpikeTimes
from ..model.layer import Layer
from ..model.neuron import Neuron
from ..model.projection import Listed, Projection
from ..model.synapse import Synapse
from ..model.units import TIME, Quantity, dimensions
from ..support import brian
from .translation import Surroundings, Translator, as_code, as_given, free_name, part_name, refusal


def as_layer(group: Any, surroundings: Surroundings) -> Layer:
    code = Translator(group, surroundings)
    equations = code.equations(group.equations.ordered)
    threshold = code.expression(group.events["spike"]) if "spike" in group.events else None
    reset, regular = as_code(code.block(group.event_codes.get("spike", ""))), code.regular()
    refractory = brian.refractoriness(group)
    if isinstance(refractory, str):
        # Brian2 rounds a period down to whole steps. As a bare name, an uneven one would be refused.
        refractory = code.expression(refractory)
        is_flag = any(equation.name == refractory and equation.dtype == "boolean" for equation in equations)
        refractory = f"1*{refractory}" if refractory.isidentifier() and not is_flag else refractory
    else:
        refractory = np.floor(float(refractory) / surroundings.dt + 1e-3) * surroundings.dt
    state = {
        free_name(name): as_given(_values(group, name), line.dim)
        for name, line in group.equations.items()
        if line.type != "subexpression" and name not in ("lastspike", "not_refractory")
    }
    texts = [reset, threshold or "", *map(str, equations), *(each.code for each in regular)]
    state |= _last_spikes(group, surroundings, is_read=any("lastspike" in text for text in texts))
    text = "\n".join(map(str, equations))
    neuron = Neuron(
        text, threshold, reset, refractory, code.parameters | state, method=code.method(), regular=regular
    )
    return Layer(part_name(group.name), len(group), neuron)


def _values(group: Any, name: str) -> np.ndarray:
    variable = group.variables[name]
    if isinstance(variable, brian.brian2().core.variables.Subexpression):
        raise refusal(group.name, f"links {name} to a subexpression")
    try:
        return np.atleast_1d(variable.get_value()[brian.positions(group, name)])
    except NotImplementedError:
        raise ValueError(
            f"{group.name}.{name} has no value before a standalone run; drop set_device"
        ) from None


def _last_spikes(group: Any, surroundings: Surroundings, is_read: bool) -> dict[str, Quantity]:
    if "lastspike" not in group.variables:
        return {}
    times = _values(group, "lastspike") - surroundings.now
    if not is_read:  # then only those that are still refractory matter
        times = np.where(_values(group, "not_refractory"), -1e4, times)
    return {"lastspike": Quantity(times, TIME)} if (times > -1e3).any() else {}


def links_of(group: Any, surroundings: Surroundings, objects: list[Any]) -> Iterator[Projection]:
    """A projection for each linked variable, which copies it at each step."""
    for name in brian.linked_names(group):
        variable = group.variables[name]
        source = brian.whole_group(variable.owner)
        if source.name not in surroundings.parts or not isinstance(source, brian.brian2().NeuronGroup):
            raise refusal(
                group.name, f"links {name} to {source.name}, which is no NeuronGroup of this network"
            )
        theirs = np.broadcast_to(np.arange(len(source))[brian.positions(group, name)], len(group))
        order = np.argsort(theirs, kind="stable")
        updaters = [each.state_updater for each in (source, group)]
        is_earlier = all(each in objects for each in updaters) and objects.index(updaters[0]) < objects.index(
            updaters[1]
        )
        dims, flag = dimensions(variable.dim), "linked" if is_earlier else "summed"
        copy = Equation(
            f"{free_name(name)}_post", "subexpression", dims, f"{free_name(variable.name)}_pre", (flag,)
        )
        yield Projection(
            part_name(source.name),
            part_name(group.name),
            Listed((len(group), len(source)), order, theirs[order], Quantity(np.ones(()))),
            name=part_name(f"{group.name}_{name}_link"),
            synapse=Synapse(str(copy)),
        )


def as_input(group: Any, surroundings: Surroundings) -> Input:
    if isinstance(group, brian.brian2().SpikeGeneratorGroup):
        return _spike_times(group, surroundings)
    code, rates = Translator(group, surroundings, {"rates": "rate"}), group.variables["rates"]
    rate = code.expression(rates.expr) if hasattr(rates, "expr") else as_given(rates.get_value(), rates.dim)
    regular = code.regular()
    return Poisson(part_name(group.name), len(group), rate, parameters=code.parameters, regular=regular)


def _spike_times(group: Any, surroundings: Surroundings) -> SpikeTimes:
    trains, times, period = (
        group.variables[name].get_value() for name in ("neuron_index", "spike_time", "period")
    )
    steps = np.floor(times / surroundings.dt + 1e-3) - round(surroundings.now / surroundings.dt)
    cycle = round(period.item() / surroundings.dt) if np.isfinite(period.item()) else 0
    steps = steps % cycle if cycle else steps
    coming = steps >= 0
    return SpikeTimes(
        part_name(group.name),
        len(group),
        trains[coming],
        steps[coming] * surroundings.dt,
        cycle * surroundings.dt or None,
    )
