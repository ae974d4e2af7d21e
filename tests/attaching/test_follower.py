"""The drive, against a twin that starts each window as the neuron does and cannot spike."""

import brian2 as b2
import numpy as np
import pytest
from brian2 import Hz, ms

import snn_causal as sc
from experiments.benchmarks.attach_models import MODELS
from tests.attaching.networks import WINDOW, counts, neurons, recorded, run

SIZE, WINDOWS = 30, 10
LEAK = "dv/dt = (1.5 * current(t, i) - v) / (8*ms)"


def spike_input(code, model=""):
    def feed(group):
        generator = np.random.default_rng(1)
        step, source = np.nonzero(generator.random((WINDOW * WINDOWS, SIZE)) < 0.2)
        spikes = b2.SpikeGeneratorGroup(SIZE, source, step * ms)
        synapses = b2.Synapses(spikes, group, model, on_pre=code)
        synapses.connect(i=np.arange(SIZE), j=np.arange(SIZE))
        synapses.delay = np.arange(SIZE) % 4 * ms
        return [spikes, synapses]

    return feed


def floor(group):
    group.run_regularly("v = clip(v, 0, inf)", when="after_groups")
    return []


CASES = {
    "delta synapses that depress, lost while refractory": {
        "model": f"{LEAK} : 1 (unless refractory)",
        "feed": spike_input(
            "v += 0.5 * (1 - used); used += 0.2", "dused/dt = -used/(20*ms) : 1 (event-driven)"
        ),
    },
    "conductance, adaptation and a moving threshold": {
        "model": f"""{LEAK} + (g * (3 - v) - w) / (8*ms) : 1 (unless refractory)
            dg/dt = -g / (5*ms) : 1
            dw/dt = (0.2 * v**2 - w) / (30*ms) : 1
            dlift/dt = (0.1 * w - lift) / (15*ms) : 1
            excess = v - lift : 1""",
        "margin": "excess - 1",
        "reset": "v = 0.1 * rand(); w += 0.2; lift += 0.1",
        "method": "rk4",
        "feed": spike_input("g += 0.4"),
    },
    "a floor, and a reset below it": {"model": f"{LEAK} : 1", "reset": "v = -0.5", "feed": floor},
    "a threshold that reads the last spike's time and a count": {
        "model": f"{LEAK} : 1\nbursts : integer",
        "margin": "v - 0.7 - exp((lastspike - t) / (9*ms)) - 0.01 * bursts",
        "reset": "v = 0; bursts += 1",
    },
}


def against_twin(model, margin="v - 1", feed=lambda group: [], size=SIZE, windows=WINDOWS, **options):
    """Objects to run, and what then gives the trials and the twin's peaks over (window, neuron)."""
    current = b2.TimedArray(np.random.default_rng(0).normal(0.6, 1.5, (WINDOW * windows, size)), dt=ms)
    shared = {"refractory": 4 * ms, "namespace": {"current": current}, **options}
    real = neurons(size, model, threshold=f"{margin} > 0", **shared)
    twin = neurons(size, f"{model}\nmargin = {margin} : 1", threshold="False", **shared)
    state = [name for name, equation in real.equations.items() if equation.type != "subexpression"]
    for name in state:
        twin.variables.add_reference(f"real_{name}", real, name)
    copy = twin.run_regularly("\n".join(f"{name} = real_{name}" for name in state), dt=WINDOW * ms)
    copy.override_conditional_write = ["not_refractory"]
    monitor = b2.StateMonitor(twin, ["margin", "not_refractory"], True, when="before_thresholds")
    feeds = [feed(real), feed(twin)]
    recorder = sc.attach(real, WINDOW * ms)

    def results():
        margins = np.where(monitor.not_refractory, monitor.margin, -np.inf)
        return recorder.trials(), margins.T.reshape(windows, WINDOW, size).max(axis=1)

    return [real, twin, monitor, recorder, feeds], results


def check_equal(trials, expected):
    assert 0.1 < (trials.spikes > 0).mean() < 0.95
    assert (trials.spikes > 1).any()
    np.testing.assert_allclose(trials.drive[0], expected, atol=1e-10)
    assert set(trials.drive_problem.values) == {""}


@pytest.mark.parametrize("case", CASES)
def test_drive_is_the_peak_without_the_spike(case):
    objects, results = against_twin(**CASES[case])
    run(objects, WINDOW * WINDOWS)
    check_equal(*results())


