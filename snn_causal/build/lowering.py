"""Writing a wired model out as plain statements.

Subexpressions are written out, `rand()` and `xi` become named draws, and indices become variables. So nothing
is left that could differ between engines or between replicates.
"""

import ast
import re
from collections.abc import Iterable
from dataclasses import replace

from ..model.equations import Statement, increment, inlined
from ..model.expressions import names_in, substitute, tree
from ..model.neuron import NOISE
from ..model.units import TIME
from .deriving import Derived
from .schedule import Draw, Group, Pathway, Schedule, Statements, Variable
from .wiring import SYNAPSE_INDICES, WiredGroup, Wiring

DECAY = "exp(-dt/trace_tau)"
JUMP = f"(1 - {DECAY})/dt"
COMMON_NOISE = Draw("common_draw", "normal")
# The variables that stand for Brian2's indices.
OF_NEURON = {"i": "neuron_index", "N": "layer_size"}
OF_SYNAPSE = {name: f"synapse_{name.replace('_', '')}" for name in SYNAPSE_INDICES}


def lower(wiring: Wiring, codes: dict[str, Derived]) -> Schedule:
    writers = {group.name: _Writer(group) for group in wiring.groups}
    pathways = [p._replace(statements=writers[p.ends.synapse].block(p.statements)) for p in wiring.pathways]
    groups = [writer.group(codes[name]) for name, writer in writers.items()]
    read = {group.key(name) for group in groups for name in writers[group.name].read}
    for place, group in enumerate(groups):
        if (group.name, "lastspike") in read:
            groups[place] = replace(
                group, variables=(*group.variables, Variable("lastspike", TIME, "event time"))
            )
    return Schedule(tuple(groups), _in_brians_order(pathways), wiring.rest)


def _in_brians_order(pathways: list[Pathway]) -> tuple[Pathway, ...]:
    """Brian2 runs every presynaptic pathway first. Where that changes nothing, a projection's stay together."""
    for place, early in enumerate(pathways):
        for late in pathways[place + 1 :] if early.event != "pre" else ():
            if late.event == "pre" and (
                _reads_what_is_written(early, late) or _reads_what_is_written(late, early)
            ):
                return tuple(sorted(pathways, key=lambda pathway: pathway.event != "pre"))
    return tuple(pathways)


def _reads_what_is_written(reader: Pathway, writer: Pathway) -> bool:
    return not order_matters(reader).isdisjoint(place[1:] for place in writer.written)


def order_matters(pathway: Pathway) -> set[tuple[str, str]]:
    """The variables that a pathway does anything with but add to."""
    names: set[str] = set()
    for statement in pathway.statements:
        added = increment(statement)
        names |= {statement[0], *names_in(statement[1])} if added is None else names_in(added)
    return {pathway.ends.place(name)[1:] for name in names}


def is_condition(text: str, flags: Iterable[str]) -> bool:
    """Whether an expression is true or false, given the boolean variables."""
    match tree(text):
        case ast.Name(name):
            return name in (*flags, "not_refractory")
        case ast.Constant(value):
            return isinstance(value, bool)
        case ast.UnaryOp(operator):
            return isinstance(operator, ast.Not)
    return isinstance(tree(text), ast.Compare | ast.BoolOp)


