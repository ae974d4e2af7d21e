"""Learning speed: python -m experiments.benchmarks.learning"""

from typing import Any

import brian2 as b2
import numpy as np

import snn_causal as sc

from . import rivals
from .simulation import best_time

DURATION = 20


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


def rstdp(runs: int) -> None:
    poisson = sc.presets.poisson()
    seconds, curves = best_time(lambda: sc.learn(poisson, "rstdp", DURATION, runs, progress=False), repeats=2)
    rate = poisson.learning.rates["rstdp"]
    rival, records = rivals.standalone(lambda: brian2_rstdp(poisson, rate, runs), DURATION)
    costs = curves.reward.sel(time=slice(DURATION - 8, None)).mean().item(), records["mean"][-1].mean()
    print(f"R-STDP on poisson, {runs} runs of {DURATION} s: {seconds:.2f} s, late cost {costs[0]:.1f}")
    print(f"Brian2's C++ mode: {rival:.2f} s, late cost {costs[1]:.1f}: {rival / seconds:.1f} times as long")


if __name__ == "__main__":
    banana = sc.presets.banana()
    taken, _ = best_time(lambda: sc.learn(banana, duration=500, runs=100, progress=False), repeats=2)
    print(f"banana, 100 runs of 500 s: {taken:.2f} s")
    rstdp(100)
    rstdp(1000)
