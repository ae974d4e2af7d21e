"""A built model: the schedule of a network's statements, with its numbers and its synapses."""

import json
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property, lru_cache, reduce
from typing import Any

import numpy as np

from ..model.expressions import names_in
from ..model.network import Network, synapses_of
from ..model.units import whole_steps
from ..support.checks import choice
from ..support.graph import Graph
from .accounts import with_accounts
from .analysis import Analysis
from .arrows import Arrows
from .deriving import derive
from .lowering import lower
from .schedule import COMMON, Influence, Pathway, Schedule
from .values import Numbers
from .wired import Wiring
from .wiring import wire


@lru_cache(maxsize=64)
def schedule_of(wiring: Wiring) -> Schedule:
    codes, units = derive(wiring)
    lowered = lower(wiring, codes)
    fed = [(group.name, name) for group in wiring.groups for name in group.stimulated]
    for owner, name in fed:
        group = lowered.by_name[owner]
        constants = [each.name for each in group.variables if each.name not in lowered.state(group)]
        choice(f"stimulus of {owner}: constant parameter", name, constants)
    schedule = with_accounts(Analysis(lowered, fed))
    for group in schedule.groups:
        known = [
            *(each.name for each in group.variables),
            *units,
            "t",
            "dt",
            "private_noise",
            "not_refractory",
        ]
        for name, text in group.sums:
            for read in sorted(names_in(text) - {draw.name for draw in group.draws}):
                choice(f"{group.name}.sums.{name}: variable", read, known)
    used = set().union(*(names_in(text) for _, text in schedule.expressions()))
    return replace(schedule, units=tuple((name, units[name]) for name in sorted(used & units.keys())))


@lru_cache(maxsize=2)
def _kept_for(*connectivity: Hashable) -> dict[Hashable, Any]:
    return {}


