"""The statements that the fused engine runs: Brian2's update code within the schedule's other phases."""

import ast
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from ..model.equations import Statement
from ..model.expressions import names_in, run, substitute, tree
from ..model.schedule import Group, Schedule
from ..support.cache import cached
from ..support.files import atomic
from .hoisting import Hoister
from .lanes import Key, Lanes

SLOW = 1e-5  # float32 loses a change of this share a step
_UNSUPPORTED = re.compile(r"\b(poisson\(|timestep\(|randn?\(|lastspike\b)")
_programs: dict[str, "Program"] = {}


@dataclass(frozen=True)
class Code:
    """One group's statements. Its memory holds a row for each of `state`, then for each of `fixed`."""

    state: list[str]
    fixed: dict[str, str]  # each row's expression in the parameters
    update: list[Statement]  # as Brian2 derived it
    opening: list[Statement]
    flush: list[Statement]
    before: list[Statement]  # up to the threshold, and what need not wait for the pathways
    after: list[Statement]  # once the pathways have delivered
    waits: bool  # whether `after` must really wait for them

    @property
    def rows(self) -> list[str]:
        return [*self.state, *self.fixed]


@dataclass(frozen=True)
class Program:
    groups: dict[str, Code]
    units: dict[str, float]

    @property
    def state_keys(self) -> list[Key]:
        """Every variable that changes during a run."""
        return [(group, name) for group, code in self.groups.items() for name in code.state]


def program(lanes: Lanes) -> Program:
    """Derived once for each schedule. With it on disk, a run does not load Brian2."""

    def use(folder: Path, _: str) -> Program:
        path = folder / "program.json"
        content = path.read_text() if path.exists() else _derived(lanes)
        if not path.exists():
            with suppress(OSError), atomic(path) as scratch:
                scratch.write_text(content)
        stored = json.loads(content)  # always, so that a kernel's key is the same in the next process
        return Program({name: Code(**code) for name, code in stored["groups"].items()}, stored["units"])

    text = lanes.schedule.text
    if text not in _programs:
        _programs[text] = cached(text, program, use)
    return _programs[text]


def _derived(lanes: Lanes) -> str:
    from .derive import derive

    updates, units = derive(lanes)
    codes = {g.name: _code(g, lanes.schedule, updates[g.name], units) for g in lanes.schedule.groups}
    return json.dumps(asdict(Program(codes, units)))


def _is_condition(refractory: str) -> bool:
    return isinstance(tree(refractory or "0"), ast.Compare | ast.BoolOp)


def _refuse_unsupported(group: Group, schedule: Schedule) -> None:
    pathways = [p.statements for p in schedule.pathways if p.target == group.name]
    found = _UNSUPPORTED.search(repr([group, pathways]))
    construct = found and found[1].replace("(", "()")
    if not _is_condition(group.refractory) and names_in(group.refractory or "0") & {
        "t",
        *schedule.written(group),
    }:
        construct = f"the changing refractory period {group.refractory!r}"
    if re.search(r"\bdraw_\d", group.refractory):
        construct = "a random refractory period"
    if construct:
        raise ValueError(f'{group.name}: the fused engine does not run {construct}; use engine="brian2"')


