"""Who reads and who writes each variable, across neurons, synapses, stimuli and rules.

All that depends on that comes from here: which variables the reset-free copy needs, whether a threshold is
fixed, which input may be collected in an inbox, which neurons reach which, and whether float32 can serve.
"""

import ast
from collections.abc import Collection, Iterator
from functools import cached_property

from ..model.equations import increment
from ..model.expressions import calls_in, names_in, tree
from .flow import Flow
from .lowering import order_matters
from .schedule import SIDES, Group, Influence, Key, Schedule
from .threshold import Threshold, read_threshold

SPIKE = "its spike"  # no variable can have this name


class Analysis:
    """Of a lowered schedule. `fed` lists the variables that a stimulus sets."""

    def __init__(self, schedule: Schedule, fed: Collection[Key]) -> None:
        self.schedule = schedule
        self.varying = {*schedule.changing, *fed}
        self._from_synapses = {
            group.key(name) for group, (name, _) in schedule.assignments() if group.key(name)[0] != group.name
        }
        self._layers = [group for group in schedule.groups if group.kind == "layer"]
        self.thresholds = {layer.name: self._threshold(layer, fed) for layer in self._layers}
        self.flow = Flow(self._arrows())

    def _threshold(self, layer: Group, fed: Collection[Key]) -> Threshold:
        driven = [name for owner, name in (*self._from_synapses, *fed) if owner == layer.name]
        driven += [draw.name for draw in (*layer.draws, *layer.common_draws)]
        return read_threshold(layer.threshold, layer.each_step, dict(layer.reset), driven)

    def _arrows(self) -> Iterator[tuple[Key, Key]]:
        for group, (name, value) in self.schedule.assignments():
            yield from ((group.key(read), group.key(name)) for read in names_in(value))
        for group in self.schedule.groups:
            spike = group.name, SPIKE
            deciding = [text for text in (group.threshold, group.refractory) if text]
            yield from (((group.name, read), spike) for text in deciding for read in names_in(text))
            yield from (
                (spike, (group.name, name)) for name in (*dict(group.reset), "lastspike", "not_refractory")
            )
        for pathway in self.schedule.pathways:
            yield from (((pathway.trigger, SPIKE), place[1:]) for place in pathway.written)

    def is_fixed(self, group: Group, text: str) -> bool:
        """Whether an expression keeps one value through a run."""
        stepwise = {"t", "not_refractory", *(draw.name for draw in (*group.draws, *group.common_draws))}
        return all(name not in stepwise and (group.name, name) not in self.varying for name in names_in(text))

    @cached_property
    def collected(self) -> set[Key]:
        """The variables behind a threshold that pathways only add to.

        What arrives for them can wait in an inbox, from which the neuron and its copy both take it.
        """
        pathways = self.schedule.pathways
        added_to = {place[1:] for pathway in pathways for place in pathway.written}
        added_to = added_to.difference(*map(order_matters, pathways))
        return {
            (layer.name, variable.name)
            for layer in self._layers
            for variable in layer.variables
            if (layer.name, variable.name) in added_to
            and variable.name in self.thresholds[layer.name].relevant
            and variable.role == "own"
        }

    def influences(self) -> tuple[Influence, ...]:
        """Between which sides of each projection a spike can pass on to another spike."""
        deciding = {layer.name: self.flow.upstream([(layer.name, SPIKE)]) for layer in self._layers}
        decides_any = set().union(*deciding.values())
        found = []
        for group in self.schedule.groups:
            if not group.ends:
                continue
            within = Flow(self._within_synapse(group))
            for cause in SIDES:
                for name in sorted(within.downstream([f"from {cause}", f"from {cause} to itself"])):
                    side, owner, variable = group.ends.place(name)
                    if side == "synapse" or name.startswith("from "):
                        continue
                    source = f"from {cause} to itself" if side == cause else f"from {cause}"
                    matters = deciding.get(owner, ()) if side == cause else decides_any
                    if (owner, variable) in matters and source in within.upstream([name]):
                        found.append(Influence(group.ends, cause, side))
        return tuple(dict.fromkeys(found))

    def _within_synapse(self, group: Group) -> Iterator[tuple[str, str]]:
        """Arrows between the names that one synapse uses.

        A neuron's variable is read as "from" its side, since whatever changed it came by that neuron. If the
        neuron's own spike changed it, it is also "from" that side "to itself".
        """
        assert group.ends
        blocks = [(p.event, p.statements) for p in self.schedule.pathways if p.ends == group.ends]
        for event, statements in [*blocks, ("", group.statements)]:
            for name, value in statements:
                side, owner, variable = group.ends.place(name)
                adds = event and increment((name, value))
                if event:
                    yield from ((source, name) for source in (f"from {event}", f"from {event} to itself"))
                copied = owner in self.thresholds and variable in self.thresholds[owner].copied
                if copied and (owner, variable) not in self.collected:
                    yield f"from {side} to itself", name  # the copy would miss it
                for read in names_in(adds or value):
                    yield from ((source, name) for source in self._sources(group, read))

    def _sources(self, group: Group, name: str) -> list[str]:
        assert group.ends
        side, owner, variable = group.ends.place(name)
        if side == "synapse":
            return [name]
        if owner in self.thresholds and variable in self.thresholds[owner].changed:
            return [f"from {side}", f"from {side} to itself"]
        return [f"from {side}"] if (owner, variable) in self.schedule.changing else []

    def needs_float64(self) -> bool:
        """Whether float32 would lose the time or a count, or make 0/0 of a Hodgkin-Huxley rate."""
        schedule = self.schedule
        counts = any(schedule.variables[key].dtype == "integer" for key in schedule.changing)
        timed = any(names_in(text) & {"t", "lastspike"} for _, text in schedule.expressions())
        equations = [
            (group, equation.expression) for group in schedule.groups for equation in group.equations
        ]
        tables = any(
            "lookup" in calls_in(text) or _counts_poisson(text) for _, text in schedule.expressions()
        )
        return (
            counts
            or timed
            or tables
            or any(self._divides_by_difference(group, text) for group, text in equations)
        )

    def _divides_by_difference(self, group: Group, text: str) -> bool:
        for node in ast.walk(tree(text)):
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
                for part in _factors(node.right):
                    changes = any(group.key(name) in self.schedule.changing for name in names_in(part))
                    if changes and _may_cancel(part):
                        return True
        return False


def _counts_poisson(text: str) -> bool:
    """Lowering writes `poisson` as a count of very many trials, whose chance of 0 may be tiny."""
    calls = [node for node in ast.walk(tree(text)) if isinstance(node, ast.Call)]
    return any(
        ast.unparse(call.func) == "count_up" and "exp" in calls_in(ast.unparse(call.args[1]))
        for call in calls
    )


def _factors(node: ast.expr) -> list[ast.expr]:
    is_product = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div)
    return [*_factors(node.left), *_factors(node.right)] if is_product else [node]  # type: ignore[attr-defined]


def _may_cancel(node: ast.expr) -> bool:
    match node:
        case ast.BinOp(_, ast.Sub(), _):
            return True
        case ast.BinOp(left, ast.Add(), right):
            return any(isinstance(term, ast.UnaryOp) for term in (left, right))
    return False
