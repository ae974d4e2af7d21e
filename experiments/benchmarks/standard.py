"""The standard networks beside their rivals: python -m experiments.benchmarks.standard [CASE...]

Our time is that of the whole call to `sc.simulate`, and a rival's that of its loop alone. A last ratio leaves
out our set-up too, by taking off the quickest call of one window. By default each case has the rival that is
fastest on it; RIVALS=ANNarchy,Brian2 times both. ANNARCHY_PYTHON names the interpreter that has ANNarchy, if
it is not this one.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

import brian2 as b2
import numpy as np
from scipy import sparse

import snn_causal as sc

from . import rivals
from .standard_networks import (
    DT,
    EQUATIONS,
    RECEIVING,
    STANDARD,
    STDP_CEILING,
    STDP_STEP,
    STDP_TAU,
    VARIATION,
    Standard,
)
from .timing import timed

FEWEST_ROUNDS, RACE = 3, 40  # seconds for which short cases go on, since a shared machine's speed drifts
OURS = "snn_causal"
FAR_BEHIND = 1.5  # times as slow
FASTEST = {"plain": "ANNarchy", "varied": "Brian2", "stdp": "ANNarchy"}
DURATIONS = {  # seconds
    "vogels_abbott": 5.0,
    "brunel": 1.0,
    "vogels_abbott-varied": 2.0,
    "brunel-varied": 0.3,
    "vogels_abbott-stdp": 2.0,
    "brunel-stdp": 0.3,
}


class Result(NamedTuple):
    seconds: float
    rate: float  # the neurons' mean, in Hz
    one_window: float = 0.0  # the seconds of our shortest call, which is nearly all set-up


Contender = Callable[[], Result]  # runs once
Round = dict[tuple[str, int], Result]  # by tool and thread count


def network(standard: Standard) -> sc.Network:
    neuron = sc.Neuron(
        EQUATIONS[standard.name],
        f"v > {standard.threshold}*mV",
        f"v = {standard.reset}*mV",
        standard.refractory * b2.ms,
        method="euler",
    )
    starts = [standard.potentials()[part] * b2.mV for part in standard.parts]
    layers = [
        sc.Layer(name, len(start), neuron, {"v": start})
        for name, start in zip(("excitatory", "inhibitory"), starts, strict=True)
    ]
    projections = [
        _projection(standard, side, source, target) for side, source in enumerate(layers) for target in layers
    ]
    return sc.Network(layers, "trace[0]", projections, dt=DT * b2.ms, name=standard.name)


def _projection(standard: Standard, side: int, source: sc.Layer, target: sc.Layer) -> sc.Projection:
    weight = standard.weights[side] * (1 if standard.has_conductances else b2.mV)
    joined = partial(sc.Projection, source.name, target.name, kind="delta")
    joined = partial(joined, variable=RECEIVING[standard.name][side])
    if standard.variant == "varied":
        random = np.random.default_rng([side, target.size])
        rows = [np.flatnonzero(random.random(target.size) < standard.probability) for _ in range(source.size)]
        starts = np.cumsum([0, *map(len, rows)])
        weights = float(weight) * random.uniform(1 - VARIATION, 1 + VARIATION, starts[-1])
        matrix = sparse.csc_array((weights, np.concatenate(rows), starts), (target.size, source.size))
        steps = random.integers(*standard.delay_steps, starts[-1], endpoint=True)
        return joined(matrix, delay=steps * DT * b2.ms)
    trace = f"dx/dt = -x/({STDP_TAU}*ms) : 1"
    stdp = sc.Plasticity(
        source=trace,
        target=trace,
        source_reset="x += 1",
        target_reset="x += 1",
        on_pre="weight = clip(weight - change*x_post, 0*ceiling, ceiling)",
        on_post="weight = clip(weight + change*x_pre, 0*ceiling, ceiling)",
        parameters={"change": STDP_STEP * weight, "ceiling": STDP_CEILING * weight},
    )
    plasticity = stdp if standard.variant == "stdp" and side == 0 else None
    return joined(
        weight, delay=standard.delay * b2.ms, probability=standard.probability, plasticity=plasticity
    )


def ours(described: sc.Network, duration: float, threads: int) -> Result:
    simulate, trials = partial(sc.simulate, described, threads=threads, progress=False), []
    seconds = timed(lambda: trials.append(simulate(duration)))
    rate = float(trials[0].spikes.mean()) / described.window
    return Result(seconds, rate, timed(partial(simulate, described.window)))


def annarchy(case: str, duration: float, threads: int, stack: ExitStack) -> Contender:
    python = os.environ.get("ANNARCHY_PYTHON", sys.executable)
    command = [python, "-m", "experiments.benchmarks.annarchy_rival", case, str(threads)]
    process = stack.enter_context(
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    )

    def run(seconds: float = duration) -> Result:
        print(seconds, file=process.stdin, flush=True)
        _, taken, rate = next(line for line in process.stdout if line.startswith("result")).split()
        return Result(float(taken), float(rate))

    run(0.02)  # waits until it is built
    return run


def brian2(standard: Standard, duration: float, threads: int) -> Contender:
    """Brian2's C++ mode, in float32."""
    b2.prefs.core.default_float_dtype = np.float32
    program = rivals.compiled(partial(brian2_objects, standard), duration, DT / 1000, threads)
    b2.prefs.core.default_float_dtype = np.float64
    return lambda: Result(program.again(), program.records["count"].mean() / duration)


