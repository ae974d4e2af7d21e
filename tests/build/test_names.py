"""What a variable is called must not matter, even where an engine has a name of its own like it."""

import re
from pathlib import Path

import numpy as np
import pytest

import snn_causal as sc
from tests.marks import cases

PACKAGE = Path(sc.__file__).parent
SOURCES = [*(PACKAGE / "build").glob("*.py"), *(PACKAGE / "engine/fused/compiler").glob("*.py")]
INNER_NAMES = {name for path in SOURCES for name in re.findall(r'"_([a-z_]+)"', path.read_text("utf-8"))}
FIXED, CHANGING = "4*ms", "(4 + v)*ms"


def drives(name, refractory):
    equations = f"""dv/dt = (1.3 - v - {name})/(10*ms) + 0.3*xi/sqrt(10*ms) : 1 (unless refractory)
    d{name}/dt = (0.1 - {name})/(30*ms) : 1"""
    neuron = sc.Neuron(equations, "v > 1", f"v = 0; {name} += 0.2", refractory, method="euler")
    network = sc.Network([sc.Layer("cells", 3, neuron)], "trace[0]")
    return sc.simulate(network, 0.6, precision="float64", progress=False).drive.values


@pytest.mark.parametrize(
    ("name", "refractory"),
    cases(
        ("wait", FIXED), slow=[("since", CHANGING), *((n, FIXED) for n in sorted({*INNER_NAMES, "fixed_1"}))]
    ),
)
def test_a_variable_may_have_any_name(name, refractory):
    np.testing.assert_allclose(drives(name, refractory), drives("adaptation", refractory), rtol=1e-9)
