import pytest

import snn_causal as sc


@pytest.mark.parametrize("size", [2, 5])
def test_a_neighbour_that_crosses_just_beside_the_threshold_gives_a_reason(size):
    """Its step lies inside the bandwidth, where it leaks into the fit or the interval with either sign."""
    layer = sc.Layer("cells", size, parameters={"w": [12, 11.9, 5, 7, 20][:size]}, correlation=1)
    trials = sc.simulate(sc.Network([layer], "2*trace[0] - trace[1]"), 50, 64)
    assert all("co-crossing" in problem for problem in sc.estimate(trials).problem.values[:2])
