"""From a wired model to a schedule of plain statements, in the order in which they run."""

from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from ..model.equations import increment
from ..model.expressions import names_in
from ..model.units import TIME
from .deriving import Derived
from .schedule import Group, Pathway, Schedule, Variable
from .wired import Wiring
from .writer import Writer


def lower(wiring: Wiring, codes: dict[str, Derived]) -> Schedule:
    writers = {group.name: Writer(group) for group in wiring.groups}
    pathways = [p._replace(statements=writers[p.ends.synapse].block(p.statements)) for p in wiring.pathways]
    groups = [writer.group(codes[name]) for name, writer in writers.items()]
    read = {group.key(name) for group in groups for name in writers[group.name].read}
    for place, group in enumerate(groups):
        if (group.name, "lastspike") in read or writers[group.name].wired.has_spiked:
            groups[place] = replace(
                group, variables=(*group.variables, Variable("lastspike", TIME, "event time"))
            )
    return Schedule(_sources_first(groups), _in_brians_order(pathways), wiring.rest)


def _sources_first(groups: list[Group]) -> tuple[Group, ...]:
    """A layer with a linked variable is updated after the one that it is linked to."""
    links = [group.ends for group in groups if group.ends and group.linked]
    if not links:
        return tuple(groups)
    spiking = {group.name: group for group in groups if not group.ends}
    sources = {name: [ends.pre for ends in links if ends.post == name != ends.pre] for name in spiking}
    try:
        order = list(TopologicalSorter(sources).static_order())
    except CycleError as error:
        raise ValueError(
            f"{' and '.join(error.args[1][1:])} are linked in a circle; make one link summed"
        ) from None
    return (*(spiking[name] for name in order), *(group for group in groups if group.ends))


def _in_brians_order(pathways: list[Pathway]) -> tuple[Pathway, ...]:
    """Brian2 runs every presynaptic pathway first. Where it is all one, a projection's stay together."""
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
