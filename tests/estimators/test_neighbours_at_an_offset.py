import pytest

import snn_causal as sc


@pytest.mark.parametrize("size", [2, 5])
def test_a_neighbour_that_crosses_just_beside_the_threshold_does_not_mislead(size):
    """Its step lies inside the bandwidth, where it leaks into the fit or the interval with either sign."""
    layer = sc.Layer("cells", size, parameters={"w": [12, 11.9, 5, 7, 20][:size]}, correlation=1)
    network = sc.Network([layer], "2*trace[0] - trace[1]")
    trials, truth = sc.simulate(network, 50, 64), sc.true_effect(network, 50, 64).at_threshold[:2]
    found = sc.estimate(trials).isel(neuron=[0, 1])
    assert (found.problem.str.contains("co-crossing") | (abs(found.effect - truth) < 3 * found.se)).all()
    assert sc.estimate(trials, bandwidth=0.03).problem[:2].str.contains("co-crossing").all()
