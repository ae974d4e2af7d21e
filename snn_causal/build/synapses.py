"""Wiring one projection: its own model, its plasticity, and what each name in them stands for."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from ..model.equations import Equation, inlined, parse_equations, parse_statements, temporaries_of
from ..model.expressions import names_in, substitute
from ..model.neuron import NOISE
from ..model.plasticity import Plasticity
from ..model.synapse import Synapse
from ..model.units import Dimensions, Quantity, Signal, named_unit
from ..support.checks import choice
from .schedule import SIDES, Ends, Pathway, Statements
from .wired import WiredGroup, clocked, names_of, unused

SYNAPSE_INDICES = ("i", "j", "N", "N_pre", "N_post", "N_incoming", "N_outgoing")
_ANYWHERE = ("t", "dt", "t_in_timesteps", "pi", "e", "inf", "lastupdate")
_OF_ANY_NEURON = ("lastspike", "not_refractory")


class Link(NamedTuple):
    """All of a projection but its numbers."""

    ends: Ends
    kind: str
    variable: str
    dims: Dimensions
    has_one_weight: bool  # for all synapses and for good
    synapse: Synapse | None
    plasticity: Plasticity | None


class AtNeurons(NamedTuple):
    """What a plasticity adds to the neurons on one side."""

    equations: tuple[Equation, ...]
    reset: Statements
    parameters: list[str]


def at_neurons(side: str, plasticity: Plasticity) -> AtNeurons:
    field = {"pre": "source", "post": "target"}.get(side)
    equations = parse_equations("plasticity", getattr(plasticity, field) if field else "")
    reset = parse_statements("plasticity", getattr(plasticity, f"{field}_reset") if field else "")
    used, at_synapse = names_of(equations, [reset]), names_of((), _events(plasticity).values())
    parameters = [name for name in plasticity.parameters if name in used or f"{name}_{side}" in at_synapse]
    return AtNeurons(equations, reset, parameters)


def _events(plasticity: Plasticity) -> dict[str, Statements]:
    fields = {"pre": "on_pre", "post": "on_post", "rewarded": "on_reward"}
    return {side: parse_statements(field, getattr(plasticity, field)) for side, field in fields.items()}


def wire_synapses(unwired: Link, groups: Mapping[str, WiredGroup]) -> tuple[WiredGroup, list[Pathway]]:
    """A projection's synapses and pathways. In each, its own model comes first, and its plasticity after."""
    ends, plasticity = unwired.ends, unwired.plasticity or Plasticity(frozen=True)
    inbox = dict(groups[ends.post].traced).get(unwired.variable) if unwired.kind == "trace" else None
    model = unwired.synapse or Synapse(on_pre=f"{inbox or unwired.variable}_post += weight", weight="weight")
    names = _Names(ends, groups)

    blocks = [*(pathway[2] for pathway in model.pathways), *(each.statements for each in model.regular)]
    used = names_of(model.parsed, blocks)
    for name in model.parameters:
        choice(f"{ends.synapse}: parameter", name, [*sorted(used), "lastupdate"])
    names.declare(model.parsed, model.parameters, blocks, model.weight)
    pathways = {name: Pathway(ends, side, names.block(block), name) for name, side, block in model.pathways}
    regular = tuple(each._replace(statements=names.block(each.statements)) for each in clocked(model.regular))
    if late := [each.slot for each in regular if each.slot != "start"]:
        raise ValueError(f"{ends.synapse} has regular code at {late[0]!r}; a synapse's must run at 'start'")

    added, events = parse_equations("plasticity", plasticity.synapse), _events(plasticity)
    if plasticity.frozen and any("weight" in dict(block) for block in events.values()):
        raise ValueError(f"{ends.synapse}'s plasticity is frozen, but changes the weight; unfreeze it")
    of_neurons = {equation.name for side in SIDES for equation in at_neurons(side, plasticity).equations}
    constants = {name: value for name, value in plasticity.parameters.items() if name not in of_neurons}
    names.declare(added, constants, list(events.values()), "weight")
    for side, block in events.items():
        own = next((each for each in pathways.values() if each.event == side), Pathway(ends, side, (), side))
        if block:
            pathways[own.name] = own._replace(statements=(*own.statements, *names.block(block)))

    weight = names.equations.pop("weight", Equation("weight", "parameter", unwired.dims))
    weight = weight._replace(flags=("shared",)) if unwired.has_one_weight else weight
    group = WiredGroup(
        ends.synapse,
        "synapses",
        (weight, *names.equations.values()),
        model.method,
        apart=tuple(names.renamed[equation.name] for equation in added if equation.kind == "differential"),
        regular=regular,
        signals=tuple(
            names.renamed[name] for name, value in model.parameters.items() if isinstance(value, Signal)
        ),
        ends=ends,
        learns=not plasticity.frozen,
        renamed=tuple(names.renamed.items()),
    )
    return group, sorted(pathways.values(), key=lambda pathway: SIDES.index(pathway.event))


