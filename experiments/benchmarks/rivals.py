"""The same jobs written by hand for today's fastest tools: Brian2's C++ mode, and JAX.

Each model batches its replicates, draws its own noise and keeps each window's drive, spike count and
trace. Times leave out building and compiling, and the rivals evaluate no reward.
"""

import os
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import brian2 as b2
import numpy as np

from .timing import timed

DT, TRACE_TAU = 0.001, 0.04
DECAY = float(np.exp(-DT / TRACE_TAU))
JUMP = (1 - DECAY) / DT
CORES = os.cpu_count() or 1


class Rival(NamedTuple):
    """A built program: the seconds and records of its first run, and a way to time it again."""

    seconds: float
    records: dict[str, np.ndarray]  # over (window, neuron)
    again: Callable[[], float]


def standalone(build: Callable[[], list[Any]], duration: float, dt: float = DT) -> Rival:
    """Its time is that of the simulation alone, at the best thread count."""
    built = [compiled(build, duration, dt, threads) for threads in dict.fromkeys([1, CORES])]
    return Rival(
        min(one.seconds for one in built), built[-1].records, lambda: min(one.again() for one in built)
    )


def compiled(build: Callable[[], list[Any]], duration: float, dt: float, threads: int) -> Rival:
    """The program for one thread count."""
    folder = tempfile.TemporaryDirectory()
    b2.set_device("cpp_standalone", build_on_run=False)
    b2.device.reinit()
    b2.device.activate(build_on_run=False)
    b2.prefs.devices.cpp_standalone.openmp_threads = threads if threads > 1 else 0
    b2.prefs.logging.console_log_level = "ERROR"
    b2.BrianLogger.log_level_error()
    b2.defaultclock.dt = dt * b2.second
    objects = build()
    b2.Network(objects).run(duration * b2.second, namespace={})
    b2.device.build(directory=folder.name, with_output=False)
    seconds = b2.device._last_run_time
    monitors = [item for item in objects if isinstance(item, b2.StateMonitor)]
    names = monitors[0].record_variables if monitors else []
    records = {name: np.hstack([np.array(getattr(m, f"{name}_")).T[1:] for m in monitors]) for name in names}
    if counts := [item.count[:] for item in objects if isinstance(item, b2.SpikeMonitor)]:
        records["count"] = np.concatenate(counts)[None]
    b2.set_device("runtime")
    return Rival(seconds, records, lambda: _rerun(Path(folder.name)))


