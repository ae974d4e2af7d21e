"""Joining a network's parts. The result is still in Brian2's notation, and holds no numbers."""

import ast
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

from ..model.equations import Equation, inlined, parse_equations, parse_statements
from ..model.expressions import names_in, substitute, tree
from ..model.layer import Layer
from ..model.network import Network
from ..model.neuron import NOISE, Neuron
from ..model.plasticity import Plasticity
from ..model.projection import Projection
from ..model.synapse import Synapse
from ..model.units import RATE, Dimensions, Quantity, named_unit
from ..support.checks import choice
from .schedule import SIDES, Ends, Pathway, Statements

SYNAPSE_INDICES = ("i", "j", "N", "N_pre", "N_post", "N_incoming", "N_outgoing")
_ANYWHERE = ("t", "dt", "t_in_timesteps", "pi", "e", "inf")
_OF_ANY_NEURON = ("lastspike", "not_refractory")


@dataclass(frozen=True)
class WiredGroup:
    """A layer, an input or a projection's synapses, with all that other parts add to it."""

    name: str
    kind: Any
    equations: tuple[Equation, ...]  # every constant is declared here too
    method: str | None = None
    apart: tuple[str, ...] = ()  # variables that a plasticity adds: integrated on their own
    threshold: str = ""
    reset: Statements = ()
    refractory: str = ""
    floored: tuple[str, ...] = ()
    correlated_noise: str | None = None
    mixed: bool = False  # whether that noise has a correlation matrix
    sums: Statements = ()
    traced: tuple[tuple[str, str], ...] = ()  # each variable that sums traces, and its inbox
    stimulated: tuple[str, ...] = ()
    ends: Ends | None = None
    learns: bool = False
    renamed: tuple[tuple[str, str], ...] = ()  # each name of a synapse's own, and what it is called here

    @property
    def declared(self) -> dict[str, Equation]:
        return {equation.name: equation for equation in self.equations}


class Wiring(NamedTuple):
    groups: tuple[WiredGroup, ...]
    pathways: tuple[Pathway, ...]
    rest: bool


class _Link(NamedTuple):
    """All of a projection but its numbers."""

    ends: Ends
    kind: str
    variable: str
    dims: Dimensions
    synapse: Synapse | None
    plasticity: Plasticity | None


def unused(name: str, taken: Collection[str]) -> str:
    """`name`, or if that is taken, a name like it."""
    while name in taken:
        name += "_2"
    return name


def wire(network: Network) -> Wiring:
    stimulated = tuple(network.stimulus_tables)
    layers = tuple(_layer_outline(layer) for layer in network.layers)
    links = tuple(_link(network, projection) for projection in network.projections)
    return _wired(
        tuple(source.name for source in network.inputs), layers, links, stimulated, network.stimulus.rest
    )


def _layer_outline(layer: Layer) -> tuple[str, Neuron, bool, Statements]:
    return layer.name, layer.neuron, layer.mixing is not None, tuple(layer.sums.items())


def _link(network: Network, projection: Projection) -> _Link:
    plasticity = projection.plasticity
    rewarded = plasticity.rewarded if plasticity and plasticity.rewarded else ""
    ends = Ends(projection.name, projection.source, projection.target, rewarded)
    dims = network.weight_dims(projection)
    return _Link(ends, projection.kind, projection.variable, dims, projection.synapse, plasticity)


@lru_cache(maxsize=64)
def _wired(
    inputs: tuple[str, ...],
    layers: tuple[tuple[str, Neuron, bool, Statements], ...],
    links: tuple[_Link, ...],
    stimulated: tuple[tuple[str, str], ...],
    rest: bool,
) -> Wiring:
    groups = {name: _input(name) for name in inputs} | {layer[0]: _layer(*layer) for layer in layers}
    for owner, parameter in stimulated:
        groups[owner] = replace(groups[owner], stimulated=(*groups[owner].stimulated, parameter))
    for link in links:
        _extend_neurons(groups, link)
    pathways = []
    for link in links:
        groups[link.ends.synapse], own = _synapses(link, groups)
        pathways += own
    return Wiring(tuple(groups.values()), tuple(pathways), rest)


def _input(name: str) -> WiredGroup:
    return WiredGroup(name, "input", (Equation("rate", "parameter", RATE),), threshold="rand() < rate*dt")


