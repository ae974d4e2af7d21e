"""A checked request to run networks, and its division into batches of lanes."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from typing import Any

import numpy as np

from ..engine import ENGINES, Lanes
from ..engine.lanes import sharing_key
from ..engine.layout import TILE
from ..engine.program import needs_double
from ..model.network import Network
from ..model.reward import Expression, block_windows
from ..model.units import seconds
from ..support.checks import choice, shown, whole
from ..support.threads import in_parallel, thread_count
from .batch import Batch

MAX_STEPS = 2**34  # then the noise's counter would wrap
CHUNK_CELLS = 2**18  # a lane's neuron-windows between two returns to Python
BATCH_CELLS = 2**22  # and those of all lanes that run together
TURNS = 4  # batches for each thread, so that a slow one holds up little


def as_network(network: Any) -> Network:
    if not isinstance(network, Network):
        raise TypeError(f"network is {shown(network)}; give a Network, such as presets.two_neuron()")
    return network


def count_windows(network: Network, duration: Any) -> int:
    """The whole windows in `duration`."""
    windows = seconds("duration", duration) / network.window + 1e-6
    if not 1 <= windows <= MAX_STEPS / network.steps:
        raise ValueError(
            f"duration is {shown(duration)}; give from one window ({network.window:g} s) to"
            f" {MAX_STEPS * network.dt:.3g} s"
        )
    return int(windows)


def doubles(networks: Sequence[Network], precision: Any, engine: str) -> np.ndarray:
    """For each network, whether it runs in float64: on request, on Brian2, or where float32 would fail."""
    name = getattr(precision, "__name__", str(precision))
    name = choice(
        "precision", {"single": "float32", "double": "float64"}.get(name, name), ("float32", "float64")
    )
    if choice("engine", engine, ENGINES) == "brian2" or name == "float64":
        return np.ones(len(networks), bool)
    return needs_double(Lanes(networks, np.zeros(len(networks), int), 0, np.float64))


def lane_groups(
    networks: Sequence[Network], precision: Any = "float32", engine: str = "fused"
) -> list[list[int]]:
    """The places of the networks that can share one `Run` and get the numbers that each would alone."""
    alike: dict[Any, list[int]] = {}
    for place, network in enumerate(networks):
        alike.setdefault(sharing_key(network), []).append(place)
    groups = []
    for places in alike.values():
        double = doubles([networks[place] for place in places], precision, engine)
        groups += [np.compress(double == flag, places).tolist() for flag in set(double)]
    return groups


class Run:
    """Replicates 0 to n − 1 of each network in one of the `lane_groups`. Lanes go network by network."""

    def __init__(
        self,
        networks: Sequence[Network],
        duration: Any,
        replicates: int,
        seed: int,
        engine: str = "fused",
        precision: Any = "float32",
        threads: int | None = None,
    ) -> None:
        self.networks = [as_network(network) for network in networks]
        self.network = self.networks[0]
        self.windows = count_windows(self.network, duration)
        self.replicates = whole("replicates", replicates, 1, 2**32)
        self.lanes = len(networks) * self.replicates
        self.seed, self.threads = whole("seed", seed, 0, 9e18), thread_count(threads)
        self.engine = engine
        self.dtype = np.dtype(np.float64 if doubles(networks, precision, engine).any() else np.float32)

    def neurons(self, chosen: Any) -> np.ndarray:
        """The numbers of the chosen neurons: all, one, several, or a layer by its name."""
        everyone = np.arange(self.network.size)
        if chosen is None:
            return everyone
        if isinstance(chosen, str):
            return everyone[self.network.slices[choice("neurons: layer", chosen, self.network.slices)]]
        numbers = np.atleast_1d(chosen)
        if (
            numbers.dtype.kind not in "iu"
            or numbers.ndim > 1
            or len(np.intersect1d(numbers, everyone)) < max(len(numbers), 1)
        ):
            raise ValueError(
                f"neurons is {shown(chosen)}; give different whole numbers from 0 to {everyone[-1]}"
            )
        return numbers.astype(int)

    def labels(self, neurons: np.ndarray) -> dict[str, Any]:
        layers = np.repeat(list(self.network.slices), [layer.size for layer in self.network.layers])
        return {"neuron": neurons, "layer": ("neuron", layers[neurons])}

    @property
    def settings(self) -> dict[str, Any]:
        network = self.network
        return {
            "model": network.name,
            "network": network.json,
            **{name: getattr(network, name) for name in ("dt", "window", "trace_tau", "goal")},
            "duration": round(self.windows * network.window, 12),
            "replicates": self.replicates,
            "seed": self.seed,
            "engine": self.engine,
            "precision": self.dtype.name,
        }

    def each_batch(
        self,
        work: Callable[[Batch, list[range], Callable[[float], None]], None],
        progress: Callable[[float], None] | None = None,
        replaying: bool = False,
        each_step: bool = False,
    ) -> None:
        """Call `work(batch, chunks of windows, report)` on each batch. It reports the lane-windows done.

        With lanes enough, each thread takes whole batches, and never waits for another.
        """
        share, neurons = -(-self.lanes // (TURNS * self.threads)), self.network.size
        apart = self._arithmetic and self.engine == "fused" and self.lanes * neurons >= TILE * self.threads
        together = max(share, TILE // 2 // neurons) if apart else self.lanes
        chunks, size = self._division(min(together * self.threads, self.lanes), replaying, each_step)
        if apart:
            size = min(max(size // self.threads, 1), together)
        failed, turn = threading.Event(), threading.Lock()

        def report(amount: float) -> None:
            if failed.is_set():
                raise CancelledError
            with turn:
                if progress:
                    progress(amount)

        def one(first: int) -> None:
            try:
                work(Batch(self, range(first, min(first + size, self.lanes)), inner), chunks, report)
            except CancelledError:
                pass  # another thread raises the cause
            except BaseException:
                failed.set()
                raise

        firsts = range(0, self.lanes, size)
        outer, inner = (self.threads, 1) if apart and len(firsts) >= self.threads else (1, self.threads)
        in_parallel(one, firsts, outer)

    @property
    def _arithmetic(self) -> bool:
        return all(isinstance(network.reward, Expression) for network in self.networks)

    def _division(self, at_once: int, replaying: bool, each_step: bool) -> tuple[list[range], int]:
        """The chunks of windows, and how many lanes may go through them together.

        A Python reward sees the same blocks of windows whatever a lane's company.
        """
        network = self.network
        width = sum(group.size for group in network.groups.values()) * (network.steps if each_step else 1)
        length = int(np.clip(CHUNK_CELLS // width, 1, 2048))
        if not replaying:  # few lanes go further at a time
            length = max(length, BATCH_CELLS // (width * at_once))
        if not (each_step or self._arithmetic):
            length += -length % block_windows(network.size)
        chunks = [range(first, min(first + length, self.windows)) for first in range(0, self.windows, length)]
        plastic = sum(len(network.synapses(p).weight) for p in network.projections if p.plasticity)
        size = BATCH_CELLS // (width * max(len(chunks[0]), 32) + 8 * plastic)
        if replaying:  # a window is replayed for a whole batch if any lane needs it, and its state is kept
            size = min(size // 4, self.threads * (TILE // 2 // width))
        return chunks, max(size // self.threads, 1) * self.threads
