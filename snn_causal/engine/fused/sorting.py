"""Sorting a route's synapses into lists: one for each triggering element, part and delay."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ...build.model import Model
from .compiler.program import Program
from .compiler.route import Route

SHORT_LIST = 128  # synapses of one source in one part


class Split(NamedTuple):
    """How a tile is made up: its lanes, its parts, and each group's elements in a part."""

    lanes: int
    parts: int
    shares: Mapping[str, int]


class Lists(NamedTuple):
    """The lists of some triggering elements, in one lane."""

    counts: np.ndarray  # of synapses, over (element, part, delay), flattened
    synapses: np.ndarray  # their numbers, list after list
    ends: dict[str, np.ndarray]  # and their neurons on each side; the owner's count from their part's first


def delays_of(model: Model, route: Route) -> np.ndarray:
    """The different delays of a route's synapses, in steps and in rising order."""

    def find() -> np.ndarray:
        if not model.sizes[route.pathway.ends.synapse]:
            return np.zeros(0, int)
        steps = model.delay_steps(route.pathway) if route.stage == "spikes" else np.zeros(1, int)
        return np.flatnonzero(np.bincount(steps if steps.strides[0] else steps[:1]))

    return model.keep(("delays", route), find)


def orders_by_part(model: Model, program: Program, split: Split) -> dict[str, np.ndarray]:
    """For some projections that change, which synapse lies at each place of their rows: part after part.

    The others lie by source. Where lists are short, most cache lines would then hold synapses of several
    parts, and would pass to and fro between the cores.
    """
    orders = {}
    for name, code in program.groups.items():
        if not (ends := code.group.ends) or split.parts == 1:
            continue
        owners = {route.owner for route in program.routes if route.pathway.ends.synapse == name}
        lists = model.sizes[ends.pre] * split.parts
        if owners == {"post"} and 0 < model.sizes[name] < SHORT_LIST * lists:
            parts = model.synapses[name].target // split.shares[ends.post]
            spare = np.arange(model.sizes[name], split.parts * split.shares[name])
            orders[name] = np.concatenate([parts.argsort(kind="stable"), spare], dtype=np.int32)
    return orders


def lists_of(model: Model, route: Route, split: Split) -> Iterator[Lists]:
    """A route's lists, a few sources at a time where they go by source."""
    pathway, parts, delays = route.pathway, split.parts, delays_of(model, route)
    synapses = model.synapses[pathway.ends.synapse]
    steps = model.delay_steps(pathway) if len(delays) > 1 else None
    in_blocks = pathway.event == "pre" and split.lanes == 1
    for block in synapses.blocks() if in_blocks else [synapses.whole]:
        own = block.synapses
        ends = {"pre": synapses.sources(block), "post": synapses.target[own]}
        triggering, triggers = {
            "pre": (ends["pre"] - block.sources.start, len(block.sources)),
            "post": (ends["post"], model.sizes[pathway.ends.post]),
            "rewarded": (np.zeros_like(ends["pre"]), 1),  # every such spike reaches every synapse
        }[pathway.event]
        lists = triggering.astype(np.int64)
        if parts > 1:
            share = split.shares[getattr(pathway.ends, route.owner)]
            part = ends[route.owner] // share
            ends[route.owner] = ends[route.owner] - part * share
            lists = lists * parts + part
        lists *= len(delays)
        if steps is not None:
            lists += delays.searchsorted(steps[own])
        order = _stable_order(lists)
        yield Lists(
            np.bincount(lists, minlength=triggers * parts * len(delays)),
            np.arange(own.start, own.stop)[order],
            {side: elements[order] for side, elements in ends.items()},
        )


def _stable_order(keys: np.ndarray) -> np.ndarray | slice:
    if (keys[1:] >= keys[:-1]).all():
        return slice(None)
    return np.argsort(keys.astype(np.min_scalar_type(keys.max())), kind="stable")  # 16 bits sort far sooner
