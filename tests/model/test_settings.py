"""Settings of a projection's weights."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

import snn_causal as sc

MATRIX = np.array([[0.1, 0.0], [-0.2, 0.3]])


@pytest.mark.parametrize(
    "fields",
    [
        {"weights": MATRIX},
        {"weights": sparse.csr_array(MATRIX)},
        {"weights": 0.1, "spread": 0.3, "probability": 0.8},
    ],
)
def test_scale_multiplies_every_weight(fields):
    projection = sc.Projection("hidden", "output", name="forward", **fields)
    network = replace(sc.presets.deep(2), projections=[projection])
    before, after = (n.synapses(n.projections[0]) for n in (network, network.set({"forward.scale": 2.5})))
    assert len(before.weight) > 1
    np.testing.assert_allclose(after.weight, 2.5 * before.weight)
    np.testing.assert_array_equal(after[:2], before[:2])


def test_scale_applies_after_the_weights_are_set():
    network = sc.presets.deep(2, **{"forward.scale": 2, "forward.weights[0,1]": 3})
    assert network.projections[0].weights.value[0, 1] == 6
    with pytest.raises(ValueError, match=r"forward\.scale is -1; it must be at least 0"):
        network.set({"forward.scale": -1})


def test_bare_weights_are_refused_where_they_could_mean_synapses():
    with pytest.raises(ValueError, match=r"write w for .* excitatory_to_excitatory\.scale"):
        sc.presets.recurrent(10, weights=2)
    assert sc.presets.recurrent(10, w=2).layers[1].values["w"].value == 2