def _layer(name: str, neuron: Neuron, mixed: bool, sums: Statements) -> WiredGroup:
    _refuse_equal_reals(name, neuron)
    settings = dict(neuron.settings)
    if isinstance(neuron.refractory, Quantity):
        settings["refractory_period"] = settings.pop("refractory")
    declared = {equation.name for equation in neuron.parsed}
    constants = [
        Equation(key, "parameter", value.dims) for key, value in settings.items() if key not in declared
    ]
    return WiredGroup(
        name,
        "layer",
        (*neuron.parsed, *constants),
        neuron.method,
        threshold=neuron.threshold,
        reset=neuron.resets,
        refractory="refractory_period" if isinstance(neuron.refractory, Quantity) else neuron.refractory,
        floored=tuple(neuron.floor),
        correlated_noise=neuron.correlated_noise,
        mixed=mixed,
        sums=sums,
    )


def _refuse_equal_reals(name: str, neuron: Neuron) -> None:
    """A threshold such as `v == 1` would almost never hold."""
    match tree(neuron.threshold):
        case ast.Compare(ast.Name(variable), [ast.Eq()]) if variable in neuron.parameters:
            if neuron.dtype(variable) == "float":
                raise ValueError(
                    f"{name}: the threshold {neuron.threshold!r} has no margin; state it with > or <"
                )


def plasticity_on(side: str, plasticity: Plasticity) -> tuple[tuple[Equation, ...], Statements, list[str]]:
    """What a plasticity adds to the neurons on one side: equations, reset, and the parameters used there."""
    field = {"pre": "source", "post": "target"}.get(side)
    equations = parse_equations("plasticity", getattr(plasticity, field) if field else "")
    reset = parse_statements("plasticity", getattr(plasticity, f"{field}_reset") if field else "")
    texts = [text for text in (*(eq.expression for eq in equations), *dict(reset).values()) if text]
    used = {*(equation.name for equation in equations), *dict(reset)}.union(*map(names_in, texts))
    at_synapse = _names_of((), _events(plasticity).values())
    parameters = [name for name in plasticity.parameters if name in used or f"{name}_{side}" in at_synapse]
    return equations, reset, parameters


def _extend_neurons(groups: dict[str, WiredGroup], link: _Link) -> None:
    """Add what a projection needs to the groups at its ends. Projections that add the same thing share it."""
    if link.kind == "trace" and not link.synapse:
        target = groups[link.ends.post]
        if link.variable not in dict(target.traced):
            inbox = Equation(unused(f"{link.variable}_trace_inbox", target.declared), "parameter", link.dims)
            traced = (*target.traced, (link.variable, inbox.name))
            groups[target.name] = replace(target, equations=(*target.equations, inbox), traced=traced)
    for side in SIDES:
        if not link.plasticity or not getattr(link.ends, side):
            continue
        group = groups[getattr(link.ends, side)]
        equations, reset, parameters = plasticity_on(side, link.plasticity)
        known = {*group.declared, *(equation.name for equation in equations)}
        constants = [
            Equation(name, "parameter", link.plasticity.parameters[name].dims)
            for name in parameters
            if name not in known
        ]
        joined = tuple(dict.fromkeys([*group.equations, *equations, *constants]))
        if clashes := [eq.name for eq in equations if group.declared.get(eq.name, eq) != eq]:
            raise ValueError(f"{group.name}: the name {clashes[0]!r} is used twice or reserved; rename it")
        integrated = [equation.name for equation in equations if equation.kind == "differential"]
        groups[group.name] = replace(
            group,
            equations=joined,
            reset=(*group.reset, *(statement for statement in reset if statement not in group.reset)),
            apart=tuple(dict.fromkeys([*group.apart, *integrated])),
        )


def _events(model: Synapse | Plasticity) -> dict[str, Statements]:
    fields = {"pre": "on_pre", "post": "on_post", "rewarded": "on_reward"}
    return {side: parse_statements(field, getattr(model, field, "")) for side, field in fields.items()}


def _names_of(equations: Collection[Equation], blocks: Collection[Statements]) -> set[str]:
    statements = [*((eq.name, eq.expression or "0") for eq in equations), *(s for b in blocks for s in b)]
    return {other for name, value in statements for other in (name, *names_in(value))}


