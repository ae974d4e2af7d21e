"""A whole network, with its reward and its clock."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from typing import Any

import numpy as np

from ..support.checks import choice, number, shown, whole
from .episodes import check_phases_read, checked_episode, phases_of
from .frozen import WHEN_SET, Description, Table, mapping
from .inputs import Input, SpikeTimes
from .layer import Layer
from .learning import Learning
from .listing import BySource, Synapses
from .printing import describe
from .projection import Projection, by_source
from .reward import Expression, reads
from .settings import changed
from .stimulus import Stimulus, stimulus_tables
from .units import TIME, Quantity, seconds, whole_steps

_KINDS = {"layers": "Layer", "projections": "Projection", "inputs": "Poisson or SpikeTimes"}


@dataclass(frozen=True, eq=False, repr=False)
class Network(Description):
    """Layers, their inputs and projections, and the reward of each window or episode.

    Parameters
    ----------
    layers : sequence of Layer
        Neurons are numbered through them, in order.
    reward : function, Expression or str
        A function names what it reads: `trace` and `spikes` over (window, neuron), and `stimulus`,
        `common_noise` and `shared_spikes` over (window,). It returns one number a window.
    projections : sequence of Projection
    inputs : sequence of Poisson or SpikeTimes
    stimulus : Stimulus
    dt, window, trace_tau : time
        The step; the stretch that gives one trial; and the time constant that filters spikes into traces.
        A plain number is seconds.
    reward_noise : float
        The standard deviation of normal noise that is added to the reward.
    reward_lag : int
        How many windows late the reward arrives.
    goal : {"maximize", "minimize"}
        What `learn` does with the reward. An effect is always on the number as written.
    learning : Learning
        Which weights learn, and how fast.
    name : str
        For results and pictures.
    in_flight : mapping
        For a layer or input, rows of (neuron, steps ago): earlier spikes that are still on their way.
    episode : time, or mapping of phases to times
        A trial of many windows. It starts from rest, has one stimulus, and gets one reward at its end. That
        reads the episode's `spikes` and last `trace`, or one phase's, as in `spikes_choice`. A function may
        also read `spikes_by_window` and `trace_by_window`, over (episode, window, neuron).

    Examples
    --------
    >>> network = sc.Network([sc.Layer("pair", 2, correlation=0.5)], "trace[0] - trace[1]")
    >>> network.set(window="50 ms").steps
    50
    """

    layers: Sequence[Layer]
    reward: Any
    projections: Sequence[Projection] = ()
    inputs: Sequence[Input] = ()
    stimulus: Stimulus = field(default_factory=Stimulus)
    dt: Any = 0.001
    window: Any = 0.02
    trace_tau: Any = 0.04
    reward_noise: float = 0.0
    reward_lag: int = 0
    goal: str = "maximize"
    learning: Learning = field(default_factory=Learning)
    name: str = "network"
    in_flight: Mapping[str, Any] = field(default_factory=dict, metadata=WHEN_SET)
    episode: Any = field(default=None, metadata=WHEN_SET)

    def __post_init__(self) -> None:
        for name, kind in (("layers", Layer), ("projections", Projection), ("inputs", Input)):
            parts = getattr(self, name)
            if not isinstance(parts, list | tuple) or not all(isinstance(part, kind) for part in parts):
                raise TypeError(f"{name} is {shown(parts)}; give a list of {_KINDS[name]}")
            self._settle(**{name: tuple(parts)})
        if not self.layers:
            raise ValueError("layers is empty; give at least one")
        names = [part.name for part in self.parts] + ["reward", "stimulus", "learning", "common"]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(
                f"the name {repeated[0]!r} is taken; give each layer, input and projection its own"
            )
        reward = Expression(self.reward) if isinstance(self.reward, str) else self.reward
        if not callable(reward):
            raise TypeError(f"reward is {shown(reward)}; give a function or an expression")
        reads(reward)
        self._settle(
            reward=reward,
            **{name: seconds(name, getattr(self, name)) for name in ("dt", "window", "trace_tau")},
            reward_noise=number("reward_noise", self.reward_noise, 0),
            reward_lag=whole("reward_lag", self.reward_lag),
            goal=choice("goal", self.goal, ("maximize", "minimize")),
        )
        self._settle(steps=whole_steps("window", self.window, self.dt))
        for layer in self.layers:
            if "refractory" in layer.values:
                whole_steps(f"{layer.name}.refractory", layer.values["refractory"].value, self.dt)
            elif (period := layer.values.get(layer.neuron.refractory)) and period.dims == TIME:
                whole_steps(f"{layer.name}.{layer.neuron.refractory}", period.value, self.dt)
        for projection in self.projections:
            self._check_projection(projection)
        self._settle(episode=checked_episode(self.episode))
        check_phases_read(self.reward, self.phases)
        self._check_inputs()
        given = mapping("in_flight", self.in_flight)
        self._settle(
            in_flight=Table({name: self._checked_spikes(name, rows) for name, rows in given.items()})
        )

    def _checked_spikes(self, name: str, given: Any) -> np.ndarray:
        size, rows = self.groups[choice("in_flight: group", name, self.groups)].size, np.asarray(given)
        fits = rows.dtype.kind in "iu" and rows.ndim == 2 and rows.shape[1] == 2
        if not fits or not ((rows >= [0, 1]) & (rows < [size, 2**24])).all():
            raise ValueError(
                f"in_flight.{name} is {shown(given)}; give rows of (neuron, steps ago from 1 on)"
            )
        return np.unique(rows, axis=0)

    def _check_projection(self, projection: Projection) -> None:
        name = projection.name
        source = self.groups[choice(f"{name}.source", projection.source, self.groups)]
        layers = {layer.name: layer for layer in self.layers}
        earlier = self.projections[: [each.name for each in self.projections].index(name)]
        others = [each.name for each in earlier if each.synapse and projection.synapse]
        choice(f"{name}.target", projection.target, [*layers, *others])
        if not projection.synapse:
            target = layers[projection.target]
            kinds = ("parameter",) if projection.kind == "trace" else ("parameter", "differential")
            open_to = [eq.name for eq in target.neuron.parsed if eq.kind in kinds]
            received = target.values[choice(f"{name}.variable", projection.variable, open_to)]
            if projection.kind == "trace" and received.value.any():
                raise ValueError(
                    f"{target.name}.{projection.variable} is {received}, but {name} sets it; leave it at 0"
                )
        if projection.plasticity and projection.plasticity.rewarded:
            choice(f"{name}.plasticity.rewarded", projection.plasticity.rewarded, layers)
        projection.check(source.size, self._size_of(projection.target), self.weight_dims(projection))
        for delay in (projection.delay, *projection.delays.values()):
            whole_steps(f"{name}.delay", delay.value, self.dt)

    def _check_inputs(self) -> None:
        if not isinstance(self.stimulus, Stimulus):
            raise TypeError(f"stimulus is {shown(self.stimulus)}; give a Stimulus")
        if not isinstance(self.learning, Learning):
            raise TypeError(f"learning is {shown(self.learning)}; give a Learning")
        if self.episode and self.stimulus.rest:
            raise ValueError("stimulus.rest is true with episodes, which start from rest themselves; drop it")
        if self.episode and self.reward_lag:
            raise ValueError("reward_lag came with episodes; drop it, and end the episode with a delay")
        tables = self.stimulus_tables
        for source in self.inputs:
            if isinstance(source, SpikeTimes):
                whole_steps(f"{source.name}.period", source.period or 0, self.dt)
            if "rate" not in source.values:
                continue
            rates = tables.get((source.name, "rate"), source.values["rate"].value)
            if rates.min() < 0 or rates.max() * self.dt > 1:
                raise ValueError(
                    f"{source.name}.rate spans {rates.min():g} to {rates.max():g} Hz; keep it from 0 to"
                    f" 1/dt = {1 / self.dt:g} Hz"
                )

    steps: int = field(init=False, default=0)  # in a window

    @property
    def parts(self) -> list[Layer | Input | Projection]:
        """The layers, inputs and projections."""
        return [*self.layers, *self.inputs, *self.projections]

    @cached_property
    def groups(self) -> dict[str, Layer | Input]:
        """All that spikes, by name."""
        spiking: list[Layer | Input] = [*self.inputs, *self.layers]
        return {group.name: group for group in spiking}

    @cached_property
    def slices(self) -> dict[str, slice]:
        """Each layer's place among the network's neurons."""
        ends = np.cumsum([layer.size for layer in self.layers]).tolist()
        return {
            layer.name: slice(end - layer.size, end) for layer, end in zip(self.layers, ends, strict=True)
        }

    @cached_property
    def size(self) -> int:
        """The number of neurons in all layers. Inputs don't count."""
        return sum(layer.size for layer in self.layers)

    @cached_property
    def phases(self) -> dict[str, range]:
        """The windows of each phase of an episode. A network without episodes has none."""
        return phases_of(self.episode, self.window)

    @cached_property
    def stimulus_tables(self) -> dict[tuple[str, str], np.ndarray]:
        """For each (group, parameter) that the stimulus sets, its values over (row, neuron or 1).

        There is a row for each stimulus or, in episodes, for each stimulus and then phase.
        """
        return stimulus_tables(self.stimulus, self.groups, list(self.phases))

    def weight_dims(self, projection: Projection) -> tuple[float, ...]:
        """The unit of a projection's weights.

        Parameters
        ----------
        projection : Projection
            One of this network's projections.

        Returns
        -------
        tuple of float
            The powers of the SI base units.
        """
        if projection.synapse:
            return projection.synapse.weight_dims(projection.given_dims)
        received = self.groups[projection.target].values[projection.variable]
        return (received * Quantity(np.ones(()), TIME) if projection.kind == "trace" else received).dims

    def synapses(self, projection: Projection) -> Synapses:
        """List a projection's synapses.

        Parameters
        ----------
        projection : Projection
            One of this network's projections.

        Returns
        -------
        Synapses
            Each synapse's source, target and weight, among others.
        """
        return projection.synapses(self.groups[projection.source].size, self._size_of(projection.target))

    def _size_of(self, target: str) -> int:
        if target in self.groups:
            return self.groups[target].size
        return len(synapses_of(self, next(each for each in self.projections if each.name == target)).target)

    def set(self, settings: Mapping[str, Any] | None = None, /, **more: Any) -> Network:
        """A copy with other settings.

        Parameters
        ----------
        settings, **more
            Values by key: a field of the network, a parameter of every layer that has it, or one part's,
            as in "first.tau", "weights[0]" or "forward.delay".

        Returns
        -------
        Network

        Examples
        --------
        >>> sc.presets.two_neuron().set({"weights[0]": 14}, correlation=0.9).layers[0].values["w"]
        [14, 9]
        """
        return changed(self, {**(settings or {}), **more})

    def to_brian2(self) -> Any:
        """The same model as a `brian2.Network`, on Brian2's own noise.

        Returns
        -------
        brian2.Network
            Its groups go by their names. The window's summaries are their variables `peak_drive`,
            `spike_count` and `spike_trace`.

        Examples
        --------
        >>> len(sc.presets.two_neuron().to_brian2()["neurons"])
        2
        """
        from ..engine.reference.export import export

        return export(self)

    def __eq__(self, other: object) -> bool:
        """Python functions have no content to compare, so they must be the same function."""
        return super().__eq__(other) and self.reward == other.reward  # type: ignore[attr-defined]

    __hash__ = Description.__hash__

    def __repr__(self) -> str:
        return describe(self)

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"


def synapses_of(network: Network, projection: Projection) -> BySource:
    """What `Network.synapses` lists, in less memory."""
    return by_source(projection, network.groups[projection.source].size, network._size_of(projection.target))