def _code(group: Group, schedule: Schedule, derived: list[list[str]], units: dict[str, float]) -> Code:
    _refuse_unsupported(group, schedule)
    update = [(name, value) for name, value in derived]
    state = schedule.written(group)
    places = [place for pathway in schedule.pathways for place in pathway.places]
    exposed = sorted(
        {name for _, owner, name in places if owner == group.name} & {e.name for e in group.equations}
    )
    guarded = {eq.name for eq in group.equations if eq.flags}

    def guard(statements: Iterable[Statement]) -> list[Statement]:
        """Brian2 adds this guard after its abstract code."""
        return [(n, f"choose(not_refractory, {v}, {n})" if n in guarded else v) for n, v in statements]

    awake = [("not_refractory", "_wait <= 0" if group.refractory else "1 > 0")]
    before = [*awake, *guard([*(_branched(line, guarded) for line in update), *group.prepare])]
    opening = list(group.opening)
    if group.threshold:
        before.append(("_spiked", f"({group.threshold}) and not_refractory"))
    if group.refractory:
        period, left = f"clip(floor(({group.refractory})/dt + 1e-3), 1, 1e9)", "_wait - 1"
        if _is_condition(group.refractory):  # it lasts from a spike for as long as it holds
            period, left = "1", f"int(_wait > 0 and ({group.refractory}))"
        before = [("_wait", left), *before, ("_wait", f"choose(_spiked, {period}, _wait)")]
        opening += [("_wait", "0")] * schedule.rest
    before = [*group.start, *before]
    after = [
        *awake,
        *guard(group.receive),
        *((n, f"choose(_spiked, {v}, {n})" if n in state else v) for n, v in group.reset),
    ]
    waits = bool(exposed and group.threshold)
    if waits:
        early, after = _split(after, state, exposed)
        before += early
    # Decaying variables would reach the denormal numbers, which are slow.
    flush = [
        (n, f"choose(abs({n}) < 1e-30, 0, {n})") for n in state if not n.startswith(("peak_", "spike_count"))
    ]

    parameters = {eq.name for eq in group.equations} | {"dt", "no_drive", *units}
    hoister = Hoister(parameters - {*state, *(name for name, _ in before)})
    opening, before, after = (_hoisted(phase, hoister) for phase in (opening, before, after))
    used = set().union(*(names_in(value) for _, value in (*opening, *before, *after)))
    fixed = {row: text for text, row in hoister.rows.items() if row in used}
    if group.name in {pathway.projection for pathway in schedule.pathways}:
        state = list(dict.fromkeys([*state, "weight"]))
    fixed |= {name: name for name in exposed if name not in state}
    state = [*state, *["_wait"] * bool(group.refractory)]
    return Code(state, fixed, update, opening, flush, before, after, waits)


def _split(after: list[Statement], state: list[str], exposed: list[str]) -> tuple[list[Statement], ...]:
    """The statements that may run before the pathways, which know nothing of them, and the others."""
    early: list[Statement] = []
    late: list[Statement] = []
    for name, value in after:
        changing = {*exposed, *dict(late)}
        watched = changing.union(*(names_in(text) for _, text in late))
        free = name in state and name not in watched and not names_in(value) & changing
        (early if free else late).append((name, value))
    return early, late


def _branched(statement: Statement, guarded: set[str]) -> Statement:
    """With the factor `int(not_refractory)` taken out, so that the rest of a product can be hoisted."""
    name, value = statement
    awake, asleep = (value.replace("int(not_refractory)", flag) for flag in "10")
    only_awake = awake == asleep or name.removeprefix("_") in guarded
    return name, awake if only_awake else f"choose(not_refractory, {awake}, {asleep})"


def _hoisted(statements: list[Statement], hoister: Hoister) -> list[Statement]:
    known: dict[str, str] = {}
    result = []
    for name, text in statements:
        value = substitute(text, known)
        if name.startswith("_") and name not in ("_wait", "_spiked") and hoister.is_fixed(value):
            known[name] = value
        else:
            result.append((name, hoister.rewrite(value)))
    return result


def needs_double(lanes: Lanes) -> np.ndarray:
    """For each lane, whether float32 would lose the time, or a variable that leaks very slowly."""
    plan = program(lanes)
    texts = [value for code in plan.groups.values() for _, value in (*code.before, *code.after)]
    texts += [value for pathway in lanes.schedule.pathways for _, value in pathway.statements]
    slow = np.full(lanes.count, any(re.search(r"\bt\b", text) for text in texts))
    for group in lanes.schedule.groups:
        start = {**plan.units, **lanes.starting_values(group)}
        leaks = [lanes.dt / start["trace_tau"]] if group.level else []
        for name in (eq.name for eq in group.equations if eq.expression and not eq.name.endswith("_free")):
            nudge = 1e-6 * np.maximum(np.abs(start[name]), 1e-3)
            low, high = (
                run(plan.groups[group.name].update, {**start, name: start[name] + d})[name]
                for d in (0, nudge)
            )
            leaks.append(np.abs((high - low) / nudge - 1))
        for leak in leaks:
            slow |= np.atleast_2d(leak < SLOW).any(axis=1)
    return slow
