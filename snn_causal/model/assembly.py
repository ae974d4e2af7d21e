"""From a network to its schedule, and to the numbers that fill it."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..support.checks import choice
from .dynamics import RESERVED, common_group, layer_group, poisson_group, with_sums
from .equations import Equation, inlined, parse_equations, parse_statements
from .expressions import substitute
from .layer import Poisson
from .network import Network
from .neuron import BUILT_IN, Neuron
from .plasticity import Plasticity
from .schedule import COMMON, Group, Pathway, Schedule
from .units import Dimensions, named_unit


class _Link(NamedTuple):
    """All of a projection but its numbers."""

    name: str
    source: str
    target: str
    variable: str
    kind: str
    dims: Dimensions
    plasticity: Plasticity | None


def schedule(network: Network) -> Schedule:
    return _schedule(
        tuple(
            (layer.name, layer.neuron, layer.mixing is not None, tuple(layer.sums.items()))
            for layer in network.layers
        ),
        tuple(source.name for source in network.inputs),
        tuple(
            _Link(p.name, p.source, p.target, p.variable, p.kind, network.weight_dims(p), p.plasticity)
            for p in network.projections
        ),
        tuple(network.stimulus_tables),
        network.stimulus.rest,
    )


@lru_cache(maxsize=64)
def _schedule(
    layers: tuple[tuple[str, Neuron, bool, tuple[tuple[str, str], ...]], ...],
    inputs: tuple[str, ...],
    links: tuple[_Link, ...],
    stimulated: tuple[tuple[str, str], ...],
    rest: bool,
) -> Schedule:
    groups = {COMMON: common_group(inputs), **{name: poisson_group(name) for name in inputs}}
    for name, neuron, mixed, sums in layers:
        inboxes = tuple(sorted({(link.variable, link.kind) for link in links if link.target == name}))
        set_here = tuple(parameter for owner, parameter in stimulated if owner == name)
        groups[name] = with_sums(layer_group(name, neuron, mixed, inboxes, set_here), sums)
    shared = (draw for group in groups.values() for draw in group.shared_draws)
    groups[COMMON] = replace(groups[COMMON], draws=(*groups[COMMON].draws, *shared))
    pathways = [pathway for link in links for pathway in _wire(link, groups)]
    plan = Schedule(tuple(groups.values()), tuple(pathways), rest)
    if rest:
        plan = replace(plan, groups=tuple(_resting(group, plan.written(group)) for group in plan.groups))
    for group in plan.groups:
        names = [*(eq.name for eq in group.equations), *(draw.name for draw in group.draws), *RESERVED]
        if taken := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"{group.name}: the name {taken[0]!r} is used twice or reserved; rename it")
    for owner, parameter in stimulated:
        constants = [eq.name for eq in groups[owner].equations if eq.name not in plan.written(groups[owner])]
        choice(f"stimulus of {owner}: constant parameter", parameter, constants)
    return plan


def _resting(group: Group, written: list[str]) -> Group:
    moved = [
        eq for eq in group.equations if eq.name in written and eq.name not in ("weight", *dict(group.opening))
    ]
    moved = [eq for eq in moved if not eq.name.endswith(("_free", "_inbox", "peak_step"))]
    return replace(
        group,
        equations=(*group.equations, *(Equation(f"{eq.name}_start", "parameter", eq.dims) for eq in moved)),
        opening=(*group.opening, *((eq.name, f"{eq.name}_start") for eq in moved)),
    )


def _extended(group: Group, plasticity: Plasticity, equations: str, reset: str = "") -> Group:
    """The group with what a plasticity adds. Projections that add the same thing share it."""
    parsed = parse_equations("plasticity", equations)
    added = [eq._replace(expression=inlined(eq.expression, parsed)) if eq.expression else eq for eq in parsed]
    added = [eq for eq in added if eq.kind != "subexpression"]
    added += [
        Equation(name, "parameter", value.dims)
        for name, value in plasticity.parameters.items()
        if name not in _variables(plasticity)
    ]
    apart = tuple(dict.fromkeys([*group.apart, *(eq.name for eq in added if eq.expression)]))
    resets = [line for line in parse_statements("plasticity", reset) if line not in group.reset]
    return replace(
        group,
        equations=tuple(dict.fromkeys([*group.equations, *added])),
        reset=(*group.reset, *resets),
        apart=apart,
    )


def _variables(plasticity: Plasticity) -> set[str]:
    texts = (plasticity.source, plasticity.target, plasticity.synapse)
    return {eq.name for text in texts for eq in parse_equations("plasticity", text)}


def _wire(link: _Link, groups: dict[str, Group]) -> list[Pathway]:
    """The projection's pathways. What its plasticity needs is added to `groups`."""
    rule = link.plasticity or Plasticity(frozen=True)
    groups[link.source] = _extended(groups[link.source], rule, rule.source, rule.source_reset)
    groups[link.target] = _extended(groups[link.target], rule, rule.target, rule.target_reset)
    if rule.rewarded:
        groups[rule.rewarded] = _extended(groups[rule.rewarded], rule, "")
    if not rule.frozen:
        own = _extended(Group(link.name, (Equation("weight", "parameter", link.dims),)), rule, rule.synapse)
        # Brian2 lets no synaptic variable share a name with one of its neurons'.
        apart = {name: f"{name}_syn" for name in rule.parameters.keys() - _variables(rule)}
        renamed = (
            eq._replace(
                name=apart.get(eq.name, eq.name),
                expression=eq.expression and substitute(eq.expression, apart),
            )
            for eq in own.equations
        )
        groups[link.name] = replace(own, equations=tuple(renamed))
    at_target = {name: f"{name}_post" for name in rule.parameters.keys() - _variables(rule)}
    events = [
        ("pre", link.source, f"{link.variable}_{link.kind}_inbox_post += weight\n{rule.on_pre}"),
        ("post", link.target, rule.on_post),
        ("reward", rule.rewarded, rule.on_reward),
    ]
    pathways = []
    for event, trigger, text in events:
        lines = tuple(
            (name, substitute(v, at_target)) for name, v in parse_statements(f"{link.name}.on_{event}", text)
        )
        if lines:
            pathways.append(Pathway(link.name, event, str(trigger), link.source, link.target, lines))  # type: ignore[arg-type]
            _check_names(pathways[-1], groups)
    return pathways


