"""Start-up, memory and the cost of replay: python -m experiments.benchmarks.scale"""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np

import snn_causal as sc

from .timing import best_time

MEMORY = """
import resource, snn_causal as sc
trials = sc.simulate(sc.presets.{})
print(f"{{trials.nbytes / 1e6:,.0f}} MB returned, peak {{resource.getrusage(0).ru_maxrss / 1e3:,.0f}} MB")
"""


def start_up() -> None:
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "SNN_CAUSAL_CACHE": cache, "TMPDIR": cache}
        for label, options in (
            ("cold", []),
            ("warm", []),
            ("warm, other numbers", ["--set", "correlation=0.9"]),
        ):
            started = time.perf_counter()
            command = [sys.executable, "-m", "snn_causal", "run", *options]
            subprocess.run(command, env=environment, check=True, capture_output=True)
            print(f"snn-causal run, {label}: {time.perf_counter() - started:.1f} s", flush=True)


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


if __name__ == "__main__":
    for part in sys.argv[1:] or ("start_up", "memory", "replay"):
        {"start_up": start_up, "memory": memory, "replay": replay}[part]()