def _rerun(folder: Path) -> float:
    subprocess.run(
        [folder / "main", "--results_dir", f"{folder / 'results'}/"],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    return float((folder / "results" / "last_run_info.txt").read_text().split()[0])


def lif_layer(
    weights: np.ndarray,
    correlation: Any,
    window: float,
    common: Any = None,
    *,
    noise: float = 0.01,
    leak: float = 0.001,
    bias: float = 0.0,
    refractory: int = 3,
    floor: bool = True,
    adaptive: bool = False,
    current: bool = False,
) -> list[Any]:
    """A layer over (replicate, neuron), its monitor, and the source of its common noise.

    One block of statements does the whole step, which Brian2 runs faster than separate equations.
    """
    replicates, size = weights.shape
    correlated = bool(np.any(correlation))
    names = "v u s Z count wait own" + " shared" * correlated + " a a_free" * adaptive + " I" * current
    layer = b2.NeuronGroup(
        weights.size,
        "\n".join([*(f"{name} : 1" for name in names.split()), "common : 1 (linked)" * correlated]),
        threshold="v > 1 + a" if adaptive else "v > 1",
        reset=f"v = 0; wait = {refractory}; count += 1; s += {JUMP}" + "; a += 0.2" * adaptive,
    )
    share = np.broadcast_to(np.reshape(correlation, (-1, 1)), weights.shape)
    layer.own = (noise * weights * np.sqrt(1 - share)).ravel()
    extras = []
    if correlated:
        if common is None:
            common = b2.NeuronGroup(replicates, "common : 1")
            common.run_regularly("common = randn()", when="start")
            extras.append(common)
        layer.shared = (noise * weights * np.sqrt(share)).ravel()
        layer.common = b2.linked_var(common, "common", index=np.arange(replicates).repeat(size))
    bounded = "clip({}, 0, inf)" if floor else "{}"
    step = [
        f"kick = {bias} + own*randn()" + " + shared*common" * correlated + f" + {DT}*I" * current,
        "wait -= 1",
        "v = " + bounded.format(f"v + int(wait <= 0)*(kick - {leak}*v)"),
        f"u = int(count > 0)*{bounded.format(f'(u + kick - {leak}*u)')} + int(count == 0)*v",
        *["a *= 0.995", "a_free = int(count > 0)*0.995*a_free + int(count == 0)*a"] * adaptive,
        f"Z = clip(u{' - a_free' * adaptive}, Z, inf)",
        f"s *= {DECAY}",
        *[f"I *= {DECAY}"] * current,
    ]
    layer.run_regularly("\n".join(step), when="groups")
    monitor = b2.StateMonitor(
        layer, ["Z", "count", "s"], record=True, dt=window * b2.second, when="before_start"
    )
    layer.run_regularly("Z = -1e9; count = 0", dt=window * b2.second, when="start")
    return [layer, monitor, *extras]


def brian2_layer(
    weights: np.ndarray, correlation: Any, duration: float, window: float = 0.02, adaptive: bool = False
) -> Rival:
    """Unconnected LIF neurons. `weights` is over (replicate, neuron); `correlation` over replicate."""
    return standalone(lambda: lif_layer(weights, correlation, window, adaptive=adaptive), duration)


def batched(
    source: Any, target: Any, pre: np.ndarray, post: np.ndarray, replicates: int, **options: Any
) -> Any:
    """Synapses with the same connections in each replicate."""
    synapses = b2.Synapses(source, target, **options)
    lanes = np.arange(replicates)[:, None] / replicates
    synapses.connect(
        i=np.rint(pre + lanes * len(source)).astype(int).ravel(),
        j=np.rint(post + lanes * len(target)).astype(int).ravel(),
    )
    return synapses


def brian2_deep(matrix: np.ndarray, correlation: float, replicates: int, duration: float) -> Rival:
    def build() -> list[Any]:
        shape = (replicates, len(matrix))
        hidden = lif_layer(np.full(shape, 25.0), correlation, 0.01)
        output = lif_layer(np.full(shape, 2.0), 0.0, 0.01, current=True)
        post, pre = np.indices(matrix.shape).reshape(2, -1)
        forward = batched(hidden[0], output[0], pre, post, replicates, model="w : 1", on_pre="I_post += w")
        forward.w = np.tile(matrix.ravel() * JUMP, replicates)
        return [*hidden, *output, forward]

    return standalone(build, duration)


def brian2_recurrent(connections: np.ndarray, size: int, replicates: int, duration: float) -> Rival:
    """The `recurrent` preset at 100 inputs a neuron, on its own (source, target) pairs."""

    def build() -> list[Any]:
        options = {"noise": 0.25 * DT**0.5, "leak": 0.05, "bias": 0.03, "refractory": 2, "floor": False}
        layer, *rest = lif_layer(np.full((replicates, size), 10.0), 0.2, 0.02, **options)
        pre, post = connections[np.lexsort(connections.T[::-1])].T
        on_pre = "v_post += w*int(wait_post <= 0); u_post += w"
        synapses = batched(layer, layer, pre, post, replicates, model="w : 1", on_pre=on_pre, delay=2 * b2.ms)
        synapses.w = np.tile(np.where(pre < size - size // 5, 0.01, -0.06), replicates)
        return [layer, *rest, synapses]

    return standalone(build, duration)


def jax_layer(weights: np.ndarray, correlation: float, duration: float, window: float = 0.02) -> Rival:
    """A jitted float32 scan, with the faster of JAX's generators."""
    import jax
    import jax.numpy as jnp

    steps, gain = round(window / DT), jnp.asarray(0.01 * weights.T, jnp.float32)

    def step(state: tuple, kick: Any) -> tuple[tuple, None]:
        v, u, s, peak, count, wait = state
        v = jnp.where(wait <= 1, jnp.maximum(v + kick - 0.001 * v, 0), v)
        u = jnp.where(count > 0, jnp.maximum(u + kick - 0.001 * u, 0), v)
        spike = v > 1
        state = (jnp.where(spike, 0, v), u, s * DECAY + spike * JUMP, jnp.maximum(peak, u), count + spike)
        return (*state, jnp.where(spike, 3, wait - 1)), None

    def one_window(state: tuple, key: Any) -> tuple[tuple, tuple]:
        noise = jax.random.normal(key, (steps, len(gain) + 1, gain.shape[1]))
        kicks = gain * (correlation**0.5 * noise[:, :1] + (1 - correlation) ** 0.5 * noise[:, 1:])
        v, u, s, peak, count, wait = jax.lax.scan(step, (*state[:3], 0 * gain, 0 * gain, state[3]), kicks)[0]
        return (v, u, s, wait), (peak, count, s)

    @jax.jit
    def run(key: Any) -> Any:
        return jax.lax.scan(one_window, (0 * gain,) * 4, jax.random.split(key, round(duration / window)))[1]

    keys = [jax.random.key(0, impl=generator) for generator in ("threefry2x32", "unsafe_rbg")]
    programs = [partial(run.lower(key).compile(), key) for key in keys]

    def again() -> float:
        return min(timed(lambda program=program: jax.block_until_ready(program())) for program in programs)

    return Rival(again(), dict(zip(("Z", "count", "s"), map(np.asarray, programs[0]()), strict=True)), again)
