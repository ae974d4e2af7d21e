"""Joining a network's layers, inputs, projections and stimuli."""

import ast
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from ..model.equations import Equation
from ..model.expressions import tree
from ..model.inputs import Input, SpikeTimes
from ..model.layer import Layer
from ..model.network import Network
from ..model.neuron import Neuron
from ..model.projection import Projection
from ..model.units import RATE, Quantity, Signal
from .schedule import SIDES, Ends, Statements
from .synapses import Link, at_neurons, wire_synapses
from .wired import Clocked, WiredGroup, Wiring, clocked, unused

RATE_SIGNAL = "rate_over_time"


def wire(network: Network) -> Wiring:
    groups = (*map(_input, network.inputs), *map(_layer, network.layers))
    links = tuple(_link(network, projection) for projection in network.projections)
    rests = network.stimulus.rest or bool(network.episode)
    return _joined(groups, links, tuple(network.stimulus_tables), rests)


def _signals(values: Mapping[str, Quantity]) -> tuple[str, ...]:
    return tuple(name for name, value in values.items() if isinstance(value, Signal))


def _input(source: Input) -> WiredGroup:
    if isinstance(source, SpikeTimes):
        return WiredGroup(source.name, "input", ())
    values, regular = dict(source.parameters), clocked(source.regular)
    if isinstance(source.rate, Signal):
        values[RATE_SIGNAL] = source.rate
    if isinstance(source.rate, Signal | str):
        rate = RATE_SIGNAL if isinstance(source.rate, Signal) else source.rate
        regular += (Clocked("after_groups", False, (("rate", rate),)),)
    constants = [Equation(name, "parameter", value.dims) for name, value in values.items()]
    equations = (Equation("rate", "parameter", RATE), *constants)
    return WiredGroup(
        source.name,
        "input",
        equations,
        regular=regular,
        signals=_signals(values),
        threshold="rand() < rate*dt",
    )


def _layer(layer: Layer) -> WiredGroup:
    return _of_neuron(
        layer.name, layer.neuron, _signals(layer.values), layer.mixing is not None, tuple(layer.sums.items())
    )


@lru_cache(maxsize=256)
def _of_neuron(
    name: str, neuron: Neuron, signals: tuple[str, ...], mixed: bool, sums: Statements
) -> WiredGroup:
    match tree(neuron.condition):
        case ast.Compare(ast.Name(variable), [ast.Eq()]) if neuron.dtype(variable) == "float":
            raise ValueError(
                f"{name}: the threshold {neuron.threshold!r} has no margin; state it with > or <"
            )
    settings = dict(neuron.settings)
    if isinstance(neuron.refractory, Quantity):
        settings["refractory_period"] = settings.pop("refractory")
    declared = {"lastspike", *(equation.name for equation in neuron.parsed)}
    constants = [
        Equation(key, "parameter", value.dims) for key, value in settings.items() if key not in declared
    ]
    return WiredGroup(
        name,
        "layer",
        (*neuron.parsed, *constants),
        neuron.method,
        regular=clocked(neuron.regular),
        signals=signals,
        threshold=neuron.condition,
        reset=neuron.resets,
        refractory="refractory_period" if isinstance(neuron.refractory, Quantity) else neuron.refractory,
        has_spiked="lastspike" in settings,
        floored=tuple(neuron.floor),
        correlated_noise=neuron.correlated_noise,
        mixed=mixed,
        sums=sums,
    )


def _link(network: Network, projection: Projection) -> Link:
    plasticity = projection.plasticity
    rewarded = plasticity.rewarded if plasticity and plasticity.rewarded else ""
    written = any(other.target == projection.name for other in network.projections)
    return Link(
        Ends(projection.name, projection.source, projection.target, rewarded),
        projection.kind,
        projection.variable,
        network.weight_dims(projection),
        projection.has_one_weight and not projection.changes_own_weights and not written,
        projection.synapse,
        plasticity,
    )


@lru_cache(maxsize=64)
def _joined(
    spiking: tuple[WiredGroup, ...],
    links: tuple[Link, ...],
    stimulated: tuple[tuple[str, str], ...],
    rest: bool,
) -> Wiring:
    groups = {group.name: group for group in spiking}
    for owner, parameter in stimulated:
        groups[owner] = replace(groups[owner], stimulated=(*groups[owner].stimulated, parameter))
    for link in links:
        if link.kind == "trace" and not link.synapse:
            groups[link.ends.post] = _with_trace(groups[link.ends.post], link)
        for side in SIDES:
            if link.plasticity and (name := getattr(link.ends, side)):
                groups[name] = _with_plasticity(groups[name], side, link)
    pathways = []
    for link in links:
        groups[link.ends.synapse], own = wire_synapses(link, groups)
        pathways += own
    return Wiring(tuple(groups.values()), tuple(pathways), rest)


def _with_trace(target: WiredGroup, link: Link) -> WiredGroup:
    if link.variable in dict(target.traced):
        return target
    inbox = Equation(unused(f"{link.variable}_trace_inbox", target.declared), "parameter", link.dims)
    return replace(
        target, equations=(*target.equations, inbox), traced=(*target.traced, (link.variable, inbox.name))
    )


def _with_plasticity(group: WiredGroup, side: str, link: Link) -> WiredGroup:
    """Projections that add the same thing to a group share it."""
    assert link.plasticity
    equations, reset, parameters = at_neurons(side, link.plasticity)
    if clashes := [
        equation.name for equation in equations if group.declared.get(equation.name, equation) != equation
    ]:
        raise ValueError(f"{group.name}: the name {clashes[0]!r} is used twice or reserved; rename it")
    known = {*group.declared, *(equation.name for equation in equations)}
    values = link.plasticity.parameters
    constants = [Equation(name, "parameter", values[name].dims) for name in parameters if name not in known]
    integrated = [equation.name for equation in equations if equation.kind == "differential"]
    return replace(
        group,
        equations=tuple(dict.fromkeys([*group.equations, *equations, *constants])),
        reset=(*group.reset, *(statement for statement in reset if statement not in group.reset)),
        apart=tuple(dict.fromkeys([*group.apart, *integrated])),
    )
