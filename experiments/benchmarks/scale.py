"""Size, start-up, memory, replay and a busy core: python -m experiments.benchmarks.scale [PART...]"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial

import numpy as np
import psutil

import snn_causal as sc

from .standard import network
from .standard_networks import STANDARD
from .timing import best_time, timed

MEMORY = """
import resource, snn_causal as sc
trials = sc.simulate(sc.presets.{})
print(f"{{trials.nbytes / 1e6:,.0f}} MB returned, peak {{resource.getrusage(0).ru_maxrss / 1e3:,.0f}} MB")
"""


def start_up() -> None:
    with tempfile.TemporaryDirectory() as cache:
        # Python's bytecode is made first, as pip makes it when it installs.
        environment = {**os.environ, "TMPDIR": cache, "PYTHONPYCACHEPREFIX": f"{cache}/bytecode"}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        command = [sys.executable, "-m", "snn_causal", "run"]
        subprocess.run(command, env=environment, check=True, capture_output=True)
        environment["SNN_CAUSAL_CACHE"] = f"{cache}/kernels"
        for label, options in (
            ("cold", []),
            ("warm", []),
            ("warm, other numbers", ["--set", "correlation=0.9"]),
        ):
            started = time.perf_counter()
            subprocess.run([*command, *options], env=environment, check=True, capture_output=True)
            print(f"snn-causal run, {label}: {time.perf_counter() - started:.1f} s", flush=True)


def commands() -> None:
    """The whole command at its defaults, with start-up and the picture, once its kernels are compiled."""
    with tempfile.TemporaryDirectory() as pictures:
        for model in ("recurrent", "delayed_choice"):
            command = [sys.executable, "-m", "snn_causal", "run", model]
            environment = {**os.environ, "TMPDIR": pictures}
            seconds = best_time(
                partial(subprocess.run, command, env=environment, check=True, capture_output=True)
            )
            print(f"snn-causal run {model}: {seconds:.1f} s", flush=True)


def memory() -> None:
    for request in (
        "two_neuron(), 10",
        "two_neuron(), 500, 1024",
        "wide(), 1000",
        "recurrent(10_000, 0.01), 20",
    ):
        print(f"simulate({request}): ", end="", flush=True)
        subprocess.run([sys.executable, "-c", MEMORY.format(request)], check=True)


def replay() -> None:
    wide = sc.presets.wide()
    spent = [0.0]

    def reward(trace: np.ndarray) -> np.ndarray:
        started = time.perf_counter()
        values = wide.reward(trace=trace)
        spent[0] += time.perf_counter() - started
        return values

    simulation = best_time(lambda: sc.simulate(wide, 100, progress=False))
    whole = best_time(lambda: sc.true_effect(wide, 100, progress=False))
    sc.true_effect(wide.set(reward=reward), 100, progress=False)
    print(
        f"wide, 100 s: simulation {simulation:.3f} s; true_effect of all 1,000 neurons {whole:.2f} s"
        f" ({whole / simulation:.1f} simulations), of which the reward takes {spent[0]:.2f} s"
    )


def large() -> None:
    """Brunel's network, and one of 100,000 neurons. It reads this process's peak memory."""
    brunel = STANDARD["brunel"]
    sc.simulate(network(brunel._replace(size=1000)), 0.02)  # loads the libraries and the kernel
    for standard, duration in ((brunel._replace(size=100_000, probability=0.01), 0.4), (brunel, 1.0)):
        before = psutil.Process().memory_info().rss
        run = partial(sc.simulate, network(standard), progress=False)
        first, again = timed(partial(run, 0.02)), best_time(partial(run, 0.02))
        seconds, trials = best_time(partial(run, duration), 2), run(duration)
        synapses = len(trials.connections)
        events = trials.spikes.sum().item() * synapses / standard.size
        print(
            f"{standard.size:,} neurons: one window takes {first:.1f} s the first time and {again:.3f} s"
            f" again; {seconds / events * 1e9:.2f} ns a synaptic event"
        )
        if standard is not brunel:
            held = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - before - trials.nbytes
            print(f"  peak {held / synapses:.1f} bytes a synapse, beyond the result", flush=True)


def busy_core() -> None:
    """One thread against all, alone and beside a program that never rests. Times are means, not bests."""
    jobs = {
        "recurrent": (sc.presets.recurrent(), 20),
        "vogels_abbott": (network(STANDARD["vogels_abbott"]), 5),
        "vogels_abbott-stdp": (network(STANDARD["vogels_abbott-stdp"]), 2),
        "brunel": (network(STANDARD["brunel"]), 0.5),
    }

    def report(label: str, many: int | None = None) -> None:
        for name, (described, duration) in jobs.items():
            runs = [partial(sc.simulate, described, duration, threads=n, progress=False) for n in (1, many)]
            one, every = np.mean([[timed(run) for run in runs] for _ in range(21)][1:], axis=0)
            print(f"{name}, {label}: all threads are {one / every:.2f} times as fast as one", flush=True)

    report("alone")
    report("with four threads a core", 4 * os.process_cpu_count())
    other = subprocess.Popen([sys.executable, "-c", "while True: pass"])
    try:
        report("beside another program")
    finally:
        other.kill()
        other.wait()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start_up, commands, memory, large, replay, busy_core)}
    for name in sys.argv[1:] or parts:
        parts[name]()
