"""The follower's statements.

The follower equals the neuron until the window's first spike and then runs on as if there had been
none. It is kept as a gap from the real state. So whatever is added to the real neuron (synaptic input,
noise) reaches the follower too, and before a spike the two are the same to the bit.
"""

import math
from collections.abc import Iterable
from functools import partial
from typing import Any

from ..build.margin import TIE
from ..build.threshold import RUNAWAY
from ..model.expressions import substitute
from ..support.brian import subgroup_names
from . import draws
from .plan import FollowerPlan
from .reading import needed_for, random_calls, statements_of
from .slots import Script

SPIKED = "(_rec_fired > 0)"
FREE = "(_rec_fired > 0 and not _rec_lost)"


def _followed(group: Any, plan: FollowerPlan) -> dict[str, str]:
    """The follower's value of each variable in which it differs from the real neuron."""
    values = {}
    for name in plan.touched:
        total = f"({_number(group, name)} + _rec_gap_{name})"
        variable = group.variables[name]
        values[name] = f"{total} > 0.5" if variable.is_boolean else "int" * variable.is_integer + total
    if "lastspike" in group.variables:
        values["lastspike"] = f"_choose({SPIKED}, _rec_earlier_spike, lastspike)"
        values["not_refractory"] = f"{SPIKED} or not_refractory"
    return values


def _number(group: Any, name: str, value: str = "") -> str:
    return ("int({})" if group.variables[name].is_boolean else "{}").format(value or name)


def step(group: Any, plan: FollowerPlan, runners: Iterable[Any]) -> Script:
    """Just before `runners`: apply their statements to both states, and keep the difference.

    Both get the same draws. Those cancel, except where the real neuron is refractory and drops them.
    """
    code, real, free = Script(), dict[str, str](), _followed(group, plan)
    for runner in runners:
        for statement in needed_for([*plan.touched, "not_refractory"], statements_of(runner)):
            target = statement.target
            makers = dict.fromkeys(random_calls(statement.value, runner), lambda: "0.5")
            if plan.starved:
                makers |= {"rand": partial(draws.uniform, code), "randn": partial(draws.normal, code)}
            value = draws.with_draws(statement.value, makers)
            gate = f"_choose(not_refractory, {value}, {target})" if target in plan.gated else value
            real[target] = code.let(substitute(gate, real))
            if target != "not_refractory":
                free[target] = code.let(substitute(value, free))
    gaps = {
        name: f"{_number(group, name, free[name])} - {_number(group, name, real[name])}"
        for name in plan.touched
        if name in real
    }
    final = {f"_rec_gap_{name}": code.let(f"_choose({FREE}, {gap}, 0)") for name, gap in gaps.items()}
    return code.set(**final) if final else Script()


def watch(group: Any, plan: FollowerPlan, decay: float) -> Script:
    """Just before the threshold: the peak of the follower's margin."""
    code = Script().set(_rec_trace=f"_rec_trace * {decay!r}")
    if not plan.margin:
        return code
    own = _followed(group, plan)
    real, free = code.let(plan.margin), code.let(substitute(plan.margin, own))
    # Brian2 and compilers rearrange sums, so at a tie only the condition itself gives the sign.
    holds = code.let(substitute(plan.graded, own))
    signed = code.let(f"_choose({holds}, clip({free}, {TIE}, inf), clip({free}, -inf, 0))")
    able = f"({SPIKED} or not_refractory)" if "lastspike" in group.variables else "True"
    able += f" and {code.let(substitute(plan.gate, own))}" if plan.gate else ""
    near = f"abs({free} - {real}) <= {RUNAWAY} * _rec_span * _rec_fired"
    code.set(
        _rec_span=f"_choose(abs({real}) > _rec_span, abs({real}), _rec_span)",
        _rec_lost=f"_rec_lost or ({SPIKED} and not ({near}))",
        _rec_peak=f"_choose({able} and not _rec_lost and {signed} > _rec_peak, {signed}, _rec_peak)",
    )
    if "lastspike" in group.variables:
        code.set(_rec_earlier_spike=own["lastspike"])
    return code


def count_spike(decay: float, dt: float) -> Script:
    return Script().set(_rec_fired="_rec_fired + 1", _rec_trace=f"_rec_trace + {(1 - decay) / dt!r}")


def around_reset(group: Any, plan: FollowerPlan, sign: str) -> Script:
    """Before the reset add the real state to the gap, and after it subtract: the follower stays put."""
    return Script().set(**{f"_rec_gap_{n}": f"_rec_gap_{n} {sign} {_number(group, n)}" for n in plan.reset})


def lift(plan: FollowerPlan) -> tuple[Script, Script, Script, Script]:
    """Let synapses write to refractory neurons, hand what arrives to the follower, and undo it.

    The four stages are apart so that several recorders can share a neuron.
    """
    arrived = {
        f"_rec_gap_{name}": f"_rec_gap_{name} + _choose(_rec_was_free or not {SPIKED}, 0,"
        f" {name} - _rec_kept_{name})"
        for name in plan.starved
    }
    # No temporaries here: one of the default precision could round the user's variable.
    save = Script("_rec_was_free = not_refractory", *(f"_rec_kept_{name} = {name}" for name in plan.gated))
    undone = (f"{name} = _choose(_rec_was_free, {name}, _rec_kept_{name})" for name in plan.gated)
    undo = Script(*undone, "not_refractory = _rec_was_free")
    return save, Script("not_refractory = True"), Script().set(**arrived), undo


def missed_poisson(inputs: Iterable[Any]) -> Script:
    """What each PoissonInput would have brought a neuron that is refractory from this window's spike."""
    code = Script()
    for source in inputs:
        (statement,) = statements_of(source)
        start, stop = source.group.start, source.group.stop
        draw = partial(draws.binomial, code, int(source.N), float(source.rate * source.clock.dt))
        makers = dict.fromkeys(random_calls(statement.expression, source), draw)
        makers |= {"rand": partial(draws.uniform, code), "randn": partial(draws.normal, code)}
        local = subgroup_names(start, stop)
        amount = substitute(draws.with_draws(statement.expression, makers), local)
        missed = f"{SPIKED} and not not_refractory and i >= {start} and i < {stop}"
        gap = f"_rec_gap_{statement.target}"
        code.set(**{gap: f"{gap} + _choose({missed}, {amount}, 0)"})
    return code


def count_step() -> Script:
    return Script(
        "_rec_first += int(_rec_steps == 0) * t_in_timesteps", "_rec_last = t_in_timesteps", "_rec_steps += 1"
    )


def new_window(plan: FollowerPlan) -> Script:
    cleared = {"_rec_peak": repr(-math.inf), "_rec_fired": "0", "_rec_lost": "False"}
    gaps = {f"_rec_gap_{name}": "0" for name in plan.touched}
    return Script().set(_rec_runaways="_rec_runaways + int(_rec_lost)", **cleared, **gaps)
