"""Synapses from one layer or input to a layer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from ..support.checks import choice, number, shown, whole
from .frozen import WHEN_SET, Description, Table, identifier, mapping
from .listing import BySource, Synapses, random_pairs
from .plasticity import Plasticity
from .synapse import Synapse
from .units import NONE, TIME, Quantity, Signal, as_quantity

MAX_SYNAPSES = 200_000_000


@dataclass(frozen=True, eq=False)
class Listed(Description):
    """Weights as a list of synapses, in which a pair may come twice. `data` is one weight, or one each."""

    shape: tuple[int, int]
    row: np.ndarray
    col: np.ndarray
    data: Quantity

    def __post_init__(self) -> None:
        self._settle(shape=tuple(whole("synapses' shape", size, 1) for size in self.shape))
        for ends, size in zip((self.row, self.col), self.shape, strict=True):
            fits = ends.dtype.kind in "iu" and ends.ndim == 1 and ends.shape == self.row.shape
            if not fits or ends.min(initial=0) < 0 or ends.max(initial=0) >= size:
                raise ValueError(f"the synapses' ends do not fit the shape {self.shape}; list them again")
        if self.data.value.shape not in ((), self.row.shape) or (self.col[1:] < self.col[:-1]).any():
            raise ValueError("the synapses are out of order, or lack weights; list them by source")


@dataclass(frozen=True, eq=False)
class Projection(Description):
    """Synapses from a layer or an input to a layer.

    Parameters
    ----------
    source, target : str
        Their names.
    weights : matrix or one value
        A (target, source) matrix, dense or SciPy sparse (then in SI units), in which 0 means no synapse. With
        one value, each pair of different neurons is connected with `probability`.
    kind : {"trace", "delta"}
        "trace" makes the target's parameter `variable` the weighted sum of the sources' traces, in Hz.
        "delta" adds the weight to `variable` at each spike.
    variable : str
        By default `current` for "trace", and `v` for "delta".
    delay : time or matrix
        Whole steps. With sparse weights it may be a list: one for each synapse, by source and then target.
    probability : float
        Of each synapse, where `weights` is one value.
    spread : one value
        The standard deviation of such weights, which are normal.
    seed : int
        For those two draws.
    name : str
        By default, "source_to_target".
    plasticity : Plasticity, optional
        What the synapses and their neurons compute besides.
    synapse : Synapse, optional
        A model of the synapses' own, in place of `kind` and `variable`. Its target may be another projection.
    delays : mapping
        For some of that model's pathways, by name, a delay of their own.

    Examples
    --------
    >>> sc.Projection("first", "second", [[0.5, 0.0], [0.1, 0.2]], kind="delta", delay="1 ms").name
    'first_to_second'
    """

    source: str
    target: str
    weights: Any
    kind: str = "trace"
    variable: str = ""
    delay: Any = 0.0
    probability: float = 1.0
    spread: Any = 0.0
    seed: int = 0
    name: str = ""
    plasticity: Plasticity | None = None
    synapse: Synapse | None = field(default=None, metadata=WHEN_SET)
    delays: Mapping[str, Any] = field(default_factory=dict, metadata=WHEN_SET)

    def __post_init__(self) -> None:
        pair = f"{identifier('source', self.source)}_to_{identifier('target', self.target)}"
        name = identifier("projection name", self.name or pair[:64])
        choice(f"{name}.kind", self.kind, ("trace", "delta"))
        weights = self.weights
        if hasattr(weights, "tocoo"):
            by_source = weights.tocsc(copy=True)
            by_source.sum_duplicates()
            entries = by_source.tocoo()
            weights = Listed(
                entries.shape, entries.row, entries.col, as_quantity(f"{name}.weights", entries.data)
            )
        elif not isinstance(weights, Listed):
            weights = as_quantity(f"{name}.weights", weights)
        if not isinstance(self.plasticity, Plasticity | None):
            raise TypeError(f"{name}.plasticity is {shown(self.plasticity)}; give a Plasticity")
        if not isinstance(self.synapse, Synapse | None):
            raise TypeError(f"{name}.synapse is {shown(self.synapse)}; give a Synapse")
        if self.synapse and self.variable:
            raise ValueError(f"{name} has a synapse and a variable; drop the variable, and name it in on_pre")
        self._settle(
            name=name,
            weights=weights,
            variable=self.variable or ("" if self.synapse else "current" if self.kind == "trace" else "v"),
            delay=as_quantity(f"{name}.delay", self.delay, TIME),
            probability=number(f"{name}.probability", self.probability, 0, 1),
            spread=as_quantity(f"{name}.spread", self.spread),
            seed=whole(f"{name}.seed", self.seed),
        )
        named = [pathway[0] for pathway in self.synapse.pathways] if self.synapse else []
        delays = mapping(f"{name}.delays", self.delays).items()
        self._settle(
            delays=Table(
                {
                    choice(f"{name}.delays: pathway", key, named): as_quantity(key, v, TIME)
                    for key, v in delays
                }
            )
        )
        if self.spread.value.ndim or self.spread.value < 0:
            raise ValueError(f"{name}.spread is {self.spread}; give one value, at least 0")
        if self.shape and (self.probability != 1 or self.spread.value):
            raise ValueError(f"{name} has a weight matrix; drop probability and spread, or give one weight")

    @property
    def given_dims(self) -> tuple[float, ...]:
        """The unit in which the weights were given."""
        return (self.weights.data if isinstance(self.weights, Listed) else self.weights).dims

    @property
    def has_one_weight(self) -> bool:
        """Whether all synapses start from the same weight."""
        given = self.weights.data if isinstance(self.weights, Listed) else self.weights
        return not given.value.ndim and not self.spread.value

    def delay_of(self, pathway: str, side: str) -> np.ndarray:
        """A pathway's delay. One that follows the target's spikes has none, unless `delays` names it.

        Parameters
        ----------
        pathway : str
            Its name.
        side : {"pre", "post"}
            Whose spikes it follows.

        Returns
        -------
        ndarray
            In seconds.
        """
        return self.delays[pathway].value if pathway in self.delays else self.delay.value * (side == "pre")

    @property
    def changes_own_weights(self) -> bool:
        """Whether its synapse model, or a plasticity that is not frozen, writes to the weights."""
        plastic = self.plasticity is not None and not self.plasticity.frozen
        return plastic or (self.synapse is not None and self.synapse.changes_weight)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the weights as given: (target, source), or () for one number."""
        return self.weights.shape if isinstance(self.weights, Listed) else self.weights.value.shape

    def check(self, sources: int, targets: int, dims: tuple[float, ...] = NONE) -> None:
        """Raise unless the weights fit the layers, and have the right unit.

        Parameters
        ----------
        sources, targets : int
            The sizes of the source and the target.
        dims : tuple of float, optional
            The unit that the weights need, as powers of the SI base units. By default none.
        """
        shapes = {"weights": self.shape}
        settings = {"delay": self.delay, **self.delays, **(self.synapse.parameters if self.synapse else {})}
        for setting, value in settings.items():
            one_each = isinstance(self.weights, Listed) and value.value.shape == self.weights.row.shape
            shapes[setting] = () if one_each or isinstance(value, Signal) else value.value.shape
        for setting, shape in shapes.items():
            if shape not in ((), (targets, sources)):
                raise ValueError(
                    f"{self.name}.{setting} has shape {shape}; give one value or a (target, source)"
                    f" matrix of shape {(targets, sources)}"
                )
        if not self.shape and sources * targets * self.probability > MAX_SYNAPSES:
            raise ValueError(f"{self.name} has over {MAX_SYNAPSES:,} synapses; lower its probability")
        if not isinstance(self.weights, Listed):  # SciPy's matrices hold no units: they are SI
            as_quantity(f"{self.name}.weights", self.weights, dims)
        as_quantity(f"{self.name}.spread", self.spread, dims)

    def synapses(self, sources: int, targets: int) -> Synapses:
        """List the synapses.

        One of weight 0 is left out, unless a plasticity may change it or a model was asked for it.

        Parameters
        ----------
        sources, targets : int
            The sizes of the source and the target.

        Returns
        -------
        Synapses
            Each synapse's source, target and weight, among others.
        """
        listed = by_source(self, sources, targets)
        return Synapses(listed.source, listed.target, np.array(listed.weight))