class Model:
    """What engines, replay, learning and sweeps take. Neurons are numbered through `slices`, in order."""

    def __init__(self, network: Network) -> None:
        self._network, self._wiring = network, wire(network)
        self.schedule = schedule_of(self._wiring)
        self.dt, self.steps, self.window = network.dt, network.steps, network.window
        self.trace_tau = network.trace_tau
        self.slices, self.size = network.slices, network.size
        self.inputs = {source.name: source.size for source in network.inputs}
        self.stimulus, self.stimulus_tables = network.stimulus, network.stimulus_tables
        self.reward, self.reward_noise, self.reward_lag = (
            network.reward,
            network.reward_noise,
            network.reward_lag,
        )
        self.phases = network.phases
        lengths = [len(windows) for windows in self.phases.values()] or [1]
        self.episode_windows = sum(lengths)  # without episodes, each window is rewarded as one
        self.phase_of_window = np.arange(len(lengths)).repeat(lengths)
        self.in_flight = network.in_flight
        self.mixing = {layer.name: layer.mixing for layer in network.layers if layer.mixing is not None}

    def keep[Kept](self, name: Hashable, make: Callable[[], Kept]) -> Kept:
        """Something that `make` works out from the synapses, which for a large network takes seconds.

        It is made once for all recent models that differ only in their neurons' numbers.
        """
        if name not in self._kept:
            self._kept[name] = make()
        return self._kept[name]

    @cached_property
    def _kept(self) -> dict[Hashable, Any]:
        sizes = tuple((name, group.size) for name, group in self._network.groups.items())
        return _kept_for(self.schedule, self._network.projections, sizes, self.dt)

    @cached_property
    def synapses(self) -> dict[str, Any]:
        network = self._network
        return self.keep("synapses", lambda: {p.name: synapses_of(network, p) for p in network.projections})

    @cached_property
    def sizes(self) -> dict[str, int]:
        """The elements of each group."""
        spiking = {name: group.size for name, group in self._network.groups.items()}
        return {COMMON: 1, **spiking, **{name: len(table.weight) for name, table in self.synapses.items()}}

    @cached_property
    def numbers(self) -> Numbers:
        return Numbers(self._network, self._wiring, self.schedule, self.synapses)

    def stimulus_rows(self, labels: np.ndarray, windows: np.ndarray) -> np.ndarray:
        """The rows of `stimulus_tables` for these stimuli, when they are shown in these windows."""
        if not self.phases:
            return labels
        return labels * len(self.phases) + self.phase_of_window[windows % self.episode_windows]

    def delay_steps(self, pathway: Pathway) -> np.ndarray:
        """For each synapse."""
        projection = next(each for each in self._network.projections if each.name == pathway.ends.synapse)
        seconds = projection.delay_of(pathway.name, pathway.event)
        steps = np.asarray(whole_steps(f"{projection.name}.delay", seconds, self.dt)) + (
            pathway.event == "rewarded"
        )
        return self.synapses[projection.name].each(steps)

    @property
    def sharing_key(self) -> tuple[Any, ...]:
        """Models with equal keys differ only in their neurons' numbers, and can be lanes of one state."""
        network = self._network
        shapes = tuple((group.name, group.size) for group in network.groups.values())
        matrices = tuple(layer for layer in network.layers if layer.mixing is not None)
        clock = (self.dt, self.steps, self.trace_tau, tuple(self.phases.items()))
        timed = [group.name for group in self._wiring.groups if group.signals or not group.threshold]
        tables = tuple(network.groups[name] for name in timed if name in network.groups)
        shown = self.stimulus, *(table.tobytes() for table in self.stimulus_tables.values() if self.phases)
        return self.schedule.text, clock, shapes, matrices, tables, network.projections, shown

    @property
    def attributes(self) -> dict[str, Any]:
        """What results say of where they came from."""
        network = self._network
        settings = {name: getattr(network, name) for name in ("dt", "window", "trace_tau", "goal")}
        if self.phases:
            settings["phases"] = json.dumps(dict(network.episode))
        return {"model": network.name, "network": network.json, **settings}

    @property
    def _arrows(self) -> Arrows:
        return self.keep("arrows", lambda: Arrows(self.schedule, self.slices, self.sizes, self.synapses))

    @property
    def graph(self) -> Graph:
        """Whose spike can change whose. Inputs, and relays for rewards, are nodes after the neurons."""
        return self._arrows.graph

    @property
    def edges_by_influence(self) -> list[tuple[Influence, slice]]:
        """The stretches of the graph's edges. Where one end acts on the other, there is an edge a synapse."""
        return self._arrows.by_influence

    @property
    def loop_steps(self) -> np.ndarray:
        """For each neuron, the fewest steps after which its spike can change its drive, or infinity."""
        return self.keep("loop steps", self._loop_steps)

    def _loop_steps(self) -> np.ndarray:
        if not self.graph.on_cycle.any():
            return np.full(self.size, np.inf)
        return self.graph.shortest_loops(self.edge_lags())[: self.size]

    def edge_lags(self) -> np.ndarray:
        """For each edge of the graph, the fewest steps in which its source can move its target."""
        delays = [
            (edges, reduce(np.minimum, map(self.delay_steps, carriers)))
            for influence, edges in self.edges_by_influence
            if (carriers := self._sole_carriers(influence))
        ]
        longest = max((steps.max(initial=0) for _, steps in delays), default=0)
        lags = np.zeros(len(self.graph.edges), np.min_scalar_type(longest + 1))
        for edges, steps in delays:
            lags[edges] = steps
            lags[edges] += 1  # the target's threshold sees it a step later
        return lags

    def _sole_carriers(self, influence: Influence) -> list[Pathway]:
        """The pathways of the source's spikes, if nothing else of the source reaches the target."""
        schedule, ends = self.schedule, influence.ends
        pathways = [pathway for pathway in schedule.pathways if pathway.ends == ends]
        every_step = Pathway(ends, "", schedule.by_name[ends.synapse].statements)
        places = [place for pathway in (*pathways, every_step) for place in pathway.places]
        if any(place.side == "pre" and place[1:] in schedule.changing for place in places):
            return []
        is_forward = (influence.cause, influence.affected) == ("pre", "post")
        return [pathway for pathway in pathways if pathway.event == "pre" and is_forward]