class _Names:
    """Rewrites a synapse's code so that a neuron's variables, and no others, end in _pre or _post."""

    def __init__(self, ends: Ends, groups: Mapping[str, WiredGroup]) -> None:
        self._ends, self._groups = ends, groups
        self._of_neurons = {name for group in ends[1:] if group for name in groups[group].declared}
        self.equations: dict[str, Equation] = {}
        self.renamed: dict[str, str] = {}
        self._meanings: dict[str, str] = {}

    def declare(
        self,
        declared: Collection[Equation],
        values: Mapping[str, Quantity],
        blocks: list[Statements],
        weight: str,
    ) -> None:
        """Take one model's equations and constants. `block` then rewrites its statements."""
        used = names_of(declared, blocks)
        own = list(declared)
        for name in sorted(
            (used & values.keys()) - {*(equation.name for equation in declared), "lastupdate"}
        ):
            shared = ("shared",) if values[name].value.ndim == 0 else ()
            own.append(Equation(name, "parameter", values[name].dims, flags=("constant", *shared)))
        for name in (equation.name for equation in own if equation.name != weight and not equation.is_summed):
            if name in self.renamed:
                raise ValueError(f"{self._ends.synapse}: the name {name!r} is used twice; rename it")
            taken = {*self._of_neurons, "weight", "lastupdate"}
            clashes = name in taken or self._ends.place(name).side != "synapse"
            self.renamed[name] = unused(f"{name}_syn", {*self._of_neurons, *used}) if clashes else name
        temporaries = set().union(*map(temporaries_of, blocks))
        known = self.renamed | {weight: "weight"}
        self._meanings = {name: known.get(name) or self._meaning(name, temporaries) for name in sorted(used)}
        for equation in own:
            name, expression = self._meanings[equation.name], equation.expression
            expression = expression and substitute(expression, self._meanings)
            self.equations[name] = equation._replace(name=name, expression=expression)

    def block(self, statements: Statements) -> Statements:
        return tuple((self._meanings[name], substitute(value, self._meanings)) for name, value in statements)

    def _meaning(self, name: str, temporaries: set[str]) -> str:
        """Of a name that is not the synapse's own. A neuron's subexpressions are written out."""
        side, owner, variable = self._ends.place(name)
        if side == "synapse":
            side, owner = "post", self._ends.post
        declared = self._groups[owner].declared if owner else {}
        variable = dict(self._groups[owner].renamed).get(variable, variable) if owner else variable
        if name in (*_ANYWHERE, *SYNAPSE_INDICES) or NOISE.fullmatch(name):
            return name
        if variable in declared or variable in _OF_ANY_NEURON:
            text = inlined(variable, declared.values())
            if signals := names_in(text).intersection(self._groups[owner].signals):
                raise ValueError(
                    f"{self._ends.synapse} reads {owner}'s signal {min(signals)}; give it its own"
                )
            theirs = {other: f"{other}_{side}" for other in (*declared, *_OF_ANY_NEURON, "N")}
            return substitute(text, theirs | {"i": "j" if side == "post" else "i"})
        if name in temporaries:
            return f"{name}_value"
        if named_unit(name):
            return name
        neighbours = [(end, self._groups[getattr(self._ends, end)]) for end in ("pre", "post")]
        known = [f"{other}_{end}" for end, group in neighbours for other in group.declared]
        return choice(f"{self._ends.synapse}: variable", name, [*self.renamed, *known])
