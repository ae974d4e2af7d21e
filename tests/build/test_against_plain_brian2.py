"""Random small networks against a Brian2 script that is written here, without the builder."""

from dataclasses import dataclass

import numpy as np
import pytest

import snn_causal as sc
from snn_causal.build.model import Model
from snn_causal.simulation.batch import Batch
from snn_causal.simulation.replay import exact_drives
from snn_causal.simulation.run import Run
from snn_causal.support.brian import brian2

DT, WINDOW, WINDOWS = 0.001, 0.02, 15
MEMBRANE = "dv/dt = (mu + g + gap + {} - v)/(10*ms) : 1{}\ndg/dt = -g/(5*ms) : 1\nmu : 1\ngap : 1\nbar : 1\n"
NEURONS = [  # what joins the membrane's sum, more equations, threshold, reset
    ("0", "", "v > 1 + bar", "v = 0"),
    ("-a", "da/dt = -a/(40*ms) : 1", "v > 1", "v -= 1.1; a += 0.2"),
    ("0.1*n", "n : integer", "v >= 1", "n = (n + 1.7) % 3; v = 0.1*i/N"),
    (
        "late",
        "late = 0.5*early : 1 (constant over dt)\nearly = sin(t/(3*ms)) : 1 (constant over dt)",
        "v > 1",
        "v = 0",
    ),
    ("0", "dtimer/dt = 1 : second", "v > 1 and timer > 6.5*ms", "v = 0; timer = 0*ms"),
    ("0.3*int(tired)", "tired : boolean", "v > 1", "v = 0; tired = not tired"),
    ("0", "", "v > 1 + exp((lastspike - t)/(8*ms))", "v = 0.2"),
]
REFRACTORY = ["0*ms", "3*ms", "(2 + 4*clip(mu - 1, 0, 1))*ms", "(1.5 + 9*abs(g))*ms", "g > 0.15"]
TRACES = "dapre/dt = -apre/(15*ms) : 1 (event-driven)\ndapost/dt = -apost/(15*ms) : 1 (event-driven)\n"
SYNAPSES = [  # equations, on_pre, on_post
    ("", "v_post += w", ""),
    ("", "g += w*(1 + 0.2*j - 0.1*i)/N_incoming", ""),
    ("", "v += w*(1.5 - v)", ""),
    ("", "g_post += w", "v_pre -= 0.2"),
    ("", "bar_post = clip(bar_post + 0.05*w, -0.2, 0.3); g_post += w", ""),
    ("dx/dt = (1 - x)/(30*ms) : 1 (event-driven)", "used = 0.6*x; v_post += 2*w*used; x -= used", ""),
    (TRACES, "g_post += w; apre += 0.05; w += apost", "apost -= 0.05; w += apre"),
    ("ds/dt = -s/(8*ms) : 1 (clock-driven)\ngap_post = w*s*(2 - v_post) : 1 (summed)", "s += 1", ""),
    ("gap_post = abs(w)*(v_pre - v_post) : 1 (summed)", "", ""),
    ("ds/dt = (v_post*v_pre - s)/(20*ms) : 1 (clock-driven)", "g_post += w*(1 + s)", ""),
    ("", "g_post += w*int(not_refractory_post)*(1 + g_pre)", ""),
]


@dataclass
class Cells:
    name: str
    equations: str
    threshold: str
    reset: str
    refractory: str
    method: str
    start: np.ndarray
    inputs: np.ndarray  # over (stimulus, neuron)


@dataclass
class Links:
    source: str
    target: str
    model: tuple[str, str, str]
    weights: np.ndarray
    delays: np.ndarray


def drawn(seed):
    random = np.random.default_rng(seed)
    layers = []
    for name in ("a", "b"):
        term, more, threshold, reset = NEURONS[random.integers(len(NEURONS))]
        size = int(random.integers(2, 5))
        equations = MEMBRANE.format(term, random.choice(["", " (unless refractory)"])) + more
        method = random.choice(["euler", "rk2", "exponential_euler"])
        values = random.uniform(0, 1, size), random.uniform(0.8, 2.2, (3, size))
        layers.append(
            Cells(name, equations, threshold, reset, str(random.choice(REFRACTORY)), str(method), *values)
        )
    links, summed_into = [], set()
    for _ in range(random.integers(1, 4)):
        source, target = (layers[place] for place in random.integers(2, size=2))
        model = SYNAPSES[random.integers(len(SYNAPSES))]
        if "summed" in model[0] and target.name in summed_into:
            continue
        summed_into |= {target.name} if "summed" in model[0] else set()
        shape = len(target.start), len(source.start)
        weights = random.uniform(-0.3, 0.5, shape) * (random.random(shape) < 0.7)
        weights *= 1 - np.eye(*shape) * (source is target)
        weights[1, 0] = 0.25
        links.append(Links(source.name, target.name, model, weights, random.integers(0, 4, shape) * DT))
    return layers, links