def brian2_objects(standard: Standard) -> list:
    """The network as a Brian2 script would make it."""
    plastic = standard.variant == "stdp"
    b2.seed(1)
    neurons = b2.NeuronGroup(
        standard.size,
        EQUATIONS[standard.name] + f"\ndx/dt = -x/({STDP_TAU}*ms) : 1" * plastic,
        threshold=f"v > {standard.threshold}*mV",
        reset=f"v = {standard.reset}*mV" + "; x += 1" * plastic,
        refractory=standard.refractory * b2.ms,
        method="euler",
    )
    neurons.v = standard.potentials() * b2.mV
    synapses = [_brian2_synapses(standard, side, neurons) for side in range(2)]
    return [neurons, *synapses, b2.SpikeMonitor(neurons, record=False)]


def _brian2_synapses(standard: Standard, side: int, neurons: b2.NeuronGroup) -> b2.Synapses:
    weight, varied = standard.weights[side], standard.variant == "varied"
    plastic = standard.variant == "stdp" and side == 0
    added = ("w" if varied or plastic else f"({weight})") + ("" if standard.has_conductances else "*mV")
    code = {"on_pre": f"{RECEIVING[standard.name][side]}_post += {added}"}
    if plastic:
        code["on_pre"] += f"; w = clip(w - {STDP_STEP * weight}*x_post, 0, {STDP_CEILING * weight})"
        code["on_post"] = f"w = clip(w + {STDP_STEP * weight}*x_pre, 0, {STDP_CEILING * weight})"
    delay = None if varied else standard.delay * b2.ms
    model = "w : 1" * (varied or plastic)
    synapses = b2.Synapses(neurons[standard.parts[side]], neurons, model, delay=delay, **code)
    synapses.connect(p=standard.probability)
    if varied:
        least, most = standard.delay_steps
        synapses.w = f"{weight}*(1 + {VARIATION}*(2*rand() - 1))"
        synapses.delay = f"({least} + floor({most - least + 1}*rand()))*{DT}*ms"
    elif plastic:
        synapses.w = weight
    return synapses


def _contenders(case: str, described: sc.Network, stack: ExitStack) -> dict[tuple[str, int], Contender]:
    """By tool and thread count, each ready to run."""
    standard, duration = STANDARD[case], DURATIONS[case]
    tools = os.environ.get("RIVALS", FASTEST[standard.variant]).split(",")
    found: dict[tuple[str, int], Contender] = {}
    for threads in dict.fromkeys([1, rivals.CORES]):
        ours(described, described.window, threads)
        found[OURS, threads] = partial(ours, described, duration, threads)
        if "ANNarchy" in tools:
            found["ANNarchy", threads] = annarchy(case, duration, threads, stack)
        if "Brian2" in tools:
            found["Brian2", threads] = brian2(standard, duration, threads)
    return dict(sorted(found.items()))


def _race(contenders: dict[tuple[str, int], Contender]) -> list[Round]:
    """Each round's results. A rival that is far behind another after the fewest rounds gets no more."""
    rounds, deadline = [], time.monotonic() + RACE
    while len(rounds) < FEWEST_ROUNDS or time.monotonic() < deadline:
        # We run twice, since the rivals have just emptied the caches.
        rounds.append(
            {key: min(run(), run()) if key[0] == OURS else run() for key, run in contenders.items()}
        )
        if len(rounds) == FEWEST_ROUNDS:
            best = {key: min(each[key].seconds for each in rounds) for key in contenders if key[0] != OURS}
            behind = [key for key in best if best[key] > FAR_BEHIND * min(best.values())]
            contenders = {key: run for key, run in contenders.items() if key not in behind}
    return rounds


def _lead(results: Round) -> float:
    """The fastest rival's time over ours."""
    own = min(result.seconds for (tool, _), result in results.items() if tool == OURS)
    return min(result.seconds for (tool, _), result in results.items() if tool != OURS) / own


def _without_set_up(best: Round, rounds: list[Round], later_share: float) -> Round:
    """With our times as the windows after the first took, which are the `later_share` of all."""
    results = dict(best)
    for key in (key for key in best if key[0] == OURS):
        one_window = min(each[key].one_window for each in rounds)
        results[key] = best[key]._replace(seconds=(best[key].seconds - one_window) / later_share)
    return results


def compare(case: str) -> None:
    """The contenders take turns."""
    duration, described = DURATIONS[case], network(STANDARD[case])
    with ExitStack() as stack:
        rounds = _race(_contenders(case, described, stack))
    best = {key: min(each[key] for each in rounds if key in each) for key in rounds[0]}
    print(f"{case}, {duration:g} s:")
    for (tool, threads), (seconds, rate, _) in best.items():
        print(f"  {tool} on {threads}: {seconds / duration:.4f}, {rate:.1f} Hz")
    if any(tool != OURS for tool, _ in best):
        in_the_loop = _without_set_up(best, rounds, 1 - described.window / duration)
        low, median, high = np.percentile([_lead(each) for each in rounds], [0, 50, 100])
        print(
            f"  {_lead(best):.1f} times the fastest rival;"
            f" in {len(rounds)} rounds {low:.1f} to {high:.1f}, with the median {median:.1f};"
            f" {_lead(in_the_loop):.1f} without our set-up",
            flush=True,
        )


if __name__ == "__main__":
    print("Seconds for a simulated second on so many threads, and the mean rate, to show that models agree.")
    for name in sys.argv[1:] or STANDARD:
        compare(name)
