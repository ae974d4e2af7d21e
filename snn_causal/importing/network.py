"""`from_brian2`: sorting a Brian2 network's objects, and refusing by name those that can't be taken."""

import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from ..attaching.recorder import Recorder
from ..model.learning import Learning
from ..model.network import Network
from ..support import brian
from ..support.checks import shown
from .groups import as_input, as_layer, links_of
from .synapses import SynapseOrder, as_projection, spikes_in_flight
from .translation import Surroundings, part_name, refusal

USUAL_SCHEDULE = ["start", "groups", "thresholds", "synapses", "resets", "end"]


def from_brian2(
    network: Any,
    reward: Any = "0",
    window: Any = 0.02,
    namespace: Mapping[str, Any] | None = None,
    *,
    learning: Learning | None = None,
) -> Network:
    """Turn a Brian2 network, in its present state, into one that `simulate`, `true_effect` and `learn` take.

    The original is left as it is. Each NeuronGroup becomes a layer of its name, and monitors are ignored.
    Constants become parameters that `Network.set` and sweeps can change.

    Parameters
    ----------
    network : brian2.Network
        For a script that makes none, give `Network(collect())`.
    reward : function, Expression or str
        As for `Network`. Neurons are numbered through the groups that spike, in the order of their names,
        and then through the others; the result's `slices` has each group's place.
    window : time
        A whole number of steps. A plain number is seconds.
    namespace : mapping, optional
        The constants and TimedArrays that the equations name. By default, the caller's variables.
    learning : Learning, optional
        Which Synapses `learn` may change, by their names, and within what bounds. By default all.

    Returns
    -------
    Network

    Examples
    --------
    >>> import brian2 as b2
    >>> cells = b2.NeuronGroup(5, "dv/dt = (mu - v)/(10*ms) : 1", threshold="v > 1", reset="v = 0")
    >>> network = sc.from_brian2(b2.Network(cells), "sum(spikes)", namespace={"mu": 1.5})
    >>> int(sc.simulate(network.set(mu=2), duration=1, progress=False).spikes.sum())
    710
    """
    b2 = brian.brian2()
    if not isinstance(network, b2.Network) or isinstance(network, b2.MagicNetwork):
        raise TypeError(f"network is {shown(network)}; give a brian2.Network, such as Network(collect())")
    if network.schedule != USUAL_SCHEDULE:
        raise refusal("the network", f"has the schedule {network.schedule}")
    names = b2.get_local_namespace(level=1) if namespace is None else namespace
    objects = _active_objects(network)
    neurons = sorted((each for each in objects if isinstance(each, b2.NeuronGroup)), key=_layer_order)
    inputs = [each for each in objects if isinstance(each, b2.PoissonGroup | b2.SpikeGeneratorGroup)]
    synapses = _in_running_order(
        [each for each in objects if isinstance(each, b2.Synapses) and (len(each) or each.summed_updaters)],
        objects,
    )
    if not neurons:
        raise ValueError("the network has no NeuronGroup; add one")
    runners = defaultdict(list)
    for runner in filter(_is_regular_code, objects):
        runners[brian.whole_group(runner.group).name].append(runner)
    parts = [each.name for each in (*neurons, *inputs, *synapses)]
    surroundings = Surroundings(names, float(neurons[0].clock.dt_), float(network.t_), runners, parts)
    for each in objects:
        _check(each, surroundings)
    _check_order_of_pathways(objects)
    orders = {each.name: SynapseOrder(each) for each in synapses}
    return Network(
        [as_layer(group, surroundings) for group in neurons],
        reward,
        [
            *(link for group in neurons for link in links_of(group, surroundings, objects)),
            *(as_projection(each, surroundings, orders, objects) for each in synapses),
        ],
        [as_input(group, surroundings) for group in inputs],
        dt=surroundings.dt,
        window=window,
        learning=learning or Learning(),
        name=part_name(network.name),
        in_flight=spikes_in_flight(synapses, surroundings),
    )


def _active_objects(network: Any) -> list[Any]:
    """In the order in which they run, less those that only watch."""
    b2 = brian.brian2()
    watchers = (b2.StateMonitor, b2.EventMonitor, b2.PopulationRateMonitor, Recorder)
    ignored = [each for each in network.sorted_objects if isinstance(each, watchers)]
    for each in ignored:  # the list grows as it is read
        ignored += each.contained_objects
    return [each for each in network.sorted_objects if each.active and each not in ignored]


def _layer_order(group: Any) -> tuple[Any, ...]:
    """Those that spike come first, and group_2 before group_10."""
    pieces = re.split(r"(\d+)", group.name)
    return "spike" not in group.events, [int(piece) if piece.isdigit() else piece for piece in pieces]


def _in_running_order(synapses: list[Any], objects: list[Any]) -> list[Any]:
    """By their first pathway or sum. Synapses onto synapses must follow those."""
    b2 = brian.brian2()

    def place(each: Any) -> tuple[bool, int]:
        running = [*each.summed_updaters.values(), *brian.pathways_of(each)]
        first = next((objects.index(runner) for runner in running if runner in objects), 0)
        return isinstance(each.target, b2.Synapses), first

    return sorted(synapses, key=place)


def _is_regular_code(item: Any) -> bool:
    """What `run_regularly` or a `(constant over dt)` equation made, or a PoissonInput."""
    is_runner = isinstance(item, brian.brian2().CodeRunner) and item.template == "stateupdate"
    return is_runner and item is not getattr(item.group, "state_updater", None)


def _check_order_of_pathways(objects: list[Any]) -> None:
    pathways = [
        each for each in objects if isinstance(each, brian.brian2().synapses.synapses.SynapticPathway)
    ]
    for early, late in pairwise(pathways):
        if (early.prepost, late.prepost) == ("post", "pre"):
            raise refusal(early.name, f"runs before {late.name}, out of the usual order")


def _check(item: Any, surroundings: Surroundings) -> None:
    b2 = brian.brian2()
    usual = {
        "stateupdate": "groups",
        "summed_variable": "groups",
        "threshold": "thresholds",
        "reset": "resets",
    }
    usual |= {"synapses": "synapses", "spikegenerator": "thresholds"}
    if isinstance(item, b2.SpatialNeuron):
        raise refusal(item.name, "is a SpatialNeuron", attachable=False)
    if isinstance(item, b2.NetworkOperation):
        raise refusal(item.name, "is a NetworkOperation, whose Python code can't run in the engine")
    if not isinstance(item, b2.Group | b2.CodeRunner) or type(item).run is not b2.BrianObject.run:
        raise refusal(item.name, f"is a {type(item).__name__}")
    if isinstance(item, b2.NeuronGroup) and set(item.events) - {"spike"}:
        raise refusal(item.name, f"has the event {min(set(item.events) - {'spike'})!r}")
    if not isinstance(item, b2.CodeRunner) or _is_regular_code(item):
        return
    if item.when != usual.get(item.template):
        raise refusal(item.name, f"runs at {item.when!r}, out of the usual order")
    if not np.isclose(item.clock.dt_, surroundings.dt, rtol=1e-9, atol=0):
        raise refusal(item.name, f"has dt = {item.clock.dt}, unlike the other groups")
