"""Synapses as projections."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..build.wired import unused
from ..model.equations import Equation, Statement, increment
from ..model.expressions import names_in
from ..model.projection import Listed, Projection
from ..model.synapse import Synapse
from ..model.units import TIME, Quantity
from ..support import brian
from .translation import Surroundings, Translator, as_code, as_given, free_name, part_name, refusal


class SynapseOrder:
    """A Synapses object's synapses in the order of their sources, as a projection keeps them."""

    def __init__(self, synapses: Any) -> None:
        source = brian.synapse_ends(synapses)[0]
        is_sorted = not (source[1:] < source[:-1]).any()
        self._order: Any = slice(None) if is_sorted else np.argsort(source, kind="stable")

    def of(self, values: np.ndarray) -> np.ndarray:
        """Values for each synapse, in that order. One value stays as it is."""
        return values if values.size == 1 else values[self._order]

    def places(self, indices: np.ndarray) -> np.ndarray:
        """Where the synapses with Brian2's `indices` now lie."""
        return indices if isinstance(self._order, slice) else np.argsort(self._order)[indices]


def as_projection(
    synapses: Any, surroundings: Surroundings, orders: Mapping[str, SynapseOrder], objects: list[Any]
) -> Projection:
    order, (source, target) = orders[synapses.name], _ends(synapses, surroundings)
    code = Translator(synapses, surroundings, _local_names(synapses))
    lines = [*synapses.equations.ordered, *(synapses.event_driven.ordered if synapses.event_driven else ())]
    equations = list({equation.name: equation for equation in code.equations(lines)}.values())
    equations = [each for each in equations if "summed" not in each.flags] + _sums(synapses, code, objects)
    pathways = [each for each in objects if each in brian.pathways_of(synapses)]
    if events := {each.event for each in pathways} - {"spike"}:
        raise refusal(synapses.name, f"follows the event {min(events)!r}")
    blocks = {each.objname: code.block(each.code, {"delay": f"{each.objname}_delay"}) for each in pathways}
    for each in pathways:
        if any(f"{each.objname}_delay" in names_in(value) for _, value in blocks[each.objname]):
            code.parameters[f"{each.objname}_delay"] = _given_delay(each, order)
    regular = code.regular()

    own = [each for each in equations if each.kind != "subexpression"]
    names = {free_name(name): name for name in synapses.variables}
    state = {each.name: _given(synapses, names[each.name], order) for each in own}
    if synapses.event_driven:
        state["lastupdate"] = Quantity(_given(synapses, "lastupdate", order).value - surroundings.now, TIME)
    to_neurons = {
        free_name(name)
        for name, index in synapses.variables.indices.items()
        if index in (brian.PRE, brian.POST)
    }
    weight = _weight(own, [each for block in blocks.values() for each in block if each[0] in to_neurons])
    if weight is None:  # then a factor of 1 stands in, which scaling and learning can change
        weight = unused("w", {*state, *code.parameters, *to_neurons})
        blocks = {
            name: [_scaled(each, weight, to_neurons) for each in block] for name, block in blocks.items()
        }
    weights = state.pop(weight, Quantity(np.ones(())))

    texts = {
        side: {each.objname: as_code(blocks[each.objname]) for each in pathways if each.prepost == side}
        for side in ("pre", "post")
    }
    model = Synapse(
        "\n".join(map(str, equations)),
        texts["pre"],
        texts["post"],
        code.parameters | state,
        code.method(),
        weight,
        regular,
    )
    delays = {each.objname: _delay(each, order, surroundings) for each in pathways if blocks[each.objname]}
    first = next((name for name in texts["pre"] if name in delays), None)
    pre, post = (np.array(order.of(ends)) for ends in brian.synapse_ends(synapses))
    post = orders[target.name].places(post) if target.name in orders else post
    return Projection(
        part_name(source.name),
        part_name(target.name),
        Listed((len(target), len(source)), post, pre, weights),
        delay=delays.pop(first) if first else 0.0,
        name=part_name(synapses.name),
        synapse=model,
        delays={name: delay for name, delay in delays.items() if name in texts["pre"] or delay.value.any()},
    )


