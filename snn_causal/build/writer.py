"""Writing one group's code out as plain statements.

Subexpressions are written out, `rand()` and `xi` become named draws, and indices become variables. So nothing
is left that could differ between engines or between replicates.
"""

import ast
from collections.abc import Iterable
from functools import partial
from typing import Any

from ..model.equations import Statement, inlined
from ..model.expressions import calls_in, names_in, replace_calls, substitute, tree
from ..model.neuron import NOISE
from ..model.regular import SLOTS
from ..model.units import NONE, TIME, unit_name
from .deriving import Derived
from .schedule import SIGNALS, Draw, Group, Statements, Variable
from .synapses import SYNAPSE_INDICES
from .wired import WiredGroup

DECAY = "exp(-dt/trace_tau)"
JUMP = f"(1 - {DECAY})/dt"
COMMON_NOISE = Draw("common_draw", "normal")
# The variables that stand for Brian2's indices.
OF_NEURON = {"i": "neuron_index", "N": "layer_size"}
# What describes a signal: its place in the table, its shape, its clock, and each element's own column.
SIGNAL_FIELDS = ("first", "rows", "columns", "step", "lead", "column")
MOST_SUCCESSES = {"binomial": 60, "poisson": 700}  # beyond these means, the chance of 0 underflows
OF_SYNAPSE = {name: f"synapse_{name.replace('_', '')}" for name in SYNAPSE_INDICES}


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


