"""Synapses from one layer or input to a layer."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..support.checks import choice, number, shown, whole
from .frozen import WHEN_SET, Description, identifier
from .plasticity import Plasticity
from .synapse import Synapse
from .units import NONE, TIME, Quantity, as_quantity

MAX_SYNAPSES = 200_000_000


class Synapses(NamedTuple):
    """One entry a synapse, in SI units, ordered by source and then target."""

    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray
    delay: np.ndarray


@dataclass(frozen=True, eq=False)
class _Sparse:
    shape: tuple[int, int]
    row: np.ndarray
    col: np.ndarray
    data: Quantity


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
        Whole steps.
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
        A model of the synapses' own, in place of `kind` and `variable`.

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

    def __post_init__(self) -> None:
        pair = f"{identifier('source', self.source)}_to_{identifier('target', self.target)}"
        name = identifier("projection name", self.name or pair[:64])
        choice(f"{name}.kind", self.kind, ("trace", "delta"))
        weights = self.weights
        if hasattr(weights, "tocoo"):
            entries = weights.tocsc().tocoo(copy=True)
            entries.sum_duplicates()
            weights = _Sparse(
                entries.shape, entries.row, entries.col, as_quantity(f"{name}.weights", entries.data)
            )
        elif not isinstance(weights, _Sparse):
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
        if self.spread.value.ndim or self.spread.value < 0:
            raise ValueError(f"{name}.spread is {self.spread}; give one value, at least 0")
        if self.shape and (self.probability != 1 or self.spread.value):
            raise ValueError(f"{name} has a weight matrix; drop probability and spread, or give one weight")

    @property
    def given_dims(self) -> tuple[float, ...]:
        """The unit in which the weights were given."""
        return (self.weights.data if isinstance(self.weights, _Sparse) else self.weights).dims

    @property
    def changes_own_weights(self) -> bool:
        plastic = self.plasticity is not None and not self.plasticity.frozen
        return plastic or (self.synapse is not None and self.synapse.changes_weight)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.weights.shape if isinstance(self.weights, _Sparse) else self.weights.value.shape

    def check(self, sources: int, targets: int, dims: tuple[float, ...] = NONE) -> None:
        """Raise unless the weights fit layers of these sizes, and have the unit `dims`."""
        shapes = {"weights": self.shape, "delay": self.delay.value.shape}
        for setting, value in self.synapse.parameters.items() if self.synapse else ():
            listed = (
                value.value.ndim == 1 and value.value.shape == self.synapses(sources, targets).weight.shape
            )
            shapes[setting] = () if listed else value.value.shape
        for setting, shape in shapes.items():
            if shape not in ((), (targets, sources)):
                raise ValueError(
                    f"{self.name}.{setting} has shape {shape}; give one value or a (target, source)"
                    f" matrix of shape {(targets, sources)}"
                )
        if not self.shape and sources * targets * self.probability > MAX_SYNAPSES:
            raise ValueError(f"{self.name} has over {MAX_SYNAPSES:,} synapses; lower its probability")
        if not isinstance(self.weights, _Sparse):  # SciPy's matrices hold no units: they are SI
            as_quantity(f"{self.name}.weights", self.weights, dims)
        as_quantity(f"{self.name}.spread", self.spread, dims)

    @lru_cache(maxsize=8)  # noqa: B019
    def synapses(self, sources: int, targets: int) -> Synapses:
        """A synapse of weight 0 is left out, unless a plasticity may change it or a model was asked for it."""
        if isinstance(self.weights, _Sparse):
            order = np.lexsort((self.weights.row, self.weights.col))
            source, target = self.weights.col[order], self.weights.row[order]
            weight = self.weights.data.value[order]
        elif self.shape:
            source, target = np.indices((sources, targets)).reshape(2, -1)
            weight = self.weights.value.T.ravel()
        else:
            random = np.random.default_rng([self.seed, *self.name.encode()])
            source, target = np.divmod(_bernoulli(random, sources * targets, self.probability), targets)
            if self.source == self.target:
                source, target = source[source != target], target[source != target]
            weight = random.normal(self.weights.value, self.spread.value, len(source))
        dense = bool(self.shape) and not isinstance(self.weights, _Sparse)
        zeros_stay = not dense if self.synapse else self.plasticity
        kept = slice(None) if zeros_stay else weight != 0
        source, target = source[kept].astype(np.int32), target[kept].astype(np.int32)
        return Synapses(
            source,
            target,
            weight[kept],
            np.broadcast_to(self.delay.value, (targets, sources))[target, source],
        )


def _bernoulli(random: np.random.Generator, count: int, probability: float) -> np.ndarray:
    """The successes among `count` trials, found from the gaps between them, at no cost for failures."""
    if probability == 0:
        return np.zeros(0, np.int64)
    expected = count * probability
    gaps = random.geometric(probability, int(expected + 10 * expected**0.5) + 30)
    places = np.cumsum(gaps.clip(max=count + 1)) - 1
    return places[places < count]
