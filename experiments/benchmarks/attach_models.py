"""Four classic networks as a Brian2 user would write them, each with a stimulus that all neurons share.

A builder takes a size and `stimulus`, a TimedArray of standard normal values, and returns the
neurons and the objects that feed them.
"""

from brian2 import Hz, NeuronGroup, PoissonInput, Synapses, ms, mV

MEMBRANE = {"tau": 20 * ms}


def balanced(stimulus, size=4000):
    """Current-based excitation and inhibition, 80 synapses a neuron (Vogels and Abbott 2005)."""
    neurons = NeuronGroup(
        size,
        """dv/dt = (ge + gi - (v + 49*mV) + 0.7*mV*stimulus(t)) / tau : volt (unless refractory)
        dge/dt = -ge / (5*ms) : volt
        dgi/dt = -gi / (10*ms) : volt""",
        threshold="v > -50*mV",
        reset="v = -60*mV",
        refractory=5 * ms,
        method="euler",
        namespace={**MEMBRANE, "stimulus": stimulus},
    )
    neurons.v = "-60*mV + rand() * 10*mV"
    split = size * 4 // 5
    excitation = Synapses(neurons[:split], neurons, on_pre="ge += 1.62*mV")
    inhibition = Synapses(neurons[split:], neurons, on_pre="gi -= 9*mV")
    excitation.connect(p=80 / size)
    inhibition.connect(p=80 / size)
    return neurons, [excitation, inhibition]


def brunel(stimulus, size=12500):
    """Delta synapses and Poisson input, asynchronous and irregular: g = 5, twice threshold (Brunel 2000)."""
    neurons = NeuronGroup(
        size,
        "dv/dt = (-v + 2*mV*stimulus(t)) / tau : volt (unless refractory)",
        threshold="v > 20*mV",
        reset="v = 10*mV",
        refractory=2 * ms,
        method="euler",
        namespace={**MEMBRANE, "stimulus": stimulus},
    )
    neurons.v = "rand() * 20*mV"
    split = size * 4 // 5
    excitation = Synapses(neurons[:split], neurons, on_pre="v += 0.1*mV", delay=1.5 * ms)
    inhibition = Synapses(neurons[split:], neurons, on_pre="v -= 0.5*mV", delay=1.5 * ms)
    excitation.connect(p=0.1)
    inhibition.connect(p=0.1)
    return neurons, [excitation, inhibition, PoissonInput(neurons, "v", 1000, 20 * Hz, 0.1 * mV)]


def white_noise(stimulus, size=5000):
    """Inhibitory neurons driven by white noise, with a fast rhythm (Brunel and Hakim 1999)."""
    neurons = NeuronGroup(
        size,
        "dv/dt = (-v + 25*mV + 1*mV*stimulus(t) + 1*mV*sqrt(tau)*xi) / tau : volt (unless refractory)",
        threshold="v > 20*mV",
        reset="v = 10*mV",
        refractory=2 * ms,
        method="euler",
        namespace={**MEMBRANE, "stimulus": stimulus},
    )
    neurons.v = "10*mV + rand() * 10*mV"
    inhibition = Synapses(neurons, neurons, on_pre="v -= 0.1*mV", delay=2 * ms)
    inhibition.connect(p=0.2)
    return neurons, [inhibition]


def adaptive(stimulus, size=1000):
    """Each spike raises the threshold. The input is a few large Poisson events."""
    neurons = NeuronGroup(
        size,
        """dv/dt = (-v + 2*mV*stimulus(t)) / (10*ms) : volt
        dvt/dt = (10*mV - vt) / (15*ms) : volt""",
        threshold="v > vt",
        reset="v = 0*mV; vt += 3*mV",
        refractory=5 * ms,
        method="euler",
        namespace={"stimulus": stimulus},
    )
    neurons.vt = 10 * mV
    return neurons, [PoissonInput(neurons, "v", 50, 5 * Hz, 3 * mV)]


MODELS = {build.__name__: build for build in (balanced, brunel, white_noise, adaptive)}
MARGINS = {"balanced": "v + 50*mV", "brunel": "v - 20*mV", "white_noise": "v - 20*mV", "adaptive": "v - vt"}
