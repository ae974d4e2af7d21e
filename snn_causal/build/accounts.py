"""The one statement of what is kept of each window: the drive, the trace, counts and interventions."""

import ast
from dataclasses import replace

from ..model.equations import parse_statements
from ..model.expressions import names_in, substitute, tree
from ..model.units import RATE, TIME
from .analysis import Analysis
from .margin import margin
from .schedule import (
    COMMON,
    HAS_SPIKED,
    SIGNALS,
    Draw,
    Drive,
    Group,
    Key,
    Pathway,
    Schedule,
    Statements,
    Variable,
)
from .wired import unused
from .writer import COMMON_NOISE, DECAY, JUMP, emptied

_OF_LAYER = (
    Variable("correlation"),
    Variable("spike_trace", RATE),
    Variable("trace_tau", TIME),
    # The last two are an intervention: no spike of the neuron's own in so many steps, and one at this step.
    *(
        Variable(name, role="account")
        for name in ("spike_count", "peak_drive", "peak_step", "held_steps", "forced_step")
    ),
)
_OF_INPUT = (Variable("spike_count", role="account"), Variable("shared_count", role="account"))
RESERVED = ("window_step", "step_since_rest", "no_drive", SIGNALS)
OWN_NAMES = (*RESERVED, *(variable.name for variable in _OF_LAYER))
_THRESHOLD = "(({}) and window_step > held_steps) or window_step == forced_step"


def _statements(text: str) -> Statements:
    return parse_statements("statements", text)


def with_accounts(analysis: Analysis) -> Schedule:
    """The schedule that engines run."""
    schedule = analysis.schedule
    taken = {group.name: [variable.name for variable in group.variables] for group in schedule.groups}
    inboxes = {key: unused(f"{key[1]}_delta_inbox", taken[key[0]]) for key in sorted(analysis.collected)}
    groups = []
    for group in schedule.groups:
        if group.kind == "layer":
            group = _with_sums(_layer(_with_inboxes(group, inboxes), analysis))
        elif group.kind == "input":
            group = _poisson(group) if group.threshold else _given_spikes(group)
        groups.append(group)
    schedule = replace(
        schedule,
        groups=(_common(groups), *groups),
        pathways=tuple(_through_inboxes(pathway, inboxes) for pathway in schedule.pathways),
        influences=analysis.influences(),
        needs_float64=analysis.needs_float64()
        or any(not g.threshold for g in schedule.groups if g.kind == "input"),
    )
    if schedule.rest:
        schedule = replace(schedule, groups=tuple(_resting(group, schedule) for group in schedule.groups))
    for group in schedule.groups:
        names = [*(each.name for each in group.variables), *(draw.name for draw in group.draws), *RESERVED]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"{group.name}: the name {twice[0]!r} is used twice or reserved; rename it")
    return schedule


def _common(groups: list[Group]) -> Group:
    draws = dict.fromkeys([COMMON_NOISE, *(draw for group in groups for draw in group.common_draws)])
    return Group(
        COMMON,
        "common",
        (Variable("common_sum", role="account"), Variable("steps")),
        draws=tuple(draws),
        opening=_statements("common_sum = 0"),
        prepare=_statements(f"common_sum += {COMMON_NOISE.name}/sqrt(steps)"),
    )


def _poisson(group: Group) -> Group:
    """The private train fills in the steps that the shared one leaves, so the rate is exact."""
    shared = Draw(f"{group.name}_shared_draw", "uniform")
    together = f"{shared.name} < shared*rate*dt"
    return replace(
        group,
        variables=(*group.variables, Variable("shared"), *_OF_INPUT),
        draws=(*group.draws, Draw("own_draw", "uniform")),
        common_draws=(*group.common_draws, shared),
        opening=_statements("spike_count = 0; shared_count = 0"),
        threshold=f"{together} or own_draw < (1 - shared)*rate*dt/(1 - shared*rate*dt + 1e-30)",
        reset=(*_statements(f"spike_count += 1; shared_count += int({together})"), *group.reset),
    )


def _given_spikes(group: Group) -> Group:
    """Each train has its spikes' steps in the table, and then −1. It keeps its place there."""
    places = (Variable("next_spike", role="account"), Variable("first_spike"), Variable("period_steps"))
    moving_on = f"choose(lookup({SIGNALS}, next_spike + 1) < 0, first_spike, next_spike + 1)"
    return replace(
        group,
        variables=(*group.variables, *places, *_OF_INPUT),
        opening=_statements("spike_count = 0; shared_count = 0"),
        threshold=f"lookup({SIGNALS}, next_spike) == timestep(t, dt) % period_steps",
        reset=(*_statements("spike_count += 1"), ("next_spike", moving_on), *group.reset),
    )


def _with_inboxes(layer: Group, inboxes: dict[Key, str]) -> Group:
    for variable in layer.variables:
        if inbox := inboxes.get((layer.name, variable.name)):
            variables = (*layer.variables, Variable(inbox, variable.dims, "inbox", variable.name))
            layer = replace(
                layer, variables=variables, receive=(*emptied(inbox, variable.name, inbox), *layer.receive)
            )
    return layer


