"""Stimuli: values of parameters that change from one window, or one phase of an episode, to the next."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..support.checks import choice, shown, whole
from .frozen import Description, Table, mapping
from .inputs import Input
from .layer import Layer
from .units import Signal, as_quantity


@dataclass(frozen=True, eq=False)
class Stimulus(Description):
    """One of several stimuli in each window, or in each episode of a network that has them.

    Parameters
    ----------
    values : mapping
        For a parameter, as "layer.name", a row for each stimulus: one value, or one a neuron. With
        "layer.name.phase", they hold only in that phase of an episode.
    order : {"random", "cycle"} or sequence of int
        How each stimulus is chosen. A list of their numbers is repeated from its start when it ends.
    rest : bool
        Start each window from the starting state, and drop the spikes that are still on their way.
    hold : int
        For how many windows, or episodes, each stimulus stays.

    Examples
    --------
    >>> sc.Stimulus({"cells.x": [0, 2, 4]}, order="cycle").count
    3
    """

    values: Mapping[str, Any] = field(default_factory=dict)
    order: Any = "random"
    rest: bool = False
    hold: int = 1

    def __post_init__(self) -> None:
        if not isinstance(self.rest, bool):
            raise TypeError(f"stimulus.rest is {shown(self.rest)}; give true or false")
        given = mapping("stimulus.values", self.values)
        tables = {key: as_quantity(f"stimulus {key}", rows) for key, rows in given.items()}
        shapes = {table.value.shape for table in tables.values()}
        if any(len(shape) not in (1, 2) or 0 in shape for shape in shapes) or len({s[0] for s in shapes}) > 1:
            raise ValueError(f"stimulus.values have shapes {sorted(shapes)}; give each one row a stimulus")
        self._settle(values=Table(tables), hold=whole("stimulus.hold", self.hold, 1))
        if isinstance(self.order, str) or np.ndim(self.order) != 1 or not len(self.order):
            choice("stimulus.order", self.order, ("random", "cycle"))
        else:
            labels = np.asarray(self.order).tolist()
            self._settle(order=tuple(whole("stimulus.order", label, 0, self.count - 1) for label in labels))

    @cached_property
    def sequence(self) -> np.ndarray | None:
        """The stimuli's numbers in the order in which they repeat, unless that is random."""
        return (
            None
            if self.order == "random"
            else np.array(range(self.count) if self.order == "cycle" else self.order)
        )

    @cached_property
    def count(self) -> int:
        """The number of stimuli, which is 0 for a network that has none."""
        return max((len(table.value) for table in self.values.values()), default=0)


def stimulus_tables(
    stimulus: Stimulus, groups: Mapping[str, Layer | Input], phases: list[str]
) -> dict[tuple[str, str], np.ndarray]:
    """What `Network.stimulus_tables` holds. In a phase that no key sets, a parameter has its own value."""
    tables: dict[tuple[str, str], np.ndarray] = {}  # over (stimulus, phase, neuron or 1)
    for key in sorted(stimulus.values, key=lambda key: key.count(".")):  # a phase's keys have the last word
        owner, parameter, phase = [*key.split(".", 2), "", ""][:3]
        group = groups[choice(f"stimulus {key}: layer", owner, groups)]
        name = group.parameter(parameter)
        own = group.values[name]
        rows = as_quantity(f"stimulus {key}", stimulus.values[key], own.dims).value
        if rows.shape[1:] not in ((), (1,), (group.size,)):
            raise ValueError(f"stimulus {key} has rows of {rows.shape[1]}; give 1 or {group.size} values")
        rows = rows.reshape(len(rows), 1, -1)
        place = owner, "refractory_period" if name == "refractory" else name
        if not phase:
            tables[place] = rows.repeat(max(len(phases), 1), axis=1)
            continue
        if not phases or isinstance(own, Signal):
            lacking = f"{owner}.{name} has no one value of its own" if phases else "there is no episode"
            raise ValueError(f"stimulus {key} is for a phase, but {lacking}; give one, or drop .{phase}")
        is_shown = np.array(phases)[:, None] == choice(f"stimulus {key}: phase", phase, phases)
        tables[place] = np.where(is_shown, rows, tables.get(place, own.value))
    return {place: table.reshape(-1, table.shape[2]) for place, table in tables.items()}
