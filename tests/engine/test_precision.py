"""Default runs against closed forms, where float32 or a real square root would go wrong."""

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.special import exprel

import snn_causal as sc


def last_drive(neuron, dt, steps):
    """The peak in the last step, of a neuron that never spikes."""
    network = sc.Network([sc.Layer("cell", 1, neuron)], "0", dt=dt, window=dt * steps, trace_tau=1)
    return sc.simulate(network, dt * steps, progress=False).drive.item()


@pytest.mark.parametrize("dt", [1e-5, 1e-4, 1e-3])
@pytest.mark.parametrize("method", ["euler", "exact"])
@pytest.mark.parametrize("steps", [10, 1e3, 3e3, 1e4, 1e5, 1e7])
def test_a_leak_of_any_slowness_moves_as_it_should(dt, method, steps):
    values = {"tau": f"{steps * dt!r} s", "v": "-65 mV"}
    neuron = sc.Neuron("dv/dt = (-63*mV - v)/tau : volt", "v > 0*mV", parameters=values, method=method)
    span = int(min(5 * steps, 1e5))
    left = np.exp(-span / steps) if method == "exact" else (1 - 1 / steps) ** span
    assert last_drive(neuron, dt, span) + 0.065 == pytest.approx(0.002 * (1 - left), rel=0.005)


@pytest.mark.slow
def test_the_exact_solution_of_a_resonator_is_real():
    equations = "dv/dt = (-v - a*u)/tau : 1\ndu/dt = (v - u)/slow : 1"
    values = {"a": 6, "tau": "10 ms", "slow": "30 ms", "u": -0.1}
    step = expm(1e-3 * np.array([[-100, -600], [100 / 3, -100 / 3]]))
    path = [np.linalg.matrix_power(step, count) @ [0, -0.1] for count in range(1, 41)]
    neuron = sc.Neuron(equations, "v > 5", parameters=values, method="exact")
    assert last_drive(neuron, 1e-3, 40) == pytest.approx(max(v for v, _ in path), rel=1e-4)


def test_a_rate_that_is_0_over_0_nearby_keeps_its_digits():
    equations = "dv/dt = 0.1*(x + 40)/(1 - exp(-(x + 40)/10))/second : 1\ndx/dt = 1e-6/second : 1"
    neuron = sc.Neuron(equations, "v > 5", parameters={"x": -40.000001}, method="euler")
    assert last_drive(neuron, 1e-3, 20) == pytest.approx(0.02, rel=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-6), ("float64", 1e-14)])
@pytest.mark.parametrize(
    ("text", "exact"), [("expm1(x)", np.expm1), ("exprel(x)", exprel), ("sin(x)", np.sin)]
)
def test_functions_keep_their_digits(text, exact, precision, tolerance):
    sizes = np.geomspace(1e-12, 60, 200).astype(np.float32).astype(float)
    x = np.concatenate([sizes, -sizes, np.zeros(16), np.full(32, 0.5)])
    neuron = sc.Neuron("x : 1\ny : 1", "y > 1e30", "x = 0; y = 0", regular=[sc.Regular(f"y = {text}")])
    network = sc.Network([sc.Layer("cells", len(x), neuron, {"x": x})], "0")
    found = sc.simulate(network, 0.02, precision=precision, progress=False).drive.values.ravel()
    np.testing.assert_allclose(found, exact(x), rtol=tolerance)