def in_brian2(layers, links):
    """Whether each neuron spikes, over (step, neuron)."""
    b2 = brian2()
    b2.prefs.codegen.target = "numpy"
    clock, groups, synapses = b2.Clock(DT * b2.second), {}, []
    for cells in layers:
        texts = {
            name: getattr(cells, name) for name in ("threshold", "reset", "refractory", "method", "name")
        }
        groups[cells.name] = b2.NeuronGroup(len(cells.start), cells.equations, clock=clock, **texts)
        groups[cells.name].v = cells.start
    for place, link in enumerate(links):
        equations, on_pre, on_post = link.model
        ends = groups[link.source], groups[link.target]
        events = {"on_pre": on_pre or None, "on_post": on_post or None}
        made = b2.Synapses(
            *ends, f"w : 1\n{equations}", clock=clock, method="euler", name=f"link{place}", **events
        )
        source, target = link.weights.T.nonzero()
        made.connect(i=source, j=target)
        made.w = link.weights[target, source]
        if on_pre:
            made.delay = link.delays[target, source] * b2.second
        synapses.append(made)
    monitors = [b2.SpikeMonitor(group) for group in groups.values()]

    def show(t):
        for cells in layers:
            groups[cells.name].mu = cells.inputs[round(float(t[:]) / WINDOW) % 3]

    showing = b2.NetworkOperation(show, dt=WINDOW * b2.second)
    b2.Network(*groups.values(), *synapses, *monitors, showing).run(
        WINDOWS * WINDOW * b2.second, namespace={}
    )
    spiked = [np.zeros((round(WINDOWS * WINDOW / DT), len(monitor.source)), bool) for monitor in monitors]
    for table, monitor in zip(spiked, monitors, strict=True):
        table[np.rint(monitor.t_[:] / DT).astype(int), monitor.i[:]] = True
    return np.hstack(spiked)


def described(layers, links):
    def layer(cells):
        neuron = sc.Neuron(
            cells.equations, cells.threshold, cells.reset, cells.refractory, method=cells.method
        )
        return sc.Layer(cells.name, len(cells.start), neuron, {"v": cells.start})

    def projection(place, link):
        model = sc.Synapse(*link.model, method="euler")
        return sc.Projection(
            link.source, link.target, link.weights, delay=link.delays, name=f"link{place}", synapse=model
        )

    size = sum(len(cells.start) for cells in layers)
    return sc.Network(
        [layer(cells) for cells in layers],
        sc.Expression("trace @ U", U=np.linspace(1, 2, size)),
        [projection(place, link) for place, link in enumerate(links)],
        stimulus=sc.Stimulus({f"{cells.name}.mu": cells.inputs for cells in layers}, order="cycle"),
    )


@pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=[pytest.mark.slow] * (seed >= 5)) for seed in range(30)]
)
def test_a_random_network(seed):
    parts = drawn(seed)
    network, duration, exact = described(*parts), WINDOWS * WINDOW, {"precision": "float64"}
    expected = in_brian2(*parts)
    assert expected.sum() > 5
    for engine in ("fused", "brian2")[: 1 + seed % 2]:
        found = sc.simulate(network, duration, engine=engine, traces=True, **exact)
        np.testing.assert_array_equal(found.spike[0], expected)

    trials, everyone = sc.simulate(network, 2, **exact), list(range(network.size))
    assert (trials.drive_problem == "").all()
    assert ((trials.drive > trials.threshold) == (trials.spikes > 0)).all()
    together = sc.true_effect(network, 1, neurons=everyone, band=0.3, sample=1, **exact)
    for neuron in everyone[::2]:
        alone = sc.true_effect(network, 1, neurons=[neuron], band=0.3, sample=1, **exact)
        for name in ("at_threshold", "average"):
            np.testing.assert_allclose(alone[name], together[name].sel(neuron=[neuron]), atol=1e-9)

    # A neuron that needs no replay has the drive that a replay gives.
    run = Run([Model(network)], 2, 1, 0, **exact)
    batch = Batch(run, range(1), 1)
    made = batch.advance(range(run.windows), ["drive", "spikes"], keep=True)
    exact_drives(batch, made, list(np.array(everyone)[:, None]), np.ones(made["drive"].shape[::2], bool))
    np.testing.assert_allclose(trials.drive, made["drive"], atol=1e-9)
