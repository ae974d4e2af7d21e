"""Ready-made networks. Beside its own arguments, each takes any key of `Network.set`.

Traces are in Hz. The paper states its costs in spikes per ms, hence each `/1000`.
"""

from typing import Any

import numpy as np

from ..support.checks import number, whole
from .inputs import Poisson
from .layer import MAX_NEURONS, Layer
from .learning import Learning
from .network import Network
from .neuron import adaptive_lif, lif
from .projection import Projection
from .reward import Expression
from .stimulus import Stimulus

__all__ = [
    "adaptive",
    "banana",
    "confounded_banana",
    "deep",
    "delayed_choice",
    "poisson",
    "recurrent",
    "two_neuron",
    "wide",
    "xor",
]

_PAIR_COST = "(-0.03*trace[0] + 0.02*trace[1] + 2e-5*trace[1]**2 - 4)**2"
_BANANA = "(trace[0]/1000 - 0.01)**2 + (2*trace[1]/1000 - 2*(trace[0]/1000 - 0.1)**2)**2"


def _random(seed: int) -> np.random.Generator:
    return np.random.default_rng(whole("seed", seed))


def two_neuron(weights: Any = (12, 9), correlation: Any = 0.5, **settings: Any) -> Network:
    """The paper's two LIF neurons with a quadratic cost (its Fig 3).

    Parameters
    ----------
    weights : float or (float, float), default (12, 9)
        Each neuron's input gain.
    correlation : float, default 0.5
        The correlation of the neurons' noise.
    **settings
        Any keys of `Network.set`, such as `window="50 ms"`.

    Returns
    -------
    Network
        One layer, "neurons".

    Examples
    --------
    >>> trials = sc.simulate(sc.presets.two_neuron(correlation=0.9), duration=10)
    """
    layer = Layer("neurons", 2, lif(), {"weights": weights}, correlation)
    return Network([layer], _PAIR_COST, goal="minimize", name="two_neuron").set(settings)


def adaptive(weights: Any = (12, 9), correlation: Any = 0.5, **settings: Any) -> Network:
    """`two_neuron` with thresholds that rise at each spike. The drive is the margin to the threshold.

    Parameters
    ----------
    weights : float or (float, float), default (12, 9)
        Each neuron's input gain.
    correlation : float, default 0.5
        The correlation of the neurons' noise.
    **settings
        Any keys of `Network.set`, such as `window="50 ms"`.

    Returns
    -------
    Network
        One layer, "neurons", of `adaptive_lif` neurons.

    Examples
    --------
    >>> trials = sc.simulate(sc.presets.adaptive(), duration=10)
    """
    layer = Layer("neurons", 2, adaptive_lif(), {"weights": weights}, correlation)
    return Network([layer], _PAIR_COST, goal="minimize", name="adaptive").set(settings)


def wide(size: int = 1000, correlation: Any = 0.5, seed: int = 0, **settings: Any) -> Network:
    """One layer, read out through random weights U that `seed` draws (the paper's Fig 5A).

    Parameters
    ----------
    size : int, default 1000
        The number of neurons.
    correlation : float, default 0.5
        The correlation of the neurons' noise.
    seed : int, default 0
        Draws U. The noise has its own seed, in `simulate`.
    **settings
        Any keys of `Network.set`, such as `window="50 ms"`.

    Returns
    -------
    Network
        One layer, "neurons".

    Examples
    --------
    >>> sc.presets.wide(50).size
    50
    """
    layer = Layer("neurons", size, lif(), correlation=correlation)
    cost = Expression("abs(trace @ U/1000 - 0.1)", U=_random(seed).normal(0, 5, layer.size))
    return Network([layer], cost, goal="minimize", name="wide").set(settings)


def deep(size: int = 10, correlation: Any = 0.5, seed: int = 0, **settings: Any) -> Network:
    """Two layers, with correlated noise in the first and a cost on the second (the paper's Fig 5B).

    Parameters
    ----------
    size : int, default 10
        The number of neurons in each layer, up to 10,000.
    correlation : float, default 0.5
        The correlation of the first layer's noise.
    seed : int, default 0
        Draws the weights between the layers.
    **settings
        Any keys of `Network.set`, such as `window="50 ms"`.

    Returns
    -------
    Network
        The layers "hidden" and "output", joined by the projection "forward".

    Examples
    --------
    >>> sc.presets.deep(5).size
    10
    """
    size = whole("size", size, 1, 10_000)
    hidden = Layer("hidden", size, lif(), {"weights": 25}, correlation)
    output = Layer("output", size, lif(), {"weights": 2})
    forward = Projection("hidden", "output", _random(seed).normal(0.1, 0.2, (size, size)), name="forward")
    cost = Expression(f"sum((trace[{size}:]/1000 - target)**2)", target=[0.0] + [0.02] * (size - 1))
    return Network([hidden, output], cost, [forward], window=0.01, goal="minimize", name="deep").set(settings)


