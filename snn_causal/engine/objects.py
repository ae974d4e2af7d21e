"""A schedule as Brian2 objects. Lanes lie one after another in each group."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from ..model.equations import Statement
from ..model.schedule import COMMON, Group, Pathway
from ..support.brian import brian2
from .lanes import Lanes

_DEFAULT_METHODS = ("exact", "euler", "heun")  # Brian2's own order
_DRAWN_NOISE = re.compile(r"^\s*(xi_\w+) = dt\*\*\.5 \* randn\(\)", re.MULTILINE)


@cache
def _namespace() -> dict[str, Any]:
    b2 = brian2()
    choose = b2.Function(
        np.where, arg_units=[None] * 3, return_unit=lambda _, a, b: a, arg_types=["boolean", "any", "any"]
    )
    plain = b2.Function(np.asarray, arg_units=[None], return_unit=1)
    for function, name, signature, cpp, cython in (
        (choose, "choose", "int c, double a, double b", "c ? a : b", "a if c else b"),
        (plain, "plain", "double x", "x", "x"),
    ):
        add = function.implementations.add_implementation
        add("numpy", function.pyfunc)
        add("cpp", f"static inline double {name}({signature}) {{ return {cpp}; }}")
        add("cython", f"cdef double {name}({signature}):\n    return {cython}")
    return {"choose": choose, "plain": plain, "no_drive": float("nan")}


@contextmanager
def runtime() -> Iterator[Any]:
    """Brian2's NumPy runtime, which needs no compiler, whatever device the caller has chosen."""
    b2 = brian2()
    b2.set_device("runtime")
    try:
        yield b2.NumpyCodeObject
    finally:
        import_module("brian2.devices.device").reset_device()


def update_method(group: Group) -> Callable[..., str]:
    """Brian2's integration method for the group, with each noise read from the group's draws."""
    b2 = brian2()

    def integrate(equations: list[Any], variables: Any, methods: tuple[str, ...]) -> str:
        for name in methods:
            try:
                return b2.StateUpdateMethod.apply_stateupdater(b2.Equations(equations), variables, name)
            except b2.stateupdaters.base.UnsupportedEquationsException as error:
                failure = f"method {name!r} can't integrate these equations: {error}"
        raise ValueError(failure)

    def method(equations: Any, variables: Any, options: Any = None) -> str:
        own = [eq for eq in equations.values() if eq.varname not in group.apart]
        apart = [eq for eq in equations.values() if eq.varname in group.apart]
        systems = [(own, (group.method,) if group.method else _DEFAULT_METHODS), (apart, _DEFAULT_METHODS)]
        code = "\n".join(
            integrate(system, variables, methods)
            for system, methods in systems
            if any(eq.type == "differential equation" for eq in system)
        )
        return _DRAWN_NOISE.sub(lambda line: f"{line[1]} = dt**.5*({dict(group.noises)[line[1]]})", code)

    return method


def _text(statements: Iterable[Statement]) -> str:
    """Sums go back to `+=`, which Brian2 can vectorise over synapses that share a target."""
    return "\n".join(
        re.sub(rf"^{name} = {name} \+ ", f"{name} += ", f"{name} = {v}") for name, v in statements
    )


def _model(group: Group, lanes: Lanes) -> str:
    written = lanes.schedule.written(group)
    lines = [
        f"{eq} (clock-driven)" if eq.expression and group.name in lanes.synapses
        else f"{eq} (constant)" if eq.name not in written
        else str(eq)
        for eq in group.equations
    ]  # fmt: skip
    lines += [f"{draw.name} : 1" for draw in group.draws] + [
        f"{name} : 1 (linked)" for name in group.common_draws
    ]
    if group.name not in lanes.synapses:
        lines.append(f"window_step = t_in_timesteps % {lanes.steps} + 1 : integer (shared)")
    return "\n".join(lines)


