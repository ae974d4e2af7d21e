"""Rewriting a Brian2 object's code so that it stands alone: each outside name becomes a parameter."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..attaching.reading import statements
from ..build.accounts import OWN_NAMES
from ..model.equations import Equation, Statement, increment
from ..model.expressions import BRIAN_FUNCTIONS, calls_in, names_in, replace_calls, substitute
from ..model.neuron import NOISE
from ..model.regular import Regular
from ..model.units import RATE, Quantity, Signal, dimensions
from ..support import brian

# Names that mean something else here, as a variable or as a setting. They get the suffix _2.
TAKEN = {*OWN_NAMES, "refractory", "size", "weights", "window", "reward", "goal", "choose", "plain", "root"}
TAKEN |= {"sample", "binomial", "lookup", "shared", "seed", "scale", "spread", "probability"}
SLOTS = {
    **dict.fromkeys(("before_start", "start", "after_start", "before_groups"), "start"),
    **dict.fromkeys(("after_groups", "before_thresholds"), "after_groups"),
    **dict.fromkeys(("synapses", "after_synapses", "before_resets"), "after_synapses"),
    **dict.fromkeys(("after_resets", "before_end", "end", "after_end"), "end"),
}
NORMAL_FROM = 5  # Brian2 draws a binomial as a normal where both outcomes are expected more often than this


class Surroundings(NamedTuple):
    """What the objects of one Brian2 network share."""

    namespace: Mapping[str, Any]
    dt: float
    now: float  # its time, which becomes 0
    runners: Mapping[str, list[Any]]  # each group's regular code, in order
    parts: list[str]  # the names of the groups that are taken over


def refusal(name: str, fault: str, attachable: bool = True) -> ValueError:
    remedy = (
        "record from the Brian2 network with attach instead"
        if attachable
        else "attach does not take it either"
    )
    return ValueError(f"from_brian2 can't take {name}: it {fault}; {remedy}")


def part_name(name: str) -> str:
    return f"{name}_2" if name in ("reward", "stimulus", "learning", "common") else name.lstrip("_")[:64]


def free_name(name: str) -> str:
    stem, joint, side = name.rpartition("_") if name.endswith(("_pre", "_post")) else (name, "", "")
    return f"{stem}_2{joint}{side}" if stem in TAKEN else name


def as_given(values: np.ndarray, dim: Any) -> Quantity:
    """A copy, and one value where all are the same."""
    alike = values.size and (values == values.flat[0]).all()
    return Quantity(np.array(values.flat[0] if alike else values, float), dimensions(dim))


class Translator:
    """For one NeuronGroup, PoissonGroup or Synapses. `parameters` gathers what its code needs."""

    def __init__(
        self, owner: Any, surroundings: Surroundings, renamed: Mapping[str, str] | None = None
    ) -> None:
        self.owner, self.surroundings = owner, surroundings
        self.parameters: dict[str, Quantity] = {}
        self._renamed = dict(renamed or {})
        # What Brian2 keeps itself. With no event-driven equation, `lastupdate` is a name like any other.
        self._built_in = ["lastspike", *(["lastupdate"] if getattr(owner, "event_driven", None) else [])]
        if surroundings.now:
            for name in ("t", *self._built_in, "lastspike_pre", "lastspike_post"):
                self._renamed[name] = f"{name} + {surroundings.now!r}*second"
            self._renamed["t_in_timesteps"] = f"t_in_timesteps + {round(surroundings.now / surroundings.dt)}"

    def expression(self, text: str, local: Mapping[str, str] | None = None) -> str:
        """`local` holds the meanings of temporaries, and of a subgroup's indices."""
        text, known = " ".join(text.split()), {**self._renamed, **(local or {})}
        outside = {name for name in names_in(text) if name not in known and name not in self.owner.variables}
        for name in sorted(outside - brian.named_values().keys()):
            if not NOISE.fullmatch(name):
                constant = self._resolved(name)
                self.parameters[free_name(name)] = Quantity(
                    np.array(constant.value, float), dimensions(constant.dim)
                )
        text = substitute(text, {name: known.get(name, free_name(name)) for name in names_in(text)})
        functions = calls_in(text).difference(name for name in BRIAN_FUNCTIONS if name not in TAKEN)
        return replace_calls(text, {name: self._function(name) for name in functions}) if functions else text

    def _resolved(self, name: str) -> Any:
        try:
            return self.owner.resolve_all([name], self.surroundings.namespace)[name]
        except KeyError:
            raise ValueError(
                f"{self.owner.name} uses {name!r}, which has no single value; give it in namespace="
            ) from None

    def _function(self, name: str) -> Any:
        b2, function = brian.brian2(), self._resolved(name)
        if isinstance(function, b2.BinomialFunction):
            trials, chance, as_normal = brian.binomial_law(function)
            return partial(binomial, trials, repr(chance), chance, as_normal)
        if not isinstance(function, b2.TimedArray):
            raise refusal(self.owner.name, f"calls {name}(), a function in Python or C++")
        table = Quantity(np.array(function.values, float), dimensions(function.dim))
        self.parameters[free_name(name)] = Signal(table, float(function.dt), -self.surroundings.now)

        def sample(time: str, column: str = "0") -> str:
            now = substitute("t", self._renamed)  # the signal already starts earlier
            time = (
                "t"
                if time == f"({now})"
                else f"{time} - {self.surroundings.now!r}*second"
                if self.surroundings.now
                else time
            )
            return f"sample({free_name(name)}, {time}, {column})"

        return sample

    def block(self, code: str, local: Mapping[str, str] | None = None) -> list[Statement]:
        found = statements(code, {})
        for each in found:
            self.check_writable(each.target)
        temporaries = {
            each.target: free_name(each.target) for each in found if each.target not in self.owner.variables
        }
        known = {**temporaries, **(local or {})}
        names = [self._renamed.get(each.target, free_name(each.target)) for each in found]
        return [(name, self.expression(each.value, known)) for name, each in zip(names, found, strict=True)]

    def check_writable(self, name: str) -> None:
        """A link is a copy here, along fixed indices. So neither it nor its indices may be written to."""
        stem, _, side = name.rpartition("_")
        group = self.owner
        if isinstance(group, brian.brian2().Synapses):
            if name in group.equations.names and name not in group.summed_updaters:
                return
            group = brian.whole_group(group.source if side == "pre" else group.target)
            name = stem if side in ("pre", "post") else name
        for linked in brian.linked_names(group):
            if name in (linked, group.variables.indices[linked]):
                raise refusal(self.owner.name, f"writes to {name}, which is or steers a linked variable")

    def equations(self, lines: Iterable[Any]) -> list[Equation]:
        """Brian2's parsed lines. A linked variable becomes a parameter, which a projection sets."""
        return [
            Equation(
                free_name(line.varname),
                line.type.split()[0],
                dimensions(line.dim),
                self.expression(line.expr.code) if line.expr else "",
                tuple(flag for flag in line.flags if flag != "linked"),
                line.var_type,
            )
            for line in lines
            if line.varname not in ("not_refractory", *self._built_in)
        ]

    def method(self) -> str | None:
        updater = getattr(self.owner, "state_updater", None)
        chosen = updater.method_choice if updater else None
        if isinstance(chosen, tuple | list):  # Brian2's default
            return None
        if chosen is not None and (not isinstance(chosen, str) or "gsl" in chosen):
            raise refusal(self.owner.name, f"is integrated by {chosen}", attachable="gsl" not in str(chosen))
        return "exact" if chosen == "independent" else chosen

    def regular(self) -> list[Regular]:
        return [self._regular(runner) for runner in self.surroundings.runners.get(self.owner.name, ())]

    def _regular(self, runner: Any) -> Regular:
        b2, dt = brian.brian2(), self.surroundings.dt
        steps = runner.clock.dt_ / dt if brian.is_regular(runner.clock) else 0.5
        if abs(steps - round(steps)) > 1e-6 or not round(steps):
            raise refusal(runner.name, "runs at times that are no multiples of dt")
        slot = (
            ("start" if runner.order < 0 else "after_groups")
            if runner.when == "groups"
            else SLOTS.get(runner.when)
        )
        is_synaptic = isinstance(self.owner, b2.Synapses)
        if slot is None or (is_synaptic and slot not in ("start", "end")):
            raise refusal(runner.name, f"runs at {runner.when!r}")
        part = runner.group if isinstance(runner.group, b2.Subgroup) else None
        local = {"i": f"i - {part.start}", "N": str(len(part))} if part else {}
        is_poisson = isinstance(runner, b2.PoissonInput)
        block = self._poisson_input(runner, local) if is_poisson else self.block(runner.abstract_code, local)
        if part:
            inside = f"i >= {part.start} and i < {part.stop}"
            own = [free_name(name) for name in self.owner.variables] + list(self._renamed.values())
            block = [_only_where(inside, each) if each[0] in own else each for each in block]
        period, first = round(steps), -round(self.surroundings.now / dt) % round(steps)
        if is_synaptic and slot == "end":  # which is the start of the next step
            slot, first = "start", first + 1
        return Regular(as_code(block), period * dt if period > 1 else None, slot, first * dt)

    def _poisson_input(self, source: Any, local: Mapping[str, str]) -> list[Statement]:
        rate, weight, target = f"{source.name}_rate", f"{source.name}_weight", free_name(source.target_var)
        self.parameters[rate] = Quantity(np.array(float(source.rate)), RATE)
        if isinstance(source.weight, str):
            weight = self.expression(source.weight, local)
        else:
            self.parameters[weight] = Quantity(
                np.array(float(source.weight)), dimensions(self.owner.variables[source.target_var].dim)
            )
        trials, chance = int(source.N), float(source.rate) * self.surroundings.dt
        as_normal = trials * min(chance, 1 - chance) > NORMAL_FROM
        count = binomial(trials, f"({rate}*dt)", chance, as_normal)
        return [(target, f"{target} + {count}*({weight})")]


def binomial(trials: int, chance: str, value: float, as_normal: bool) -> str:
    """An expression for the draw that Brian2 makes, where `chance` now has this `value`."""
    if as_normal:
        return f"({trials}*{chance} + sqrt({trials}*{chance}*(1 - {chance}))*randn())"
    return (
        f"binomial({trials}, {chance})" if value <= 0.5 else f"({trials} - binomial({trials}, 1 - {chance}))"
    )


def _only_where(condition: str, statement: Statement) -> Statement:
    name, value = statement
    added = increment(statement)
    return (
        name,
        f"choose({condition}, {value}, {name})" if added is None else f"{name} + ({added})*int({condition})",
    )


def as_code(block: Iterable[Statement]) -> str:
    return "\n".join(f"{name} = {value}" for name, value in block)
