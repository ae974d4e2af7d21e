"""Learning speed: python -m experiments.benchmarks.learning"""

from dataclasses import replace
from functools import partial
from typing import Any

import brian2 as b2
import numpy as np

import snn_causal as sc

from . import rivals
from .timing import best_time, race


def brian2_rstdp(network: Any, rate: float, runs: int) -> list[Any]:
    """The `poisson` preset under R-STDP, with its cost, baseline and update inside the C++ program."""
    inputs, size, share = network.inputs[0].size, network.size, network.inputs[0].shared
    window, chance = network.window * b2.second, 50 * rivals.DT
    run = b2.NeuronGroup(
        runs,
        "\n".join(
            f"{name} : 1" for name in ("noise", "volley", "volleys", "error", "mean", "advantage", "seen")
        ),
    )
    run.run_regularly(
        f"noise = randn(); volley = int(rand() < {share * chance}); volleys += volley", when="start"
    )
    update = f"cost = error/{10 * size} - 4*(volleys - {20 * share * chance}); seen += 1; volleys = 0\n"
    update += "advantage = int(seen > 1)*(cost - mean); mean += (cost - mean)/clip(seen, 1, 200)"
    run.run_regularly(update, dt=window, when="before_start", order=1)
    source = b2.NeuronGroup(
        runs * inputs,
        "plus : 1\nvolley : 1 (linked)",
        threshold=f"volley > 0 or rand() < {(1 - share) * chance / (1 - share * chance)}",
        reset="plus += 1",
    )
    source.volley = b2.linked_var(run, "volley", index=np.arange(runs).repeat(inputs))
    source.run_regularly("plus *= 0.95123", when="groups")
    names = (
        "v : 1\ns : 1\nminus : 1\nwait : 1\ngoal : 1\ncredit : 1\nnoise : 1 (linked)\nadvantage : 1 (linked)"
    )
    layer = b2.NeuronGroup(
        runs * size, names, threshold="v > 1", reset="v = 0; wait = 2; s += 9.95; minus -= 1"
    )
    for name in ("noise", "advantage"):
        setattr(layer, name, b2.linked_var(run, name, index=np.arange(runs).repeat(size)))
    layer.run_regularly("credit = advantage", dt=window, when="before_start", order=2)
    layer.goal = np.tile(network.reward.constants["target"], runs)
    kick = f"0.02 + {2.5 * rivals.DT**0.5}*({share**0.5}*noise + {(1 - share) ** 0.5}*randn())"
    layer.run_regularly(
        f"wait -= 1; v += int(wait <= 0)*({kick} - 0.05*v); s *= 0.99005; minus *= 0.95123", when="groups"
    )
    total = rivals.batched(
        layer,
        run,
        np.arange(size),
        np.zeros(size),
        runs,
        model="error_post = (s_pre - goal_pre)**2 : 1 (summed)",
        dt=window,
    )
    table = network.synapses(network.projections[0])
    synapses = rivals.batched(
        source, layer, table.source, table.target, runs, model="w : 1\nz : 1",
        on_pre="v_post += w*int(wait_post <= 0); z += minus_post/25", on_post="z += plus_pre/25",
    )  # fmt: skip
    synapses.w = np.tile(table.weight, runs)
    synapses.run_regularly("z *= 0.96079", when="groups")
    learn = f"w = clip(w - {rate}*credit_post*z, -0.05, 0.1)"
    synapses.run_regularly(learn, dt=window, when="before_start", order=3)
    total.summed_updaters["error_post"].when = "before_start"
    total.summed_updaters["error_post"]._clock = total.clock
    return [run, source, layer, total, synapses, b2.StateMonitor(run, "mean", record=True, dt=b2.second)]


def rstdp(runs: int, duration: float) -> None:
    poisson = sc.presets.poisson()
    ours = partial(sc.learn, poisson, "rstdp", duration, runs, progress=False)
    rival = rivals.standalone(partial(brian2_rstdp, poisson, poisson.learning.rates["rstdp"], runs), duration)
    costs = ours().reward.sel(time=slice(duration - 8, None)).mean().item(), rival.records["mean"][-1].mean()
    times, verdict = race(ours, {"Brian2": rival.again})
    cells = [
        f"{tool} {times[tool]:.3f} s (late cost {cost:.1f})" for tool, cost in zip(times, costs, strict=True)
    ]
    print(f"R-STDP on poisson, {runs} x {duration} s: {', '.join(cells)}: {verdict}", flush=True)


class Hebb(sc.Rule):
    def credit(self, window: Any) -> np.ndarray:
        return window.advantage * window.spikes


class Plain(sc.Task):
    """Any task of one's own runs a window at a time."""


def banana() -> None:
    network = sc.presets.banana()
    in_python = replace(network, reward=lambda trace: network.reward(trace=trace))
    fixed = sc.rules.Discontinuity(bandwidth=0.3)
    for label, what, rule, runs in (
        ("bandwidth 0.3", network, fixed, 1),
        ("bandwidth 0.3", network, fixed, 100),
        ("the automatic bandwidth", network, "discontinuity", 100),
        ("a Python reward", in_python, fixed, 100),
        ("a rule of one's own", network, Hebb, 100),
        ("a task of one's own", Plain(network), fixed, 100),
    ):
        taken = best_time(partial(sc.learn, what, rule, 500, runs, progress=False))
        print(f"banana, {runs} x 500 s, {label}: {taken:.3f} s", flush=True)


if __name__ == "__main__":
    banana()
    for size in ((1, 100), (10, 100), (100, 20), (100, 500), (1000, 20)):
        rstdp(*size)