def recurrent(
    size: int = 1000, probability: float = 0.1, correlation: Any = 0.2, seed: int = 0, **settings: Any
) -> Network:
    """Four excitatory neurons to each inhibitory one, joined at random by delta synapses.

    Weights fall with the number of inputs, so rates hardly depend on the size. The reward weighs each
    neuron's trace by U, which is 1 on average.

    Parameters
    ----------
    size : int, default 1000
        The number of neurons in all, at least 5.
    probability : float, default 0.1
        The chance of a synapse from one neuron to another.
    correlation : float, default 0.2
        The correlation of the noise within each layer.
    seed : int, default 0
        Draws the synapses and U.
    **settings
        Any keys of `Network.set`, such as `window="50 ms"`.

    Returns
    -------
    Network
        The layers "excitatory" and "inhibitory", with a projection from each to each.

    Examples
    --------
    >>> trials = sc.simulate(sc.presets.recurrent(100, probability=0.2), duration=1)
    """
    size = whole("size", size, 5, MAX_NEURONS)
    values = {"tau": 0.02, "x": 3.0, "sigma": 0.25, "refractory": 0.002}
    sizes = {"excitatory": size - size // 5, "inhibitory": size // 5}
    layers = [Layer(name, count, lif(floor=None), values, correlation) for name, count in sizes.items()]
    unit = 1 / max(number("probability", probability, 0, 1) * size, 10)
    projections = [
        Projection(source, target, weight, kind="delta", delay=0.002, probability=probability, seed=seed)
        for source, weight in (("excitatory", unit), ("inhibitory", -6 * unit))
        for target in sizes
    ]
    reward = Expression("trace @ U/100", U=_random(seed).normal(1, 5, size))
    return Network(layers, reward, projections, name="recurrent").set(settings)


def _banana(name: str, cost: Any, weights: Any, correlation: Any) -> Network:
    rates = {"discontinuity": 500, "observed": 1000, "perturbation": 5000}
    layer = Layer("neurons", 2, lif(), {"weights": weights}, correlation)
    learning = Learning({"neurons": (2, 20)}, rates, decay=100, baseline=1)
    return Network([layer], cost, window=0.05, trace_tau=0.4, goal="minimize", learning=learning, name=name)


def banana(weights: Any = (16, 4), correlation: Any = 0.5, **settings: Any) -> Network:
    """Two gains to learn on a curved valley of cost, with slow traces (the paper's Fig 4).

    Parameters
    ----------
    weights : float or (float, float), default (16, 4)
        The gains from which learning starts. They stay between 2 and 20.
    correlation : float, default 0.5
        The correlation of the neurons' noise.
    **settings
        Any keys of `Network.set`, such as `window="50 ms"`.

    Returns
    -------
    Network
        One layer, "neurons", with a default rate for each rule but R-STDP.

    Examples
    --------
    >>> curves = sc.learn(sc.presets.banana(weights=(5, 15)), duration=10)
    """
    return _banana("banana", _BANANA, weights, correlation).set(settings)


def confounded_banana(weights: Any = (16, 4), correlation: Any = 0.5, **settings: Any) -> Network:
    """`banana`, with the common noise also entering the cost, by the factor `reward.leak`.

    Parameters
    ----------
    weights : float or (float, float), default (16, 4)
        The gains from which learning starts. They stay between 2 and 20.
    correlation : float, default 0.5
        The correlation of the neurons' noise.
    **settings
        Any keys of `Network.set`, such as `window="50 ms"`.

    Returns
    -------
    Network
        One layer, "neurons", with the default rates of `banana`.

    Examples
    --------
    >>> network = sc.presets.confounded_banana(correlation=0.9).set({"reward.leak": 4e-5})
    """
    cost = Expression(f"{_BANANA} + leak*common_noise", leak=2e-5)
    return _banana("confounded_banana", cost, weights, correlation).set(settings)


def poisson(correlation: Any = 0.5, **settings: Any) -> Network:
    """Four neurons learn to fire at their target rates from 20 Poisson inputs.

    The inputs' shared spikes also move the cost, by the factor `reward.leak`.

    Parameters
    ----------
    correlation : float, default 0.5
        Both the correlation of the neurons' noise and the share of the inputs' spikes that they have in
        common.
    **settings
        Any keys of `Network.set`, such as `window="50 ms"`.

    Returns
    -------
    Network
        The input "input" and the layer "neurons", joined by "synapses", which learn.

    Examples
    --------
    >>> curves = sc.learn(sc.presets.poisson(correlation=0.75), duration=10)
    """
    values = {"tau": 0.02, "x": 2.0, "sigma": 0.25, "refractory": 0.002}
    layer = Layer("neurons", 4, lif(floor=None), values, correlation)
    source = Poisson("input", 20, 50.0, layer.correlation)
    synapses = Projection("input", "neurons", 0.015, kind="delta", spread=0.003, name="synapses")
    cost = Expression(
        "mean((trace - target)**2)/10 - leak*(shared_spikes - usual)",
        target=[5, 10, 20, 25],
        leak=4.0,
        usual=50 * 0.02 * source.shared,
    )
    rates = {"discontinuity": 2e-6, "observed": 3e-6, "perturbation": 1e-5, "rstdp": 1e-3}
    learning = Learning({"synapses": (-0.05, 0.1)}, rates)
    return Network(
        [layer], cost, [synapses], [source], trace_tau=0.1, goal="minimize", learning=learning, name="poisson"
    ).set(settings)


def xor(seed: int = 0, **settings: Any) -> Network:
    """Florian's (2007) rate-coded XOR: 60 inputs, 60 hidden neurons and an output. v is in mV above rest.

    Stimuli 0 to 3 are (0, 0), (0, 1), (1, 0) and (1, 1), each shown for 500 ms. An output spike earns 1
    where the XOR is true, and costs 1 where it is not. Windows are short, since a neuron that spikes in
    every window has no marginal ones to learn from.

    Parameters
    ----------
    seed : int, default 0
        Draws the starting weights.
    **settings
        Any keys of `Network.set`, such as `window="50 ms"`.

    Returns
    -------
    Network
        The layers "hidden" and "output". The projections "excitation", "inhibition" and "readout"
        learn.

    Examples
    --------
    >>> sc.presets.xor(seed=1).size
    61
    """
    values = {"tau": 0.02, "theta": 16, "sigma": 0, "refractory": 0}
    layers = [Layer(name, size, lif(floor=None), values) for name, size in (("hidden", 60), ("output", 1))]
    bits = 40.0 * np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], 15, axis=1)
    bounds = {"excitation": (0, 5), "inhibition": (-5, 0), "readout": (0, 5)}
    ends = [
        ("excitatory", "hidden", (60, 30)),
        ("inhibitory", "hidden", (60, 30)),
        ("hidden", "output", (1, 60)),
    ]
    random, sign = _random(seed), [-1, 1, 1, -1]
    projections = [
        Projection(source, target, random.uniform(*bounds[name], shape), kind="delta", name=name)
        for name, (source, target, shape) in zip(bounds, ends, strict=True)
    ]
    return Network(
        layers,
        Expression("sign[stimulus]*spikes[60]", sign=sign),
        projections,
        [Poisson("excitatory", 30), Poisson("inhibitory", 30)],
        Stimulus({"excitatory.rate": bits, "inhibitory.rate": bits}, order="cycle", hold=50),
        window=0.01,
        learning=Learning(
            bounds, {"discontinuity": 0.05, "observed": 0.05, "rstdp": 0.625}, spike_reward=("output", sign)
        ),
        name="xor",
    ).set(settings)


