"""The Brian2 object that turns a user's NeuronGroup into trials."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from brian2 import BrianObject, NeuronGroup, SpatialNeuron, Subgroup

from ..model.units import seconds, whole_steps
from ..support import brian
from ..support.brian import whole_group
from ..support.checks import shown
from ..trials.table import assemble
from .audit import Audit, audit
from .density import Followed
from .inputs import chosen_neurons, reward_and_stimulus
from .plan import plan_for
from .reading import inlined, random_calls
from .schedule import LAST, SlotTable
from .slots import Slot
from .spread import Spread
from .tally import log_of, tally_for, whole_windows
from .verdict import feedback, record_problems
from .wiring import hidden_wiring


def attach(group: Any, window: Any, neurons: Any = None, trace_tau: Any = 0.04) -> Recorder:
    """Record trials from a Brian2 group of your own. Add the recorder to your network, and run that.

    The network's spikes and random numbers are the same with it as without.

    Parameters
    ----------
    group : brian2.NeuronGroup or a slice of one
        Its dt, reset and `run_regularly` code must be final. Synapses may come later.
    window : time
        A whole number of steps. A plain number is seconds.
    neurons : sequence of int, optional
        Indices into `group`. By default, all.
    trace_tau : time
        The time constant that filters spikes into traces.

    Returns
    -------
    Recorder
        After the run, its method `trials(reward)` gives the trials.

    Examples
    --------
    >>> import brian2 as b2
    >>> b2.prefs.codegen.target = "numpy"
    >>> cells = b2.NeuronGroup(3, "dv/dt = 60*Hz : 1", threshold="v > 1", reset="v = 0", method="euler")
    >>> recorder = sc.attach(cells, window="20 ms")
    >>> b2.Network(cells, recorder).run(100 * b2.ms)
    >>> recorder.trials(lambda spikes: spikes[:, 0]).drive.shape
    (1, 5, 3)
    """
    whole = whole_group(group) if isinstance(group, Subgroup) else group
    if not isinstance(whole, NeuronGroup) or isinstance(whole, SpatialNeuron):
        raise TypeError(
            f"group is {shown(group)}; give a Brian2 NeuronGroup of point neurons, or a slice of one"
        )
    if not isinstance(group.events.get("spike"), str):
        raise ValueError(f"group {group.name} never spikes; give it a threshold, such as 'v > 1'")
    if "gsl" in str(whole.method_choice):
        raise ValueError(
            f"group {group.name} uses a GSL method, which can't be followed; use one such as 'rk4'"
        )
    steps = whole_steps("window", seconds("window", window), float(group.clock.dt_))
    return Recorder(group, steps, chosen_neurons(neurons, len(group)), seconds("trace_tau", trace_tau))


class Recorder(BrianObject):
    """Made by `attach`. Windows lie on a grid from t = 0, and only whole ones are kept."""

    add_to_magic_network = True

    def __init__(self, group: Any, steps: int, neurons: np.ndarray, trace_tau: float) -> None:
        # Last in the schedule, so the network prepares it once the user's code is complete.
        super().__init__(clock=group.clock, when="after_end", order=2 * LAST, name="trial_recorder*")
        self.add_dependency(group)
        self._whole, self._start, self._neurons = whole_group(group), group.start, neurons
        self._steps, self._dt, self._trace_tau = steps, float(group.clock.dt_), trace_tau
        self._plan = plan = plan_for(self._whole)
        copies = {f"gap_{name}": name for name in plan.touched} | {
            f"kept_{name}": name for name in plan.gated
        }
        types = {
            copy: np.result_type(group.variables[name].dtype, np.float32) for copy, name in copies.items()
        }
        self._tally = tally_for(
            self._whole, np.sort(neurons) + group.start, steps, types, f"{self.name}_tally"
        )
        self._tally.set_event_schedule("close", "after_end", LAST)
        self._log = log_of(self._tally)
        self._schedule = SlotTable(self.name, self._whole)
        self._spread = Spread(f"{self.name}_spread", group.clock)
        self.contained_objects.extend([self._tally, self._log, self._spread, *self._schedule.slots])
        self._objects: list[Any] = []
        self._problems: dict[tuple[range, str], None] = {}

    def before_run(self, run_namespace: Any) -> None:
        group, plan = self._whole, self._plan
        if group.clock.dt_ != self._dt or plan_for(group) != plan or not self._schedule.is_current(plan):
            raise ValueError(
                f"the dt or code of {group.name} changed after attach; attach once they are final"
            )
        threshold = group.thresholder["spike"]
        if not threshold.active:
            raise ValueError(f"group {group.name} is inactive; deactivate its recorder too")
        if plan.margin and (
            calls := random_calls(inlined(group.events["spike"], group.variables), threshold)
        ):
            plan = replace(plan, margin="", problem=f"no usable margin: the threshold calls {min(calls)}()")
        objects = self._within_windows()
        self._objects = list(dict.fromkeys([*self._objects, *objects]))
        mirrored = [runner for runner in self._schedule.mirrored if runner.active]
        known = [*mirrored, threshold, group.resetter.get("spike")]
        found = (
            audit(group, plan, mirrored, [o for o in objects if o not in known]) if plan.margin else Audit()
        )
        self._problems |= dict.fromkeys([(range(len(group)), plan.problem), *found.problems])
        some = len(self._neurons) < len(group)
        self._schedule.fill(plan, found, self._tally, some, self._trace_tau, run_namespace)
        self._spread.watch(objects, run_namespace)

    def _within_windows(self) -> list[Any]:
        """The user's active objects, less those that act only at the start of windows."""
        objects = brian.fellow_objects(self)
        integration = objects.index(self._whole.state_updater)

        def between_windows(place: int, item: Any) -> bool:
            windows = brian.ticks(item.clock) / (self._steps * self._dt)
            on_grid = np.all(abs(windows - np.rint(windows)) < 1e-9 * np.maximum(windows, 1))
            return place < integration and not item.contained_objects and bool(on_grid)

        return [
            item
            for place, item in enumerate(objects)
            if item.active and not isinstance(item, Slot) and not between_windows(place, item)
        ]

    def trials(self, reward: Any = None, stimulus: Any = None, lag: int = 0) -> xr.Dataset:
        """The trials so far.

        Parameters
        ----------
        reward : array_like or function, optional
            One value a window, or a function of `trace`, `spikes` and `stimulus`. A Series or DataArray that
            is labelled with window numbers or times is taken in their order.
        stimulus : array_like, optional
            A whole-number label for each window.
        lag : int
            The reward for window t is the one given for window t + lag.

        Returns
        -------
        xarray.Dataset
            Trials, for `estimate`.
        """
        if not self._objects:
            raise ValueError("the recorder has not run; add it to your Network and call run first")
        window, indices = self._steps * self._dt, self._neurons + self._start
        first, rows = whole_windows(self._tally, self._log, self._steps, len(indices))
        columns = np.argsort(np.argsort(indices))
        peak, spikes, trace = (rows[name].take(columns, axis=1) for name in ("peak", "fired", "trace"))
        reasons = [
            [
                next((why for where, why in self._problems if why and index in where), "")
                for index in indices.tolist()
            ],
            record_problems(peak, spikes, self._tally.variables["runaways"].get_value()[indices]),
        ]
        peak[peak == -np.inf] = np.nan
        arrays = {"drive": peak[None], "spikes": spikes[None], "trace": trace[None]}
        arrays |= reward_and_stimulus(arrays, reward, stimulus, lag, first * window, window)
        if hidden := hidden_wiring(self._objects):
            reasons.append([hidden] * len(indices))
            echo = np.full(len(indices), np.nan)
        else:
            arrays["connections"], echo, looped = feedback(
                self._objects,
                Followed(self._whole, self._start, self._neurons, peak, spikes),
                self._spread,
                window,
            )
            reasons.append(looped)
        arrays["threshold"] = np.zeros(len(indices))
        arrays["drive_problem"] = np.array(
            [next(filter(None, each), "") for each in zip(*reasons, strict=True)]
        )
        settings = {"window": window, "dt": self._dt, "start": first * window, "duration": len(peak) * window}
        coords = {"neuron": self._neurons, "echo": ("neuron", echo)}
        return assemble(arrays, coords, {**settings, "trace_tau": self._trace_tau, "lag": int(lag)})