def _through_inboxes(pathway: Pathway, inboxes: dict[Key, str]) -> Pathway:
    names = {
        f"{place.variable}_{place.side}": f"{inboxes[place[1:]]}_{place.side}"
        for place in pathway.written
        if place[1:] in inboxes
    }
    statements = [(names.get(name, name), substitute(value, names)) for name, value in pathway.statements]
    return pathway._replace(statements=tuple(statements))


def _layer(layer: Group, analysis: Analysis) -> Group:
    threshold, variables = analysis.thresholds[layer.name], {each.name: each for each in layer.variables}
    computed = dict(layer.each_step)
    twins = {
        name: unused(f"{name}_free", variables) for name in sorted(threshold.copied & {*variables, *computed})
    }
    copies = [
        variables[name]._replace(name=twins[name], role="copy", of=name)
        for name in twins
        if name in variables
    ]
    drive, condition = _drive(layer, analysis, twins)
    # Until the window's first spike the copy is the neuron, bit for bit, so drive and spiking agree.
    following = [(HAS_SPIKED, "spike_count > 0")]
    following += [(copy.name, f"choose({HAS_SPIKED}, {copy.name}, {copy.of})") for copy in copies]
    has_level = f"({HAS_SPIKED} or not_refractory)"
    able = f"{has_level} and ({drive.gate})" if drive.gate else has_level
    watching = (
        ("_level", drive.free_level),
        ("_able", able),
        ("peak_step", "choose(_able and not _level <= peak_drive, window_step, peak_step)"),
        ("peak_drive", "choose(_able, choose(peak_drive > _level, peak_drive, _level), peak_drive)"),
        ("not_refractory", "not_refractory or window_step == forced_step"),
        ("spike_trace", f"spike_trace*{DECAY}"),
    )
    if layer.refractory_kind == "fixed period" and not analysis.is_fixed(layer, layer.refractory):
        layer = replace(layer, refractory_kind="changing period")
    return replace(
        layer,
        variables=(*layer.variables, *copies, *_OF_LAYER),
        opening=_statements("spike_count = 0; peak_drive = no_drive"),
        start=_mirrored(layer.start, twins),
        update=_mirrored(layer.update, twins),
        prepare=(*_mirrored(layer.prepare, twins), *following, *watching),
        threshold=_THRESHOLD.format(condition),
        receive=_mirrored(layer.receive, twins),
        reset=(*layer.reset, *_statements(f"spike_count += 1; spike_trace += {JUMP}")),
        finish=_mirrored(layer.finish, twins),
        drive=drive,
    )


def _freed(text: str, twins: dict[str, str]) -> str:
    """An expression in the copy, which is never refractory once it has parted from its neuron."""
    return substitute(text.replace("int(not_refractory)", "1"), {**twins, "not_refractory": "True"})


def _mirrored(statements: Statements, twins: dict[str, str]) -> Statements:
    """Each statement that the copy needs, for the copy and then for the neuron."""
    both = []
    for name, value in statements:
        if name in twins:
            both.append((twins[name], _freed(value, twins)))
        both.append((name, value))
    return tuple(both)


def _drive(layer: Group, analysis: Analysis, twins: dict[str, str]) -> tuple[Drive, str]:
    """The drive, and the threshold condition in terms that agree with it to the bit."""
    graded, gate, _, _, problem = analysis.thresholds[layer.name]
    if not graded:
        return Drive("no_drive", "no_drive", problem=problem), gate
    match tree(graded):
        case ast.Compare(left, [ast.Gt() | ast.GtE() as op], [right]) if analysis.is_fixed(
            layer, ast.unparse(right)
        ):
            level, bar, inclusive = f"plain({ast.unparse(left)})", ast.unparse(right), isinstance(op, ast.GtE)
        case _:
            level, bar, inclusive = margin(graded, "plain"), "0", False
            graded = f"{level} > 0"
    drive = Drive(level, _freed(level, twins), bar, inclusive, gate and _freed(gate, twins), problem)
    return drive, f"({graded}) and ({gate})" if gate else graded


def _with_sums(layer: Group) -> Group:
    """The layer with accounts that add up an expression over each window."""
    private = [draw.name for draw in layer.draws if draw.name.startswith("private_")]
    alias = {"private_noise": private[0]} if private else {}
    for _, text in layer.sums:
        if "private_noise" in names_in(text) and not private:
            raise ValueError(f"{layer.name} has no noise xi, so its neurons have no private noise to know")
    return replace(
        layer,
        variables=(*layer.variables, *(Variable(name, role="account") for name, _ in layer.sums)),
        opening=(*layer.opening, *((name, "0") for name, _ in layer.sums)),
        prepare=(
            *layer.prepare,
            *((name, f"{name} + plain({substitute(t, alias)})") for name, t in layer.sums),
        ),
    )


def _resting(group: Group, schedule: Schedule) -> Group:
    """The group with statements that return it to its starting state. Weights keep what they have learned."""
    names = [variable.name for variable in group.variables]
    moved = [each for each in group.variables if each.role == "own" and each.name in schedule.state(group)]
    starts = [
        each._replace(name=unused(f"{each.name}_start", names), role="start", of=each.name) for each in moved
    ]
    times = {"lastspike": "-1e4*second", "lastupdate": "t"}
    return replace(
        group,
        variables=(*group.variables, *starts),
        resting=(
            *((start.of, start.name) for start in starts),
            *((name, value) for name, value in times.items() if name in names),
        ),
    )