def _synapses(link: _Link, groups: Mapping[str, WiredGroup]) -> tuple[WiredGroup, list[Pathway]]:
    """A projection's synapses and pathways. Its own model comes first, and its plasticity after."""
    ends, plasticity = link.ends, link.plasticity or Plasticity(frozen=True)
    inbox = dict(groups[ends.post].traced).get(link.variable) if link.kind == "trace" else None
    model = link.synapse or Synapse(on_pre=f"{inbox or link.variable}_post += weight", weight="weight")
    neighbours = {name for side in ends[1:] if side for name in groups[side].declared}
    equations = {"weight": Equation("weight", "parameter", link.dims)}
    events: dict[str, Statements] = dict.fromkeys(SIDES, ())
    renamed: dict[str, str] = {}
    added = parse_equations("plasticity", plasticity.synapse)
    for part, declared, weight in ((model, model.parsed, model.weight), (plasticity, added, "weight")):
        own = _own_equations(
            part, declared, {*plasticity_variables(plasticity)} if part is plasticity else set()
        )
        names = {weight: "weight"}
        for name in [eq.name for eq in own if eq.name != weight and "summed" not in eq.flags]:
            if name in renamed:
                raise ValueError(f"{ends.synapse}: the name {name!r} is used twice; rename it")
            clashes = name in {*neighbours, "weight"} or ends.place(name).side != "synapse"
            renamed[name] = unused(f"{name}_syn", {*neighbours, *equations}) if clashes else name
        names = _resolved(ends, groups, renamed | names, own, _events(part))
        for equation in own:
            expression = equation.expression and substitute(equation.expression, names)
            equations[names[equation.name]] = equation._replace(
                name=names[equation.name], expression=expression
            )
        for side, statements in _events(part).items():
            events[side] += tuple((names[name], substitute(value, names)) for name, value in statements)
    if (
        link.plasticity
        and plasticity.frozen
        and any("weight" in dict(s) for s in _events(plasticity).values())
    ):
        raise ValueError(f"{ends.synapse}'s plasticity is frozen, but changes the weight; unfreeze it")
    group = WiredGroup(
        ends.synapse,
        "synapses",
        tuple(equations.values()),
        model.method,
        apart=tuple(renamed[equation.name] for equation in added if equation.kind == "differential"),
        ends=ends,
        learns=not plasticity.frozen,
        renamed=tuple(renamed.items()),
    )
    return group, [Pathway(ends, side, statements) for side, statements in events.items() if statements]


def plasticity_variables(plasticity: Plasticity) -> list[str]:
    """The variables that a plasticity adds to neurons."""
    return [equation.name for side in SIDES for equation in plasticity_on(side, plasticity)[0]]


def _own_equations(
    model: Synapse | Plasticity, declared: tuple[Equation, ...], of_neurons: set[str]
) -> list[Equation]:
    """The model's equations, and one for each constant that it uses at the synapse."""
    used = (
        _names_of(declared, _events(model).values()) - {equation.name for equation in declared} - of_neurons
    )
    if isinstance(model, Synapse):
        for name in model.parameters:
            choice("synapse parameter", name, sorted(used | {equation.name for equation in declared}))
    constants = [
        Equation(name, "parameter", value.dims, flags=("constant", *["shared"] * (value.value.ndim == 0)))
        for name, value in model.parameters.items()
        if name in used
    ]
    return [*declared, *constants]


def _resolved(
    ends: Ends,
    groups: Mapping[str, WiredGroup],
    own: dict[str, str],
    equations: list[Equation],
    events: dict[str, Statements],
) -> dict[str, str]:
    """What each name in a synapse's model stands for. A neuron's subexpressions are written out."""
    names = {}
    for name in sorted(_names_of(equations, events.values())):
        side, group, variable = ends.place(name)
        if side == "synapse":
            side, group = "post", ends.post
        declared = groups[group].declared if group else {}
        if name in own or name in (*_ANYWHERE, *SYNAPSE_INDICES) or NOISE.fullmatch(name):
            names[name] = own.get(name, name)
        elif variable in declared or variable in _OF_ANY_NEURON:
            text = inlined(variable, declared.values())
            theirs = {other: f"{other}_{side}" for other in (*declared, *_OF_ANY_NEURON, "N")}
            names[name] = substitute(text, theirs | {"i": "j" if side == "post" else "i"})
        elif any(_is_temporary(name, statements) for statements in events.values()):
            names[name] = f"{name}_value"
        elif named_unit(name):
            names[name] = name
        else:
            known = [
                *own,
                *(f"{other}_{end}" for end in SIDES[:2] for other in groups[getattr(ends, end)].declared),
            ]
            choice(f"{ends.synapse}: variable", name, known)
    return names


def _is_temporary(name: str, statements: Statements) -> bool:
    """Whether the statements first set this name, and then read it."""
    reading = [place for place, (_, value) in enumerate(statements) if name in names_in(value)]
    return bool(reading) and name in dict(statements[: reading[0]])
