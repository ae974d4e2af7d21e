"""The cheaper update of a window's later steps, against the full one, which a tap of `peak_step` asks for."""

import numpy as np
import pytest

import snn_causal as sc
from snn_causal.build.model import Model
from snn_causal.engine.fused.compiler.program import program
from snn_causal.engine.fused.compiler.recovery import copy_keeps_up
from tests.engine.joined import SIZES, network, started
from tests.marks import cases

LEAKY = "dv/dt = (1.2 - v)/(10*ms) + 0.4*xi/sqrt(10*ms) : 1"
GUARDED = f"{LEAKY} (unless refractory)"
ADAPTING = (
    "dv/dt = (1.5 - v - a*v)/(10*ms) + 0.4*xi/sqrt(10*ms) : 1 (unless refractory)\nda/dt = -a/(30*ms) : 1"
)
SHUNTED = """dv/dt = (1 + 0.5*int(not_refractory) - v - a*v)/(10*ms) + 0.4*xi/sqrt(10*ms) : 1
da/dt = (0.2 - a)/(30*ms) : 1"""
NEURONS = {
    "refractory": sc.Neuron(GUARDED, "v > 1", "v = 0", 0.004),
    "for longer than a window": sc.Neuron(GUARDED, "v > 1", "v = 0", 0.033),
    "never refractory": sc.Neuron(LEAKY, "v > 1", "v = 0"),
    "moving while refractory": sc.Neuron(LEAKY, "v > 1", "v = 0.9", 0.006),
    "adapting": sc.Neuron(ADAPTING, "v > 1", "v = 0; a += 0.3", 0.002, floor={"v": -0.2}),
    "shunted": sc.Neuron(SHUNTED, "v > 1", "v = 0", 0.004),
}


def recorded(running, variables):
    tap = {
        (name, variable): np.zeros((1, 40, size), np.float32)
        for name, size in SIZES.items()
        for variable in variables
    }
    running.advance(40, tap, {})
    return tap


@pytest.mark.usefixtures("_always_shared")
@pytest.mark.parametrize(("name", "threads"), cases(("refractory", 3), slow=[(name, 1) for name in NEURONS]))
def test_the_cheaper_update_changes_no_bit(name, threads):
    described, variables = network(0.002, NEURONS[name]), ["peak_drive", "v_free", "spike_count"]
    found = recorded(started(described, threads), variables)
    expected = recorded(started(described, threads), [*variables, "peak_step"])
    assert 0.1 < (found["many", "spike_count"] > 0).mean() < 0.99
    for key, values in found.items():
        np.testing.assert_array_equal(values, expected[key])


@pytest.mark.parametrize(("name", "keeps_up"), [("refractory", True), ("adapting", True), ("shunted", False)])
def test_a_copy_goes_by_itself_only_if_it_rounds_as_its_neuron_does(name, keeps_up):
    schedule = Model(network(0.002, NEURONS[name])).schedule
    assert copy_keeps_up(program(schedule).groups["many"]) == keeps_up
