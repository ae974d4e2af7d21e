"""All that the fused engine runs: each group's code, and the routes between them."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

from ....build.schedule import Key, Place, Schedule
from .code import Code, code_of
from .route import Route, all_come_late, routes_of


@dataclass(frozen=True, eq=False)
class Program:
    groups: dict[str, Code]  # synapses whose variables never change have none
    routes: list[Route]
    units: dict[str, float]
    rest: bool
    is_connected: bool

    @property
    def state_keys(self) -> list[Key]:
        """Every variable that changes during a run."""
        return [(group, name) for group, code in self.groups.items() for name in code.state]

    def triggered_by(self, group: str) -> list[Route]:
        return [route for route in self.routes if route.stage == "spikes" and route.pathway.trigger == group]

    def looked_up(self, route: Route) -> dict[str, str]:
        """The sides, with their groups, whose cells differ from one synapse of a list to the next."""
        return {
            side: group
            for side, group, variable in route.pathway.places
            if side != route.pathway.event and self._holds(group, variable)
            if variable not in (*route.constants, *route.shared) or side != "synapse"
        }

    def _holds(self, group: str, variable: str) -> bool:
        return group in self.groups and variable in (*self.groups[group].rows, *self.groups[group].inboxes)

    def _is_inbox(self, place: Place) -> bool:
        return place.group in self.groups and place.variable in self.groups[place.group].inboxes

    @cached_property
    def can_deliver_ahead(self) -> bool:
        """Whether routes can run before the steps in which their spikes arrive.

        They can if they leave what they bring in inboxes, and touch nothing else that a step changes.
        """
        stepped = {
            (group, name)
            for group, code in self.groups.items()
            for name in code.state
            if code.group.kind != "synapses" or code.is_stepped
        }
        return all(
            route.stage == "spikes" and stepped.isdisjoint(place[1:] for place in route.pathway.places)
            for route in self.routes
        )

    @property
    def can_put_off_after(self) -> bool:
        """Whether some group waits for spikes, and nothing reads it again before its next update."""
        return any(code.waits for code in self.groups.values()) and all_come_late(self.routes)

    def only_fills_inboxes(self, route: Route) -> bool:
        """Whether a route changes only its targets' inboxes, and reads only its synapses' constants."""
        pathway = route.pathway
        return (
            (route.stage, pathway.event) == ("spikes", "pre")
            and all(place.side == "post" and self._is_inbox(place) for place in pathway.written)
            and all(p in pathway.written or not self._holds(*p[1:]) for p in pathway.places)
        )


@lru_cache(maxsize=256)
def program(schedule: Schedule) -> Program:
    routes = routes_of(schedule)
    codes = {group.name: code_of(group, schedule, routes) for group in schedule.groups}
    return Program(
        groups={name: code for name, code in codes.items() if code.state},
        routes=routes,
        units=dict(schedule.units),
        rest=schedule.rest,
        is_connected=any(group.ends for group in schedule.groups),
    )