def _check_names(pathway: Pathway, groups: dict[str, Group]) -> None:
    written = dict(pathway.statements)
    for name in pathway.names:
        _, owner, variable = pathway.place(name)
        known = [eq.name for eq in groups[owner].equations] if owner in groups else []
        if variable not in known and (
            name in written or not (name in ("weight", *BUILT_IN) or named_unit(name))
        ):
            choice(f"{pathway.projection}.on_{pathway.event}: variable of {owner}", variable, known)


def numbers(network: Network) -> dict[tuple[str, str], np.ndarray]:
    """The value of each (group, variable), for all its elements or for each. What is not listed is 0."""
    values: dict[tuple[str, str], np.ndarray] = {(COMMON, "steps"): np.asarray(network.steps)}
    for name, group in network.groups.items():
        own: dict[str, object] = {key: value.value for key, value in group.values.items()}
        if isinstance(group, Poisson):
            own["shared"] = group.shared
        else:
            own["refractory_period"] = own.pop("refractory", 0.0)
            own["correlation"] = group.correlation if group.mixing is None else 0.0
            own |= {
                "trace_tau": network.trace_tau,
                "layer_size": group.size,
                "neuron_index": _indices(group.size),
            }
        values |= {(name, key): np.asarray(value) for key, value in own.items()}
    for projection in network.projections:
        if rule := projection.plasticity:
            for owner in (
                projection.source,
                projection.target,
                projection.name,
                rule.rewarded or projection.name,
            ):
                for key, value in rule.parameters.items():
                    if value.value.ndim or np.any(
                        values.setdefault((owner, key), value.value) != value.value
                    ):
                        raise ValueError(
                            f"{projection.name}.{key} is {value}; give all in {owner} one same value"
                        )
            if not rule.frozen:
                values |= {
                    (projection.name, f"{key}_syn"): value.value for key, value in rule.parameters.items()
                }
                values[projection.name, "weight"] = network.synapses(projection).weight
    if network.stimulus.rest:
        values |= {(owner, f"{key}_start"): value for (owner, key), value in values.items()}
    return values


@lru_cache(maxsize=8)
def _indices(size: int) -> np.ndarray:
    return np.arange(size, dtype=float)
