"""The statements that run at synapses, and at which stage of a step."""

from typing import NamedTuple

from ....build.schedule import Group, Key, Pathway, Schedule, Statements
from ....model.expressions import names_in, substitute

WAIT = "_wait"  # the engine's own variable for the steps that a neuron stays refractory


class Route(NamedTuple):
    """Statements that visit synapses one by one, since they need the neurons at their ends.

    At the stage "spikes" those are the synapses of neurons that spiked. At the others they are every synapse:
    "start" comes before any group's update, "before NAME" before that group's, and "update" after all.
    """

    pathway: Pathway
    stage: str
    constants: tuple[str, ...]  # the synapse's own that it reads
    shared: tuple[str, ...]  # and those that have one value for all
    clears: Key | None = None  # the neurons' variable that it is the first to add up

    @property
    def reads_time(self) -> bool:
        return any(names_in(value) & {"t", "window_step"} for _, value in self.pathway.statements)

    @property
    def owner(self) -> str:
        """The side whose neurons it changes. A synapse belongs to the part that has its neuron there."""
        return "pre" if any(place.side == "pre" for place in self.pathway.written) else "post"

    @property
    def hears_other_parts(self) -> bool:
        """Whether the spikes of one part can set it off in another."""
        return self.stage == "spikes" and self.pathway.event != self.owner


def routes_of(schedule: Schedule) -> list[Route]:
    """First those that run at every step, and then those that spikes set off."""
    routes = [route for group in schedule.groups for route in _every_step(group, schedule)]
    totals = [route.clears for route in routes]
    routes = [
        route._replace(clears=None) if route.clears in totals[:place] else route
        for place, route in enumerate(routes)
    ]
    for pathway in schedule.pathways:
        catch_up = schedule.by_name[pathway.ends.synapse].catch_up
        statements = (*catch_up[:-1], *pathway.statements, *catch_up[-1:])
        routes.append(_route(pathway._replace(statements=statements), "spikes", schedule))
    return routes


def all_come_late(routes: list[Route]) -> bool:
    """Whether no route runs before a group's update."""
    return all(route.stage in ("update", "spikes") for route in routes)


def needs_neurons(group: Group, statements: Statements) -> bool:
    names = {other for name, value in statements for other in (name, *names_in(value))}
    return any(group.key(name)[0] != group.name for name in names)


def _every_step(group: Group, schedule: Schedule) -> list[Route]:
    if not group.ends:
        return []
    ends, routes = group.ends, []
    for stage, statements in (("start", group.start), ("update", group.update)):
        if needs_neurons(group, statements):
            routes.append(_route(Pathway(ends, "pre", statements), stage, schedule))
    for stage, terms in (("start", group.summed), (f"before {ends.post}", group.linked)):
        for name, term in terms:
            adding = Pathway(ends, "pre", ((name, f"{name} + ({term})"),))
            routes.append(_route(adding, stage, schedule)._replace(clears=group.key(name)))
    return routes


def _route(pathway: Pathway, stage: str, schedule: Schedule) -> Route:
    """With Brian2's guard on what is written to refractory neurons, and draws read from their held copies."""
    synapses = schedule.by_name[pathway.ends.synapse]
    names = {draw.name: held_copy(draw.name) for draw in (*synapses.draws, *synapses.common_draws)}
    names |= {f"not_refractory_{side}": f"{WAIT}_{side} <= 0" for side in ("pre", "post")}
    statements = []
    for name, value in pathway.statements:
        side, owner, variable = pathway.ends.place(name)
        if variable in schedule.by_name[owner].guarded:
            value = f"choose(not_refractory_{side}, {value}, {name})"
        statements.append((name, substitute(value, names)))
    pathway = pathway._replace(statements=tuple(statements))
    own = [schedule.variables.get(place[1:]) for place in pathway.places if place.side == "synapse"]
    unchanging = [each for each in own if each and (synapses.name, each.name) not in schedule.changing]
    constants = tuple(each.name for each in unchanging if not each.shared)
    return Route(pathway, stage, constants, tuple(each.name for each in unchanging if each.shared))


def held_copy(draw: str) -> str:
    return f"held_{draw}"