@pytest.mark.slow
def test_standalone_drive_is_the_peak_without_the_spike_over_two_runs(standalone):
    build = standalone()
    objects, results = against_twin(**next(iter(CASES.values())))
    run(objects, 70).run((WINDOW * WINDOWS - 70) * ms, namespace={})
    build()
    check_equal(*results())


@pytest.mark.slow
@pytest.mark.usefixtures("_quick_compiler")
def test_cython_gives_the_drive_that_numpy_gives():
    def drive(target):
        group = neurons(codeobj_class=target)
        return recorded(group, steps=100).drive

    np.testing.assert_allclose(drive(b2.CythonCodeObject), drive(b2.NumpyCodeObject), atol=1e-12)


def poisson(inputs, rate, weight):
    return lambda group: [b2.PoissonInput(group[10:], "v", inputs, rate, weight)]


@pytest.mark.parametrize(
    ("noise", "feed"),
    [
        ("+ 0.3 * xi / sqrt(ms)", lambda group: []),
        ("", poisson(20, 20 * Hz, 0.3)),
        ("", poisson(90, 0.1 / ms, 0.013)),
    ],
    ids=["white noise", "rare Poisson events", "many Poisson events"],
)
def test_noise_goes_on_while_the_neuron_is_refractory(noise, feed):
    """The twin has noise of its own, so the drives agree in distribution, given the same start."""
    model = f"dv/dt = -v / (10*ms) {noise} : 1 (unless refractory)"
    objects, results = against_twin(model, feed=feed, size=20_000, windows=1, refractory=12 * ms)
    run(objects, WINDOW)
    trials, expected = results()
    for power in (1, 2):
        difference = np.maximum(trials.drive.values[0, 0], 0) ** power - np.maximum(expected[0], 0) ** power
        error = difference.std() / np.sqrt(difference.size)
        assert abs(difference.mean()) < 4 * error < 0.15 * (np.maximum(expected, 0) ** power).mean()


def classic(name, attached):
    b2.defaultclock.dt = 0.5 * ms
    b2.seed(3)
    group, others = MODELS[name](b2.TimedArray([1.0, -1.0, 2.0, 0.0], dt=20 * ms), 200)
    spikes = b2.SpikeMonitor(group)
    recorders = [sc.attach(group, 0.02)] if attached else []
    run([group, others, spikes, recorders], 80)
    return group, spikes, recorders


@pytest.mark.parametrize("name", MODELS)
def test_classic_model_is_unchanged_and_never_misjudged(name):
    alone, plain, _ = classic(name, attached=False)
    next_draw = np.random.random()
    group, spikes, (recorder,) = classic(name, attached=True)
    trials = recorder.trials()
    assert np.random.random() == next_draw
    assert group.v_[:].tobytes() == alone.v_[:].tobytes()
    assert spikes.num_spikes > 30
    np.testing.assert_array_equal([spikes.i, spikes.t_], [plain.i, plain.t_])
    np.testing.assert_array_equal(trials.spikes[0], counts(spikes, 4, steps=40))
    np.testing.assert_array_equal(trials.drive > 0, trials.spikes > 0)


def test_a_double_voltage_keeps_its_bits_where_the_default_is_single(monkeypatch):
    monkeypatch.setitem(b2.prefs, "core.default_float_dtype", np.float32)
    voltages = []
    for attached in (False, True):
        group = neurons(SIZE, "dv/dt = 0 * Hz : 1 (unless refractory)", refractory=3 * ms, dtype={"v": float})
        recorders = [sc.attach(group, 0.02)] if attached else []
        run([group, spike_input("v += 0.37")(group), recorders], WINDOW)
        voltages.append(group.v[:].tobytes())
    assert voltages[0] == voltages[1]


@pytest.mark.slow
def test_standalone_run_is_unchanged(standalone):
    """Brunel's network has all that could shift the random stream: delta synapses and Poisson input."""
    states = []
    for attached in (False, True):
        build = standalone()
        group, spikes, recorders = classic("brunel", attached)
        build()
        states.append([group.v_[:].tobytes(), spikes.i[:].tobytes(), spikes.t_[:].tobytes()])
    assert states[0] == states[1]
    np.testing.assert_array_equal(recorders[0].trials().drive[0] > 0, counts(spikes, 4, steps=40) > 0)