def _ends(synapses: Any, surroundings: Surroundings) -> tuple[Any, Any]:
    source, target = brian.whole_group(synapses.source), brian.whole_group(synapses.target)
    for end in (source, target):
        if end.name not in surroundings.parts:
            raise ValueError(
                f"{synapses.name} joins {end.name}, which is inactive or not in the network; add it"
            )
    if isinstance(source, brian.brian2().Synapses) or not isinstance(
        target, brian.brian2().NeuronGroup | brian.brian2().Synapses
    ):
        raise refusal(synapses.name, f"runs from {source.name} to {target.name}")
    return source, target


def _local_names(synapses: Any) -> dict[str, str]:
    """A subgroup's indices count from its own start, and a PoissonGroup's `rates` are `rate` here."""
    names = (
        {"rates_pre": "rate_pre"}
        if isinstance(brian.whole_group(synapses.source), brian.brian2().PoissonGroup)
        else {}
    )
    for index, side, end in (("i", "pre", synapses.source), ("j", "post", synapses.target)):
        start = getattr(end, "start", 0)
        names |= dict.fromkeys((index, f"i_{side}"), f"{index} - {start}" if start else index)
        names[f"N_{side}"] = str(len(end))
    return names


def _sums(synapses: Any, code: Translator, objects: list[Any]) -> list[Equation]:
    found = []
    for name, updater in synapses.summed_updaters.items():
        variable = synapses.variables[name]
        term = code.expression(updater.expression.code)
        found.append(
            Equation(
                free_name(name), "subexpression", as_given(np.zeros(1), variable.dim).dims, term, ("summed",)
            )
        )
        code.check_writable(name)
        left_alone = variable.get_value().copy()
        for other in objects:
            if getattr(other, "target_var", None) is updater.target_var:
                start = getattr(other.target, "start", 0)
                left_alone[start : start + len(other.target)] = 0
        if left_alone.any():
            raise refusal(synapses.name, f"sums into a part of {name}, whose other neurons hold values")
    return found


def _given(synapses: Any, name: str, order: SynapseOrder) -> Quantity:
    variable = synapses.variables[name]
    if name in brian.linked_names(synapses) or synapses.variables.indices[name] not in brian.OWN_INDICES:
        raise refusal(synapses.name, f"has the linked variable {name}")
    return as_given(order.of(variable.get_value()), variable.dim)


def _weight(own: list[Equation], onto_neurons: list[Statement]) -> str | None:
    """The variable that is called so, or else the first that acts on a neuron."""
    candidates = [each.name for each in own if each.dtype == "float" and "shared" not in each.flags]
    acting = [name for _, value in onto_neurons for name in sorted(names_in(value))]
    return next((name for name in ("w", "weight", *acting) if name in candidates), None)


def _scaled(statement: Statement, weight: str, to_neurons: set[str]) -> Statement:
    name, added = statement[0], increment(statement)
    return (name, f"{name} + ({added})*{weight}") if added and name in to_neurons else statement


def _delay(pathway: Any, order: SynapseOrder, surroundings: Surroundings) -> Quantity:
    return Quantity(_steps(_given_delay(pathway, order).value, surroundings.dt) * surroundings.dt, TIME)


def _given_delay(pathway: Any, order: SynapseOrder) -> Quantity:
    return as_given(order.of(pathway.variables["delay"].get_value()), pathway.variables["delay"].dim)


def _steps(delay: np.ndarray, dt: float) -> np.ndarray:
    """Rounded as Brian2's compiled queue rounds it: a half goes up."""
    return np.floor(delay / dt + 0.5)


def spikes_in_flight(all_synapses: list[Any], surroundings: Surroundings) -> dict[str, np.ndarray]:
    """For each group, rows of (neuron, steps ago) for the spikes that some pathway has yet to deliver."""
    found = defaultdict(list)
    for synapses in all_synapses:
        for pathway in brian.pathways_of(synapses):
            steps_left, waiting = brian.queued(pathway).T
            if len(waiting):
                delays = np.broadcast_to(pathway.variables["delay"].get_value(), len(synapses))[waiting]
                neurons = brian.synapse_ends(synapses)[pathway.prepost == "post"][waiting]
                ago = _steps(delays, surroundings.dt).astype(int) - steps_left
                found[part_name(brian.whole_group(pathway.source).name)].append(
                    np.column_stack([neurons, ago])
                )
    return {name: np.concatenate(rows) for name, rows in found.items()}