def _schedule_phases(target: Any, group: Group, lanes: Lanes, code: Any) -> None:
    opening = _text(group.opening)
    if lanes.schedule.rest and group.refractory:
        opening = f"not_refractory = True\nlastspike = -1e4*second\n{opening}"
    for phase, text, options in (
        ("opening", opening, {"when": "start", "dt": lanes.steps * lanes.dt * brian2().second}),
        ("start", _text(group.start), {"when": "before_groups"}),
        ("prepare", _text(group.prepare), {"when": "after_groups"}),
        ("receive", _text(group.receive), {"when": "after_synapses"}),
    ):
        if text:
            target.run_regularly(text, name=f"{group.name}_{phase}", codeobj_class=code, **options)


def neuron_group(group: Group, lanes: Lanes, size: int, common: Any, **shared: Any) -> Any:
    neurons = brian2().NeuronGroup(
        size * lanes.count,
        _model(group, lanes),
        threshold=group.threshold or None,
        reset=_text(group.reset) or None,
        refractory=group.refractory or False,
        method=update_method(group),
        namespace=_namespace(),
        dtype=np.float64,
        name=group.name,
        **shared,
    )
    for name in group.common_draws:
        setattr(neurons, name, brian2().linked_var(common, name, index=np.arange(lanes.count).repeat(size)))
    _schedule_phases(neurons, group, lanes, shared["codeobj_class"])
    return neurons


def synapse_group(pathways: list[Pathway], lanes: Lanes, built: dict[str, Any], **shared: Any) -> Any:
    """Unconnected synapses for one projection's pathways."""
    first = pathways[0]
    code = {pathway.event: _text(pathway.statements) for pathway in pathways}
    inbox = first.place(first.statements[0][0])[2]
    weight = next(eq for eq in lanes.schedule.by_name[first.target].equations if eq.name == inbox)
    group = lanes.schedule.by_name.get(first.projection) or Group(
        first.projection, (weight._replace(name="weight"),)
    )
    if lanes.schedule.rest:
        code["pre"] = code["pre"].replace("weight", "weight*int(window_step_post > timestep(lag, dt))", 1)
    synapses = brian2().Synapses(
        built[first.source],
        built[first.target],
        _model(group, lanes) + "\nlag : second (constant)" * lanes.schedule.rest,
        on_pre=code["pre"],
        on_post=code.get("post"),
        method=update_method(group),
        namespace=_namespace(),
        dtype=np.float64,
        name=first.projection,
        **shared,
    )
    _schedule_phases(synapses, group, lanes, shared["codeobj_class"])
    return synapses


def projections(lanes: Lanes) -> Iterator[list[Pathway]]:
    return ([p for p in lanes.schedule.pathways if p.projection == name] for name in lanes.synapses)


def build(lanes: Lanes, code: Any = None) -> dict[str, Any]:
    """Every group and projection by name, connected and filled. Nothing sets the draws yet."""
    b2 = brian2()
    shared = {"clock": b2.Clock(lanes.dt * b2.second), "codeobj_class": code}
    built: dict[str, Any] = {}
    for group in lanes.schedule.groups:
        if group.name not in lanes.synapses:
            built[group.name] = neuron_group(
                group, lanes, lanes.sizes[group.name], built.get(COMMON), **shared
            )
    values = dict(lanes.values)
    for pathways in projections(lanes):
        name, _, _, source, target, _ = pathways[0]
        if pathways[-1].event == "reward":
            raise ValueError(f"{name} has on_reward statements, which only the fused engine runs")
        table, offsets = lanes.synapses[name], np.arange(lanes.count)[:, None]
        if len(table.weight):
            built[name] = synapse_group(pathways, lanes, built, **shared)
            built[name].connect(
                i=(table.source + offsets * lanes.sizes[source]).ravel(),
                j=(table.target + offsets * lanes.sizes[target]).ravel(),
            )
            values = {(name, "weight"): table.weight, (name, "lag"): table.delay, **values}
            built[name].delay_ = np.tile(table.delay, lanes.count)
    for (owner, name), value in values.items():
        if owner in built and name in built[owner].equations:
            setattr(
                built[owner], f"{name}_", np.broadcast_to(value, (lanes.count, lanes.sizes[owner])).ravel()
            )
    return built
