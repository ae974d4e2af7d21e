"""A schedule as Brian2 objects. Lanes lie one after another in each group."""

from typing import Any

import numpy as np

from ...build.notation import lookup_in, namespace, pathway_texts, statement_text
from ...build.schedule import COMMON, Group, Pathway, Statements
from ...model.equations import Equation, increment
from ...model.expressions import calls_in
from ...support.brian import brian2
from ..lanes import Lanes


def build(lanes: Lanes, code_class: Any = None) -> dict[str, Any]:
    """Every group and projection by name, connected and filled. Nothing sets the draws yet."""
    b2 = brian2()
    if lanes.model.in_flight:
        raise ValueError("the network starts with spikes in flight, which only the fused engine takes")
    names = namespace() | {"lookup": lookup_in(lanes.model.numbers.table)}
    shared = {"clock": b2.Clock(lanes.dt * b2.second), "codeobj_class": code_class, "namespace": names}
    objects: dict[str, Any] = {}
    for order, group in enumerate(lanes.schedule.groups):
        if not lanes.sizes[group.name]:
            continue
        options = shared | {
            "name": group.name,
            "method": _derived_update(group),
            "dtype": np.float64,
            "order": order,
        }
        made = _synapses(group, lanes, objects, options) if group.ends else _neurons(group, lanes, options)
        lane = np.arange(lanes.count).repeat(lanes.sizes[group.name])
        for draw in group.common_draws:
            setattr(made, draw.name, b2.linked_var(objects[COMMON], draw.name, index=lane))
        _schedule_phases(made, group, lanes, code_class)
        objects[group.name] = made
    for (owner, name), value in lanes.values.items():
        if owner in objects:
            setattr(
                objects[owner], f"{name}_", np.broadcast_to(value, (lanes.count, lanes.sizes[owner])).ravel()
            )
    return objects


def _derived_update(group: Group) -> Any:
    """In place of a method of integration: the code that Brian2 has derived, with the copy's beside it."""
    lines = [
        f"{name} = plain({value})" if "root" in calls_in(value) else f"{name} = {value}"
        for name, value in group.update
    ]
    return lambda equations, variables, options=None: "\n".join(lines)


def _model(group: Group, lanes: Lanes) -> list[str]:
    state, integrated = lanes.schedule.state(group), {equation.name: equation for equation in group.equations}
    lines = []
    for variable in group.variables:
        flags = () if variable.name in state else ("constant",)
        equation = Equation(variable.name, "parameter", variable.dims, "", flags, variable.dtype)
        equation = integrated.get(variable.name, equation)
        if group.ends and equation.expression and not equation.flags:
            equation = equation._replace(flags=("clock-driven",))
        if variable.role != "event time":
            lines.append(equation)
    for name, term in (*group.summed, *group.linked):
        lines.append(
            Equation(name, "subexpression", lanes.schedule.variables[group.key(name)].dims, term, ("summed",))
        )
    draws = [f"{draw.name} : 1" for draw in group.draws] + [
        f"{d.name} : 1 (linked)" for d in group.common_draws
    ]
    return [*map(str, lines), *draws]


def _schedule_phases(made: Any, group: Group, lanes: Lanes, code_class: Any) -> None:
    resting, step = statement_text(group.resting), lanes.dt * brian2().second
    if lanes.schedule.rest and group.refractory:
        resting = f"not_refractory = True\nlastspike = -1e4*second\n{resting}"
    for phase, text, options in (
        ("opening", statement_text(group.opening), {"when": "start", "dt": lanes.steps * step}),
        ("resting", resting, {"when": "start", "dt": lanes.rest_steps * step}),
        ("start", statement_text(group.start), {"when": "before_groups", "order": int(bool(group.ends))}),
        ("prepare", statement_text(group.prepare), {"when": "after_groups"}),
        ("receive", statement_text(group.receive), {"when": "after_synapses"}),
        ("finish", statement_text(group.finish), {"when": "end"}),
    ):
        if text:
            made.run_regularly(text, name=f"{group.name}_{phase}", codeobj_class=code_class, **options)


def _neurons(group: Group, lanes: Lanes, options: dict[str, Any]) -> Any:
    periods = {"window_step": lanes.steps, "step_since_rest": lanes.rest_steps}
    counters = [
        f"{name} = t_in_timesteps % {steps} + 1 : integer (shared)" for name, steps in periods.items()
    ]
    return brian2().NeuronGroup(
        lanes.sizes[group.name] * lanes.count,
        "\n".join([*_model(group, lanes), *counters]),
        threshold=group.threshold or None,
        reset=statement_text(group.reset) or None,
        refractory=group.refractory or False,
        **options,
    )


def _synapses(group: Group, lanes: Lanes, objects: dict[str, Any], options: dict[str, Any]) -> Any:
    assert group.ends
    schedule, model = lanes.schedule, _model(group, lanes)
    pathways = [pathway for pathway in schedule.pathways if pathway.ends == group.ends]
    if any(pathway.event == "rewarded" for pathway in pathways):
        raise ValueError(f"{group.name} has on_reward statements, which only the fused engine runs")
    if isinstance(objects[group.ends.post], brian2().Synapses):
        raise ValueError(f"{group.name} ends on synapses, which only the fused engine runs")
    dropping = [pathway for pathway in pathways if schedule.rest and pathway.event == "pre"]
    model += [f"{pathway.name}_lag : second (constant)" for pathway in dropping]
    running = [
        p._replace(statements=_unless_sent_before_rest(p, lanes)) if p in dropping else p for p in pathways
    ]
    events = {f"on_{side}": pathway_texts(running, side) for side in ("pre", "post")}
    source, target = objects[group.ends.pre], objects[group.ends.post]
    made = brian2().Synapses(source, target, "\n".join(model), **events, **options)
    table, lane = lanes.model.synapses[group.name], np.arange(lanes.count)[:, None]
    made.connect(
        i=(table.source + lane * lanes.sizes[group.ends.pre]).ravel(),
        j=(table.target + lane * lanes.sizes[group.ends.post]).ravel(),
    )
    for pathway in pathways:
        delays = np.tile(lanes.model.delay_steps(pathway) * lanes.dt, lanes.count)
        runner = getattr(made, f"{pathway.name}_pathway")
        runner.order, runner.delay_ = schedule.pathways.index(pathway), delays
        if pathway in dropping:
            setattr(made, f"{pathway.name}_lag_", delays)
    for name, updater in made.summed_updaters.items():  # in the projections' order, as the schedule has them
        updater.order = target.order - 0.5 if name in dict(group.linked) else -1 / (1 + made.order)
    return made


def _unless_sent_before_rest(pathway: Pathway, lanes: Lanes) -> Statements:
    in_time = f"step_since_rest_pre > timestep({pathway.name}_lag, dt)"
    statements = []
    for name, value in pathway.statements:
        if (added := increment((name, value))) is not None:
            value = f"{name} + ({added})*int({in_time})"
        elif pathway.ends.place(name)[1:] in lanes.schedule.variables:
            value = f"choose({in_time}, {value}, {name})"
        statements.append((name, value))
    return tuple(statements)
