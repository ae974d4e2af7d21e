"""The one statement of a layer's dynamics: the neuron, its drive, its trace and the window's accounts."""

import ast
import re
from dataclasses import replace
from functools import lru_cache, partial

from .equations import Equation, Statement, inlined, parse_equations, parse_statements
from .expressions import names_in, substitute, tree
from .margin import margin
from .neuron import Neuron
from .schedule import COMMON, Draw, Group
from .units import TIME, Quantity

_DECAY = "exp(-dt/trace_tau)"
_JUMP = f"(1 - {_DECAY})/dt"
_ACCOUNTS = """
spike_trace : Hz
trace_tau : second
spike_count : 1
peak_drive : 1
peak_step : 1
held_steps : 1   # an intervention: no spike of the neuron's own in this many steps of the window
forced_step : 1  # and a spike at this one
"""
_OPENING = "spike_count = 0; peak_drive = no_drive"
_PREPARE = """
level = {free_level}
rising = (spike_count > 0 or not_refractory) and not level <= peak_drive
peak_drive = choose(rising, level, peak_drive)
peak_step = choose(rising, window_step, peak_step)
not_refractory = not_refractory or window_step == forced_step
spike_trace *= {decay}
"""
_THRESHOLD = "(({}) and window_step > held_steps) or window_step == forced_step"
_RESET = f"spike_count += 1; spike_trace += {_JUMP}"
RESERVED = {"level", "rising", "window_step", "no_drive"}


def _statements(text: str) -> tuple[Statement, ...]:
    return parse_statements("statements", text)


def common_group(inputs: tuple[str, ...]) -> Group:
    return Group(
        COMMON,
        (Equation("common_sum", "parameter"), Equation("steps", "parameter")),
        draws=(Draw("common_draw", "normal"), *(Draw(f"{name}_shared_draw", "uniform") for name in inputs)),
        opening=_statements("common_sum = 0"),
        prepare=_statements("common_sum += common_draw/sqrt(steps)"),
    )


def poisson_group(name: str) -> Group:
    """The private train fills in the steps that the shared one leaves, so the rate is exact."""
    together = f"{name}_shared_draw < shared*rate*dt"
    return Group(
        name,
        parse_equations("equations", "rate : Hz\nshared : 1\nspike_count : 1\nshared_count : 1"),
        draws=(Draw("own_draw", "uniform"),),
        common_draws=(f"{name}_shared_draw",),
        opening=_statements("spike_count = 0; shared_count = 0"),
        threshold=f"{together} or own_draw < (1 - shared)*rate*dt/(1 - shared*rate*dt + 1e-30)",
        reset=_statements(f"spike_count += 1; shared_count += int({together})"),
    )


