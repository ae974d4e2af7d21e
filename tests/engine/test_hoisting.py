import re

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from snn_causal.engine.fused.compiler.hoisting import Hoister
from snn_causal.model.expressions import names_in, run

VALUES = {"a": 0.7, "b": -1.3, "v": 0.45, "u": 2.1}
expressions = st.recursive(
    st.sampled_from([*VALUES, "0", "1", "2.5"]),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from("+-*/"), inner)
        | st.builds(str.format, st.sampled_from(["-{}", "tanh({})", "({})**2", "int({} > b)"]), inner)
    ),
    max_leaves=10,
)


updates = st.builds("v + {}*({} - v) + {}".format, expressions, expressions, expressions)
decays = st.builds("v - {}*v".format, expressions)


@given(expressions | updates | decays, st.booleans())
def test_rewriting_keeps_the_value_and_hides_the_parameters(text, is_conductance):
    hoister = Hoister(["a", "b"])
    rewritten = hoister.rewrite_update(text, "v", is_conductance)
    rows = [(row, fixed) for fixed, row in hoister.rows.items()]
    values = run(
        [*rows, ("before", text), ("after", rewritten)], {k: np.float64(v) for k, v in VALUES.items()}
    )
    assume(abs(values["before"]) < 1e6 and np.isfinite(values["after"]))
    assert values["after"] == pytest.approx(values["before"], abs=1e-8)
    assert not names_in(rewritten) & {"a", "b"}


def test_conductances_are_gathered_into_one_slope_without_the_variable_itself():
    hoister = Hoister(["a", "b"])
    rewritten = hoister.rewrite_update("v + 1e-9*(u*(a - v) + w*(b - v) - v)", "v", False)
    assert re.findall(r"\bv\b", rewritten) == ["v", "v"]
    assert rewritten.endswith("+ v")
