"""A standard network in ANNarchy: python -m experiments.benchmarks.annarchy_rival NAME THREADS

It is a process of its own, since ANNarchy's thread count is fixed when it compiles. For each duration that
it reads, it runs on for so many seconds, and prints the time taken and the mean rate. Its compiled code is
kept in the temporary folder.
"""

import os
import sys
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from .standard_networks import DT, STANDARD, STDP_CEILING, STDP_STEP, STDP_TAU, VARIATION, Standard

_CONDUCTANCES = [
    "dv/dt = (-40.0 - v - g_exc*v + g_inh*(-80.0 - v))*0.05",
    "dg_exc/dt = -0.2*g_exc",
    "dg_inh/dt = -0.1*g_inh",
]
_JUMPS = [f"v += (40.0 - v)*{DT / 20} + {2 * (DT / 20) ** 0.5}*Normal(0.0, 1.0) + g_exc"]


def build(standard: Standard, threads: int, folder: Path) -> tuple[Any, Any]:
    """The compiled network in float32, and its neurons, which count their spikes."""
    import ANNarchy as ann

    plastic = standard.variant == "stdp"
    network = ann.Network(dt=DT, seed=1)
    network.config(num_threads=threads, dtype=ann.float32)
    equations = [*(_CONDUCTANCES if standard.has_conductances else _JUMPS), "count = count"]
    # ANNarchy lets only names that begin with g_ go on during the refractory period.
    equations += [f"dg_trace/dt = -g_trace*{1 / STDP_TAU}"] * plastic
    reset = f"v = {standard.reset}; count += 1" + "; g_trace += 1" * plastic
    neuron = ann.Neuron(
        equations=equations, spike=f"v > {standard.threshold}", reset=reset, refractory=standard.refractory
    )
    neurons = network.create(standard.size, neuron)
    neurons.v = standard.potentials()
    # This storage is the fastest, but it has no delays on several threads, and none that differ.
    by_source = threads == 1 and standard.variant != "varied"
    storage = {"storage_format": "csr", "storage_order": "pre_to_post"} if by_source else {}
    for side, (part, weight) in enumerate(zip(standard.parts, standard.weights, strict=True)):
        stdp = ann.Synapse(
            parameters={"change": STDP_STEP * weight, "ceiling": STDP_CEILING * weight},
            pre_spike="g_target += w; w = clip(w - change*post.g_trace, 0.0, ceiling)",
            post_spike="w = clip(w + change*pre.g_trace, 0.0, ceiling)",
        )
        target = "inh" if side and standard.has_conductances else "exc"
        projection = network.connect(neurons[part], neurons, target, stdp if plastic and not side else None)
        weights, delays = weight, standard.delay
        if standard.variant == "varied":
            weights = ann.Uniform(*sorted([weight * (1 - VARIATION), weight * (1 + VARIATION)]))
            least, most = standard.delay_steps
            delays = ann.Uniform((least - 0.5) * DT, (most + 0.5) * DT)
        projection.fixed_probability(standard.probability, weights, delays, **storage)
    network.compile(str(folder), silent=True, compiler_flags="-march=native -O3 -ffast-math")
    return network, neurons


def serve(name: str, threads: int) -> None:
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"  # for its CMake
    folder = Path(tempfile.gettempdir()) / f"snn-causal-annarchy-{name}-{threads}"
    with redirect_stdout(sys.stderr):
        network, neurons = build(STANDARD[name], threads, folder)
    for line in sys.stdin:
        duration, neurons.count = float(line), 0.0
        started = time.perf_counter()
        network.simulate(duration * 1000)
        print("result", time.perf_counter() - started, neurons.count.mean() / duration, flush=True)


if __name__ == "__main__":
    name, threads = sys.argv[1:]
    del sys.argv[1:]  # ANNarchy reads them too
    serve(name, int(threads))
