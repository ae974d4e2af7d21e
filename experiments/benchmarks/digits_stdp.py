"""Diehl and Cook's network beside one Brian2 run() an image.

python -m experiments.benchmarks.digits_stdp DIR
"""

import sys
import time
from pathlib import Path

import brian2 as b2
import numpy as np

from ..digits import data, unsupervised
from ..digits.competition import (
    DT,
    MEMBRANE,
    PIXELS,
    THETA_KEPT,
    THETA_START,
    WINDOW,
    Competition,
    normalised,
)

IMAGES, RIVAL_IMAGES = 1000, 30


class HandWritten:
    """The power-law network as a Brian2 user writes it, with an event-driven trace at each synapse."""

    def __init__(self, model: Competition) -> None:
        mV, ms, size = b2.mV, b2.ms, model.neurons
        clock = b2.Clock(DT * b2.second)
        shared = {"method": "exponential_euler", "clock": clock}
        self.pixels = b2.PoissonGroup(PIXELS, 0 * b2.Hz, clock=clock)
        self.excitatory = b2.NeuronGroup(
            size,
            f"{MEMBRANE}theta : volt\ncount : 1",
            threshold="v > -72*mV + theta",
            reset=f"v = -65*mV; theta += {model.theta_step}*volt; count += 1",
            refractory=5 * ms,
            namespace={"tau": 100 * ms, "v_rest": -65 * mV, "v_inh": -100 * mV},
            **shared,
        )
        self.excitatory.theta_ = THETA_START
        self.inhibitory = b2.NeuronGroup(
            size,
            MEMBRANE,
            threshold="v > -40*mV",
            reset="v = -45*mV",
            refractory=2 * ms,
            namespace={"tau": 10 * ms, "v_rest": -60 * mV, "v_inh": -85 * mV},
            **shared,
        )
        self.fields = b2.Synapses(
            self.pixels,
            self.excitatory,
            "w : 1\ndx/dt = -x/(20*ms) : 1 (event-driven)",
            on_pre="g_e_post += w; x += 1",
            on_post=f"w = clip(w + {model.eta}*(x - {model.x_target})*(1 - w)**0.25, 0, 1)",
            clock=clock,
        )
        self.fields.connect()
        self.fields.w, self.fields.delay_ = model.first_weights().ravel(), model.delays().ravel()
        drive = b2.Synapses(self.excitatory, self.inhibitory, on_pre="g_e_post += 10.4", clock=clock)
        drive.connect(j="i")
        damp = b2.Synapses(
            self.inhibitory, self.excitatory, on_pre=f"g_i_post += {model.inhibition}", clock=clock
        )
        damp.connect("i != j")
        self.network = b2.Network(self.pixels, self.excitatory, self.inhibitory, self.fields, drive, damp)
        # Brian2 starts v at 0 V, far above the threshold, so a first step from there would fire every neuron.
        self._rest()
        self.network.run(DT * b2.second, namespace={})  # compiles

    def _rest(self) -> None:
        for group, rest in ((self.excitatory, -0.065), (self.inhibitory, -0.06)):
            group.v_, group.g_e, group.g_i = rest, 0, 0
        self.excitatory.count, self.fields.x = 0, 0

    def show(self, image: np.ndarray) -> None:
        for tries in range(unsupervised.MOST_TRIES):
            self._rest()
            self.excitatory.theta_ = self.excitatory.theta_[:] * THETA_KEPT
            self.pixels.rates_ = unsupervised.rates(image, tries)[0]
            self.network.run(WINDOW * b2.second, namespace={})
            self.fields.w = normalised(self.fields.w[:].reshape(PIXELS, -1)).ravel()
            if self.excitatory.count[:].sum() >= unsupervised.FEWEST_SPIKES:
                break


def spikes_an_image(model: Competition, theta: np.ndarray, images: int) -> float:
    """From how far the thresholds rose."""
    return float((theta - THETA_START * THETA_KEPT**images).sum() / model.theta_step / images)


def compare(images: np.ndarray, model: Competition) -> None:
    """Neither time includes compiling. The fused engine's includes building the network."""
    b2.prefs.codegen.target = "cython"
    early = unsupervised.train(model, images, RIVAL_IMAGES)
    ours = unsupervised.train(model, images, IMAGES).seconds / IMAGES
    rival = HandWritten(model)
    started = time.process_time()
    for image in images[model.order(len(images))[:RIVAL_IMAGES]]:
        rival.show(image)
    theirs = (time.process_time() - started) / RIVAL_IMAGES
    for tool, taken, theta in (
        ("snn_causal", ours, early.theta),
        ("Brian2 (Cython)", theirs, rival.excitatory.theta_[:]),
    ):
        spikes = spikes_an_image(model, theta, RIVAL_IMAGES)
        print(f"{tool}: {1e3 * taken:.1f} ms of CPU an image; {spikes:.1f} spikes in each of the first few")
    print(f"{theirs / ours:.1f} times as fast")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        compare(data.load(Path(sys.argv[1]))[0].images, Competition())
    except ValueError as error:
        sys.exit(str(error))
