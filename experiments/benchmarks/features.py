"""What each option costs, in bare simulations: python -m experiments.benchmarks.features

All run on one thread. The last rows are the standard networks, imported from their Brian2 scripts.
"""

from collections.abc import Iterator
from functools import partial

import brian2 as b2

import snn_causal as sc

from .standard import brian2_objects, network
from .standard_networks import DT, STANDARD
from .timing import best_in_turn

JOBS = {  # network, seconds, replicates
    "two_neuron": (sc.presets.two_neuron, 20, 256),
    "wide": (sc.presets.wide, 10, 1),
    "deep": (sc.presets.deep, 10, 20),
    "recurrent": (sc.presets.recurrent, 10, 1),
    "delayed_choice": (sc.presets.delayed_choice, 50, 10),
    "vogels_abbott": (partial(network, STANDARD["vogels_abbott"]), 0.5, 1),
}
IMPORTED = {"vogels_abbott": 2.0, "vogels_abbott-varied": 2.0, "vogels_abbott-stdp": 2.0, "brunel": 0.3}
QUIETLY = {"threads": 1, "progress": False}


def costs(described: sc.Network, duration: float, replicates: int) -> Iterator[str]:
    simulate = partial(sc.simulate, described, duration, replicates, **QUIETLY)
    truth = partial(sc.true_effect, described, duration, replicates, neurons=[0, 1], **QUIETLY)
    options = {
        "float64": partial(simulate, precision="float64"),
        "traces": partial(simulate, traces=True),
        "spike times": partial(simulate, spike_times=True),
        "the truth of two neurons": truth,
        "to five windows": partial(truth, horizon=5 * described.window),
    }
    bare, *others = best_in_turn([simulate, *options.values()])
    yield f"bare {bare:.3f} s"
    for name, seconds in zip(options, others, strict=True):
        yield f"{name} {seconds / bare:.1f}"


def imported(case: str, duration: float) -> float:
    """Its time, over that of the same network as `standard.py` describes it."""
    b2.prefs.codegen.target = "numpy"
    b2.BrianLogger.suppress_name("unused_brian_object")
    b2.defaultclock.dt = DT * b2.ms
    script = sc.from_brian2(b2.Network(brian2_objects(STANDARD[case])), "trace[0]", namespace={})
    simulate = partial(sc.simulate, duration=duration, **QUIETLY)
    times = best_in_turn([partial(simulate, script), partial(simulate, network(STANDARD[case]))])
    return times[0] / times[1]


if __name__ == "__main__":
    for name, (make, *size) in JOBS.items():
        print(f"{name}: {', '.join(costs(make(), *size))}", flush=True)
    for name, seconds in IMPORTED.items():
        print(f"{name}, imported: {imported(name, seconds):.2f} times as long as described", flush=True)