class Writer:
    """Lowers one group's expressions, and notes the draws and the names that they need."""

    def __init__(self, wired: WiredGroup) -> None:
        self.wired, self.declared = wired, wired.declared
        self.draws: list[Draw] = []
        self.common_draws: list[Draw] = []
        self.read: set[str] = set()
        self._timers: list[Variable] = []
        self._indices = OF_SYNAPSE if wired.ends else OF_NEURON
        self._abbreviations = [
            equation._replace(expression=self._typed(equation.name, equation.expression))
            for equation in wired.equations
            if equation.is_written_out
        ]

    def expression(self, text: str, shared: bool = False) -> str:
        """With `shared`, its draws are the same for all elements."""
        if not names_in(text).isdisjoint(equation.name for equation in self._abbreviations):
            text = inlined(text, self._abbreviations)
        uniform = partial(self._draw, "uniform", shared)
        writers: dict[str, Any] = {
            "rand": uniform,
            "randn": partial(self._draw, "normal", shared),
            "binomial": lambda n, p: _count(
                "binomial", uniform(), f"(1 - {p})**{n}", n, f"{p}/(1 - {p})", f"{n}*{p}"
            ),
            "poisson": lambda mean: _count(
                "poisson", uniform(), f"exp(-{mean})", "1e15", f"{mean}/1e15", mean
            ),
        }
        try:
            return self._without_draws(
                replace_calls(text, writers) if calls_in(text) & writers.keys() else text
            )
        except TypeError:
            raise ValueError(
                f"{self.wired.name}: a call in {text!r} has the wrong count of arguments"
            ) from None

    def _without_draws(self, text: str) -> str:
        text = replace_calls(text, {"sample": self._sample}) if "sample" in calls_in(text) else text
        names = {**self._indices, "xi": "xi_input", "t_in_timesteps": "timestep(t, dt)"}
        names |= {name: self._sample(name, "t", f"{name}_column") for name in self.wired.signals}
        text = substitute(text, names)
        self.read |= names_in(text)
        return text

    def _draw(self, kind: str, shared: bool) -> str:
        made = self.common_draws if shared else self.draws
        prefix = f"{self.wired.name}_" if shared else ""
        made.append(Draw(f"{prefix}draw_{len(made)}", kind))  # type: ignore[arg-type]
        return made[-1].name

    def _sample(self, signal: str, time: str, column: str) -> str:
        name = signal.strip("()")
        if name not in self.wired.signals:
            raise ValueError(f"{self.wired.name}: sample reads {name}, which is no Signal; give it one")
        row = f"clip(floor({time}/{name}_step + {name}_lead), 0, {name}_rows - 1)"
        place = f"{name}_first + {row}*{name}_columns + clip(floor({column}), 0, {name}_columns - 1)"
        return f"lookup({SIGNALS}, {place})*{unit_name(self.declared[name].dims)}"

    def _regular(self, slot: str) -> Statements:
        """A block that leaves out steps counts down to its next."""
        statements: list[Statement] = []
        for number, each in enumerate(self.wired.regular):
            block = self.block(each.statements) if each.slot == slot else ()
            if block and each.is_timed:
                wait, period = f"regular_{number}_wait", f"regular_{number}_period"
                due = [(n, f"choose({wait} <= 0, {v}, {n})" if self._is_kept(n) else v) for n, v in block]
                block = (*due, (wait, f"choose({wait} <= 0, {period}, {wait}) - 1"))
                self._timers += [Variable(wait, role="account"), Variable(period)]
            statements += block
        return tuple(statements)

    def _is_kept(self, name: str) -> bool:
        """Whether a name is a variable, and no temporary."""
        return name in self.declared or bool(
            self.wired.ends and self.wired.ends.place(name).side != "synapse"
        )

    def block(self, statements: Iterable[Statement]) -> Statements:
        lowered = []
        for name, value in statements:
            if name in self.wired.signals:
                raise ValueError(
                    f"{self.wired.name}.{name} is a Signal, but the model changes it; give it a value"
                )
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
        elapsed = [(name, substitute(value, {"dt": "t - lastupdate"})) for name, value in code.event_driven]
        stepwise, update = self.block(code.stepwise), self.block(code.update)
        summed, linked = (
            self.block((eq.name, eq.expression) for eq in wired.equations if flag in eq.flags)
            for flag in ("summed", "linked")
        )
        reset, catch_up = (
            self.block(wired.reset),
            self.block([*elapsed, ("lastupdate", "t")] if elapsed else []),
        )
        start, after_groups, after_synapses, end = map(self._regular, SLOTS)
        threshold = self.expression(wired.threshold) if wired.kind == "layer" else wired.threshold
        refractory = wired.refractory and self.expression(wired.refractory)
        flags = [equation.name for equation in wired.equations if equation.dtype == "boolean"]
        floors = [(name, f"choose({name} < {name}_floor, {name}_floor, {name})") for name in wired.floored]
        equations = [
            equation._replace(expression=self._without_draws(inlined(equation.expression, wired.equations)))
            for equation in wired.equations
            if equation.kind == "differential"
        ]
        sums = tuple((name, self.expression(text)) for name, text in wired.sums)
        traces = [each for name, inbox in wired.traced for each in emptied(inbox, name, f"{inbox}*{JUMP}")]
        return Group(
            wired.name,
            wired.kind,
            self._variables(),
            tuple(equations),
            tuple(self.draws),
            tuple(self.common_draws),
            start=(*stepwise, *start),
            summed=summed,
            linked=linked,
            update=update,
            prepare=(*floors, *((name, f"{name}*{DECAY}") for name, _ in wired.traced), *after_groups),
            threshold=threshold,
            refractory=refractory,
            refractory_kind="condition" if refractory and is_condition(refractory, flags) else "fixed period",
            receive=(*traces, *after_synapses),
            reset=reset,
            finish=end,
            sums=sums,
            catch_up=catch_up,
            ends=wired.ends,
            learns=wired.learns,
        )

    def _variables(self) -> tuple[Variable, ...]:
        wired, inboxes = self.wired, {inbox: name for name, inbox in self.wired.traced}
        variables = []
        for equation in wired.equations:
            if equation.is_written_out or equation.is_summed or equation.name in wired.signals:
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
        for signal in wired.signals:
            fields = {f"{signal}_{field}": TIME if field == "step" else NONE for field in SIGNAL_FIELDS}
            variables += [
                Variable(name, dims, shared=True) for name, dims in fields.items() if name in self.read
            ]
        variables += self._timers
        if "lastupdate" in self.read:
            variables.append(Variable("lastupdate", TIME, "event time"))
        return tuple(variables)


def _count(function: str, uniform: str, first: str, trials: str, odds: str, mean: str) -> str:
    """A count from a uniform draw. Too high a mean gives no number, where it would give a wrong one."""
    return f"count_up({uniform}, {first}*sign(sqrt({MOST_SUCCESSES[function]} - {mean})), {trials}, {odds})"


def emptied(inbox: str, variable: str, amount: str) -> Statements:
    """The statements that hand an inbox's content to its variable."""
    return (variable, f"{variable} + {amount}"), (inbox, f"{inbox}*0")
