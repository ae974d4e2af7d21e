"""The recorder's state, and its record of each window. Brian2's store and restore cover both."""

from typing import Any

import numpy as np
from brian2 import EventMonitor, NeuronGroup

from .draws import MODULUS

PREFIX = "_rec_"  # statements that run on the user's group see the tally's variables under this
STATE = """
is_followed_neuron : boolean (constant)
peak : 1  # the follower's highest margin in this window
fired : integer  # spikes in this window
trace : 1
span : 1  # the real neuron's largest distance from threshold so far
lost : boolean  # the follower ran away in this window
runaways : integer  # windows in which it did
earlier_spike : 1  # lastspike before this window's spikes
stream : integer  # the private generator
was_free : boolean  # not_refractory, while it is lifted
steps : integer (shared)
first : integer (shared)
last : integer (shared)
"""


def tally_for(group: Any, followed: np.ndarray, steps: int, copies: dict[str, Any], name: str) -> Any:
    """State for each neuron of `group`, with one more variable for each name and type in `copies`."""
    counters = dict.fromkeys(("stream", "steps", "first", "last"), np.int64)
    tally = NeuronGroup(
        len(group),
        STATE + "\n".join(f"{copy} : 1" for copy in copies),
        events={"close": f"is_followed_neuron and t_in_timesteps % {steps} == {steps - 1}"},
        dtype={**dict.fromkeys(("peak", "trace", "span", "earlier_spike"), np.float64), **counters, **copies},
        clock=group.clock,
        codeobj_class=group.codeobj_class,
        name=name,
    )
    tally.add_attribute("group")  # Brian2 warns of an unused object unless it is part of another
    tally.group = name
    tally.variables["is_followed_neuron"].set_value(np.isin(np.arange(len(group)), followed))
    tally.variables["peak"].set_value(np.full(len(group), -np.inf))
    tally.variables["stream"].set_value(np.random.default_rng(0).integers(1, MODULUS, len(group)))
    # Laid out as Brian2 lays out the neurons that spiked, so that code can run on these alone.
    listed = np.zeros(len(group) + 1, np.int32)
    listed[: len(followed)], listed[-1] = followed, len(followed)
    tally.variables.add_array("_followedspace", size=len(listed), dtype=np.int32, values=listed)
    return tally


def log_of(tally: Any) -> Any:
    """One row for each followed neuron at each window's last step."""
    return EventMonitor(tally, "close", ("peak", "fired", "trace"), record=False, name=f"{tally.name}_log")


def shared_variables(tally: Any) -> dict[str, Any]:
    return {PREFIX + name: tally.variables[name] for name in tally.equations}


def whole_windows(tally: Any, log: Any, steps: int, neurons: int) -> tuple[int, dict[str, np.ndarray]]:
    """The first whole window's number, counted from t = 0, and the log over (window, neuron)."""
    seen, first, last = (int(tally.variables[name].get_value()[0]) for name in ("steps", "first", "last"))
    if seen and seen != last - first + 1:
        raise ValueError(
            f"the recorder saw {seen} of the {last - first + 1} steps since it started; keep it active"
            " throughout, or attach one for each stretch"
        )
    partial = int(first % steps > 0)
    rows = {
        name: log.variables[name].get_value().reshape(-1, neurons)[partial:] for name in log.record_variables
    }
    if not len(rows["peak"]):
        raise ValueError(f"the recorder saw {seen} steps and no whole window of {steps}; run for longer")
    return first // steps + partial, rows