class _Writer:
    """Lowers one group's expressions, and notes the draws and the names that they need."""

    def __init__(self, wired: WiredGroup) -> None:
        self.wired, self.declared = wired, wired.declared
        self.draws: list[Draw] = []
        self.common_draws: list[Draw] = []
        self.read: set[str] = set()
        self._indices = OF_SYNAPSE if wired.ends else OF_NEURON
        self._abbreviations = [
            equation._replace(expression=self._typed(equation.name, equation.expression))
            for equation in wired.equations
            if equation.is_written_out
        ]

    def expression(self, text: str, shared: bool = False) -> str:
        """With `shared`, its draws are the same for all elements."""

        def drawn(call: re.Match[str]) -> str:
            made = self.common_draws if shared else self.draws
            prefix = f"{self.wired.name}_" if shared else ""
            made.append(Draw(f"{prefix}draw_{len(made)}", "normal" if call[1] else "uniform"))
            return made[-1].name

        names = {**self._indices, "xi": "xi_input", "t_in_timesteps": "timestep(t, dt)"}
        if not names_in(text).isdisjoint(equation.name for equation in self._abbreviations):
            text = inlined(text, self._abbreviations)
        text = re.sub(r"\brand(n?)\(\)", drawn, substitute(text, names))
        self.read |= names_in(text)
        return text

    def block(self, statements: Iterable[Statement]) -> Statements:
        lowered = []
        for name, value in statements:
            if NOISE.fullmatch(name):
                lowered.append(self._noise(name))
            else:
                shared = name in self.declared and "shared" in self.declared[name].flags
                lowered.append((name, self._typed(name, self.expression(value, shared))))
        return tuple(lowered)

    def _typed(self, name: str, value: str) -> str:
        integer = name in self.declared and self.declared[name].dtype == "integer"
        return f"int({value})" if integer else value

    def _noise(self, name: str) -> Statement:
        """In place of Brian2's `xi = dt**.5*randn()`."""
        symbol, correlated = "xi_input" if name == "xi" else name, name == self.wired.correlated_noise
        normal = f"private_{symbol}"
        self.draws.append(Draw(normal, "normal", correlated and self.wired.mixed))
        if correlated:
            self.common_draws.append(COMMON_NOISE)
            normal = f"sqrt(correlation)*{COMMON_NOISE.name} + sqrt(1 - correlation)*{normal}"
        return symbol, f"dt**.5*({normal})"

    def group(self, code: Derived) -> Group:
        wired = self.wired
        summed = [(eq.name, eq.expression) for eq in wired.equations if "summed" in eq.flags]
        elapsed = [(name, substitute(value, {"dt": "t - lastupdate"})) for name, value in code.event_driven]
        blocks = {
            "start": self.block(code.stepwise),
            "update": self.block(code.update),
            "summed": self.block(summed),
            "reset": self.block(wired.reset),
            "catch_up": self.block([*elapsed, ("lastupdate", "t")] if elapsed else []),
        }
        threshold = self.expression(wired.threshold) if wired.kind == "layer" else ""
        refractory = wired.refractory and self.expression(wired.refractory)
        flags = [equation.name for equation in wired.equations if equation.dtype == "boolean"]
        floors = [(name, f"choose({name} < {name}_floor, {name}_floor, {name})") for name in wired.floored]
        indices = {**self._indices, "xi": "xi_input"}
        equations = [
            equation._replace(expression=substitute(inlined(equation.expression, wired.equations), indices))
            for equation in wired.equations
            if equation.kind == "differential"
        ]
        self.read.update(*(names_in(equation.expression) for equation in equations))
        sums = tuple((name, self.expression(text)) for name, text in wired.sums)
        return Group(
            wired.name,
            wired.kind,
            self._variables(),
            tuple(equations),
            tuple(self.draws),
            tuple(self.common_draws),
            **blocks,
            prepare=(*floors, *((name, f"{name}*{DECAY}") for name, _ in wired.traced)),
            threshold=threshold,
            refractory=refractory,
            refractory_kind="condition" if refractory and is_condition(refractory, flags) else "fixed period",
            receive=tuple(s for name, inbox in wired.traced for s in emptied(inbox, name, f"{inbox}*{JUMP}")),
            ends=wired.ends,
            learns=wired.learns,
            sums=sums,
        )

    def _variables(self) -> tuple[Variable, ...]:
        wired, inboxes = self.wired, {inbox: name for name, inbox in self.wired.traced}
        variables = []
        for equation in wired.equations:
            if equation.is_written_out or "summed" in equation.flags:
                continue
            variable = Variable(
                equation.name, equation.dims, dtype=equation.dtype, shared="shared" in equation.flags
            )
            if equation.name in inboxes:
                variable = variable._replace(role="inbox", of=inboxes[equation.name])
            variables.append(
                variable._replace(role="weight") if wired.ends and equation.name == "weight" else variable
            )
        variables += [Variable(name) for name in self._indices.values() if name in self.read]
        if "lastupdate" in self.read:
            variables.append(Variable("lastupdate", TIME, "event time"))
        return tuple(variables)


def emptied(inbox: str, variable: str, amount: str) -> Statements:
    """The statements that hand an inbox's content to its variable."""
    return (variable, f"{variable} + {amount}"), (inbox, f"{inbox}*0")
