"""Lanes that share a replicate share its noise, which is then drawn once."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import snn_causal as sc
from snn_causal.build.model import Model
from snn_causal.engine import Lanes
from snn_causal.engine.fused.engine import FusedEngine
from tests.engine.joined import NOISY
from tests.marks import cases

WINDOWS = 5


def plain(size):
    return sc.Network([sc.Layer("cells", size, parameters={"w": 25}, correlation=0.3)], "trace[0]")


def mixed(size):
    correlation = 0.6 ** abs(np.arange(size + 1) - np.arange(size + 1)[:, None])
    return sc.Network(
        [sc.Layer("cells", size + 1, parameters={"w": 25}, correlation=correlation)], "trace[0]"
    )


def with_noisy_synapses(size):
    inputs = sc.Poisson("inputs", 3, 200.0, shared=0.5)
    projection = sc.Projection("inputs", "cells", 0.05, "delta", plasticity=NOISY)
    return sc.Network(plain(size).layers, "trace[0]", [projection], [inputs])


def started(network, replicates):
    return FusedEngine(Lanes([Model(network)] * len(replicates), np.array(replicates), 3, np.float32), 1)


def drives(network, replicates):
    tapped = np.zeros((len(replicates), WINDOWS, network.size), np.float32)
    started(network, replicates).advance(WINDOWS, {("cells", "peak_drive"): tapped}, {})
    return tapped


@pytest.mark.parametrize("make", cases(plain, slow=[mixed, with_noisy_synapses]))
@given(
    size=st.sampled_from([1, 2, 3, 7, 16, 21, 300]),
    period=st.lists(st.integers(0, 5), min_size=1, max_size=5),
    lanes=st.integers(1, 90),
)
def test_a_lane_gets_the_noise_that_it_would_alone(make, size, period, lanes):
    network, replicates = make(size), np.resize(period, lanes)
    alone = {replicate: drives(network, [replicate])[0] for replicate in period}
    assert len({each.tobytes() for each in alone.values()}) == len(alone)
    np.testing.assert_array_equal(drives(network, replicates), [alone[each] for each in replicates])


def test_noise_that_repeats_is_drawn_once():
    def drawn(replicates):
        return started(plain(2), replicates).layout.groups["cells"].noise_elements

    assert drawn(range(200)) == 400
    assert drawn([0, 1] * 100) == 20  # two lanes, and a vector more