def delayed_choice(correlation: Any = 0.5, seed: int = 0, **settings: Any) -> Network:
    """One of two cues for 100 ms, a delay of 200 ms, and a choice in the last 200 ms of each episode.

    Each cue turns on ten Poisson inputs to twenty hidden neurons, whose slow traces carry it through the
    delay to two output neurons. The one with more spikes in the last phase is the choice; a tie is tossed by
    the common noise. The reward is +1 for the cue's own neuron, and −1 for the other. The weights start at
    random, so its mean is near 0.

    Parameters
    ----------
    correlation : float, default 0.5
        The correlation of the noise within each layer.
    seed : int, default 0
        Draws the starting weights.
    **settings
        Any keys of `Network.set`, such as `{"episode.delay": "400 ms"}`.

    Returns
    -------
    Network
        The input "cues", and the layers "hidden" and "output". The projections "encoding" and "readout"
        learn.

    Examples
    --------
    >>> trials = sc.simulate(sc.presets.delayed_choice(), duration=10)
    >>> int(trials.episode.max()) + 1
    20
    """
    values = {"tau": 0.02, "x": 2.0, "sigma": 0.25, "refractory": 0.002}
    hidden = Layer("hidden", 20, lif(floor=None), values, correlation)
    # A low threshold gives both projections weights of one size, so that one learning rate suits them.
    sensitive = {**values, "theta": 0.2, "w": 2, "x": 4.0, "sigma": 0.5}
    output = Layer("output", 2, lif(floor=None), sensitive, correlation)
    random = _random(seed)
    encoding = Projection("cues", "hidden", random.normal(0.04, 0.03, (20, 20)), "delta", name="encoding")
    readout = Projection("hidden", "output", random.normal(0, 0.02, (2, 20)), delay=0.002, name="readout")
    rates = {"discontinuity": 0.02, "observed": 0.014, "perturbation": 0.02, "rstdp": 1.0}
    lead = "spikes_choice[20] - spikes_choice[21] + common_noise/1000"
    return Network(
        [hidden, output],
        Expression(f"side[stimulus]*(2*({lead} > 0) - 1)", side=[1, -1]),
        [encoding, readout],
        [Poisson("cues", 20, 0.0)],
        Stimulus({"cues.rate.cue": 50.0 * np.eye(2).repeat(10, axis=1)}),
        trace_tau=0.3,
        learning=Learning({"encoding": (-0.3, 0.3), "readout": (-0.2, 0.2)}, rates, baseline=20),
        name="delayed_choice",
        episode={"cue": 0.1, "delay": 0.2, "choice": 0.2},
    ).set(settings)
