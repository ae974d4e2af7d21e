"""Small networks that several test files use."""

import brian2 as b2
import numpy as np

import snn_causal as sc

WINDOW = 20  # steps of 1 ms


def neurons(size=4, model="dv/dt = (1.2 - v) / (10*ms) : 1", **options):
    """By default, neurons that fire regularly, out of phase."""
    group = b2.NeuronGroup(
        size, model, **{"threshold": "v > 1", "reset": "v = 0", "method": "euler", **options}
    )
    group.v = np.linspace(0, 0.9, size)
    return group


def run(objects, steps):
    network = b2.Network(objects)
    network.run(steps * b2.ms, namespace={})
    return network


def recorded(group, *others, steps=2 * WINDOW, **options):
    """The trials of a short run."""
    recorder = sc.attach(group, WINDOW * b2.ms, **options)
    run([group, others, recorder], steps)
    return recorder.trials()


def counts(monitor, windows, steps=WINDOW):
    """A SpikeMonitor's spikes over (window, neuron)."""
    table = np.zeros((windows + 1, len(monitor.source)), int)
    np.add.at(table, (np.rint(monitor.t / monitor.clock.dt).astype(int) // steps, monitor.i[:]), 1)
    return table[:windows]