@lru_cache(maxsize=256)
def layer_group(
    name: str, neuron: Neuron, mixed: bool, inboxes: tuple[tuple[str, str], ...], stimulated: tuple[str, ...]
) -> Group:
    """`inboxes` lists the (variable, kind) that projections feed; `stimulated`, what a stimulus sets."""
    draws: list[Draw] = []
    shared_draws: list[Draw] = []

    def drawn(shared: bool, call: re.Match[str]) -> str:
        made = shared_draws if shared else draws
        made.append(Draw(f"{name}_" * shared + f"draw_{len(made)}", "normal" if call[1] else "uniform"))
        return made[-1].name

    def standard(text: str, shared: bool = False) -> str:
        """With subexpressions written out, and nothing that differs between engines or replicates."""
        text = substitute(inlined(text, neuron.parsed), {"i": "neuron_index", "N": "layer_size"})
        if not names_in(text).isdisjoint(["xi"]):
            text = substitute(text, {"xi": "xi_input"})  # only a named noise can be in two equations
        return re.sub(r"\brand(n?)\(\)", partial(drawn, shared), text)

    moving = [
        eq._replace(expression=standard(eq.expression, "shared" in eq.flags))
        for eq in neuron.parsed
        if eq.kind in ("differential", "stepwise")
    ]
    reset = tuple((variable, standard(value)) for variable, value in neuron.resets)
    condition = standard(neuron.threshold)
    varying = {*dict(reset), *(eq.name for eq in moving), *dict(inboxes), *stimulated}
    level, bar, inclusive, condition = _level(condition, varying | {"t", *(draw.name for draw in draws)})
    free = {variable: f"{variable}_free" for variable in _copied(moving, reset, level)}
    if taken := set(free.values()) & {*neuron.settings, *(eq.name for eq in neuron.parsed)}:
        raise ValueError(f"{name}: the name {taken.pop()!r} is used twice or reserved; rename it")
    moving += [
        Equation(free[eq.name], eq.kind, eq.dims, substitute(eq.expression, free))
        for eq in moving
        if eq.name in free
    ]
    dims = {variable: value.dims for variable, value in neuron.settings.items() if variable != "refractory"}
    dims |= {eq.name: eq.dims for eq in moving} | {
        copy: dims.get(v, ()) for v, copy in free.items() if v in dims
    }
    integrated = [eq for eq in moving if eq.kind == "differential"]
    equations = [
        *integrated,
        *(Equation(n, "parameter", d) for n, d in dims.items() if n not in [eq.name for eq in integrated]),
        *(Equation(n, "parameter") for n in ("correlation", "neuron_index", "layer_size")),
        *parse_equations("equations", _ACCOUNTS),
    ]

    prepare, receive = [], []
    for variable in neuron.floor:
        for floored in (variable, *filter(None, [free.get(variable)])):
            prepare.append(f"{floored} = choose({floored} < {variable}_floor, {variable}_floor, {floored})")
    # Until the window's first spike the copy is the neuron, bit for bit, so drive and spiking agree.
    prepare += [f"{copy} = choose(spike_count > 0, {copy}, {variable})" for variable, copy in free.items()]
    prepare.append(_PREPARE.format(free_level=substitute(level, free), decay=_DECAY))
    for variable, kind in inboxes:
        inbox, unit = f"{variable}_{kind}_inbox", Quantity(neuron.settings[variable].value, dims[variable])
        if kind == "trace":
            unit *= Quantity(unit.value, TIME)
            prepare.append(f"{variable} *= {_DECAY}")
        equations.append(Equation(inbox, "parameter", unit.dims))
        arrival = f"{inbox}*{_JUMP}" if kind == "trace" else inbox
        receive += [f"{fed} += {arrival}" for fed in (variable, *filter(None, [free.get(variable)]))]
        receive.append(f"{inbox} *= 0")

    noises = []
    for noise in neuron.noises:
        symbol, shared = "xi_input" if noise == "xi" else noise, noise == neuron.correlated_noise
        draws.append(Draw(f"private_{symbol}", "normal", mixed and shared))
        blend = f"sqrt(correlation)*common_draw + sqrt(1 - correlation)*private_{symbol}"
        noises.append((symbol, blend if shared else draws[-1].name))
    timed = isinstance(neuron.refractory, Quantity)
    return Group(
        name,
        (*equations, *([Equation("refractory_period", "parameter", TIME)] if timed else [])),
        neuron.method,
        draws=tuple(draws),
        common_draws=(
            *["common_draw"] * bool(neuron.correlated_noise),
            *(draw.name for draw in shared_draws),
        ),
        noises=tuple(noises),
        opening=_statements(_OPENING),
        start=tuple((eq.name, eq.expression) for eq in moving if eq.kind == "stepwise"),
        prepare=_statements("\n".join(prepare)),
        threshold=_THRESHOLD.format(condition),
        refractory="refractory_period" if timed else standard(neuron.refractory),
        receive=_statements("\n".join(receive)),
        reset=reset + _statements(_RESET),
        level=level,
        free_level=substitute(level, free),
        bar=bar,
        inclusive=inclusive,
        shared_draws=tuple(shared_draws),
    )


def with_sums(group: Group, sums: tuple[Statement, ...]) -> Group:
    """The layer with variables that add up an expression over each window."""
    private = [draw.name for draw in group.draws if draw.name.startswith("private_")]
    if not private and any("private_noise" in names_in(text) for _, text in sums):
        raise ValueError(f"{group.name} has no noise xi, so its neurons have no private noise to know")
    alias = {"private_noise": private[0]} if private else {}
    return replace(
        group,
        equations=(*group.equations, *(Equation(name, "parameter") for name, _ in sums)),
        opening=(*group.opening, *((name, "0") for name, _ in sums)),
        prepare=(
            *group.prepare,
            *((name, f"{name} + plain({substitute(text, alias)})") for name, text in sums),
        ),
    )


def _level(condition: str, varying: set[str]) -> tuple[str, str, bool, str]:
    """The level, its bar, whether a tie counts, and the condition. With no fixed bar, it is a margin."""
    match tree(condition):
        case ast.Compare(left, [ast.Gt() | ast.GtE() as op], [right]) if not names_in(right) & varying:
            return f"plain({ast.unparse(left)})", ast.unparse(right), isinstance(op, ast.GtE), condition
    level = margin(condition, "plain")
    return level, "0", False, f"{level} > 0"


def _copied(moving: list[Equation], reset: tuple[Statement, ...], level: str) -> list[str]:
    """The variables that a spike changes, at once or in time, and on which the level depends."""
    reads = {eq.name: names_in(eq.expression) for eq in moving}
    changed = {
        *dict(reset),
        *(eq.name for eq in moving if "unless refractory" in eq.flags or "not_refractory" in reads[eq.name]),
    }
    needed = names_in(level)
    for _ in moving:
        changed |= {name for name, inputs in reads.items() if inputs & changed}
        needed |= {other for name in needed for other in reads.get(name, ())}
    return sorted(changed & needed)