@lru_cache(maxsize=8)
def by_source(projection: Projection, sources: int, targets: int) -> BySource:
    """What `Projection.synapses` lists."""
    weights = projection.weights
    if isinstance(weights, Listed):
        starts = weights.col.searchsorted(np.arange(sources + 1, dtype=np.result_type(weights.col, np.int32)))
        target, weight = weights.row.astype(np.int32, copy=False), weights.data.value
    elif projection.shape:
        starts = np.arange(sources + 1) * targets
        target, weight = np.tile(np.arange(targets, dtype=np.int32), sources), weights.value.T.ravel()
    else:
        random = np.random.default_rng([projection.seed, *projection.name.encode()])
        starts, target = random_pairs(
            random, projection.probability, sources, targets, projection.source == projection.target
        )
        spread = projection.spread.value
        weight = random.normal(weights.value, spread, len(target)) if spread else weights.value
    dense = bool(projection.shape) and not isinstance(weights, Listed)
    zeros_stay = not dense if projection.synapse else projection.plasticity
    if zeros_stay or weight.all():
        return BySource(starts, target, np.broadcast_to(weight, target.shape))
    weight = np.broadcast_to(weight, target.shape)
    kept = np.flatnonzero(weight)
    return BySource(kept.searchsorted(starts), target[kept], weight[kept])
