"""No position of a control gives an error."""

from itertools import product

import marimo
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

EXPERIMENTS = [
    (1, "neuron", "watch"),
    (2, "pair", "see_and_do"),
    (3, "fitting", "fit"),
    (3, "breaking", "damage"),
    (4, "coin", "toss"),
    (4, "estimator", "decompose"),
    (5, "task", "race"),
]


@pytest.fixture(scope="module")
def positions(lesson):
    """Every value of each control, as the notebook itself defines them."""
    found = {}

    def values(control):
        if isinstance(control, marimo.ui.radio):
            return list(control.options)
        if control.steps:
            return control.steps
        count = round((control.stop - control.start) / control.step)
        return [round(control.start + place * control.step, 6) for place in range(count + 1)]

    def of(number, controls):
        if number not in found:
            found[number] = lesson(number)["app"].run()[1]
        return {name: values(control) for name, control in found[number][controls].items()}

    return of


def check(view):
    assert "<img" in view._repr_html_()
    assert not view.numbers.astype(str).stack().str.contains("nan|inf|none").any()


@pytest.mark.parametrize(("number", "controls", "function"), EXPERIMENTS[:-1])
@settings(max_examples=2)
@given(data=st.data())
def test_some_positions(lesson, positions, number, controls, function, data):
    choices = {name: st.sampled_from(values) for name, values in positions(number, controls).items()}
    check(lesson(number)[function](**data.draw(st.fixed_dictionaries(choices))))


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
@pytest.mark.parametrize(("number", "controls", "function"), EXPERIMENTS)
def test_every_position_and_every_corner(lesson, positions, number, controls, function):
    choices = positions(number, controls)
    middle = [values[len(values) // 2] for values in choices.values()]
    cases = set(product(*((values[0], values[-1]) for values in choices.values())))
    for place, values in enumerate(choices.values()):
        cases |= {(*middle[:place], value, *middle[place + 1 :]) for value in values}
    for case in sorted(cases):
        check(lesson(number)[function](**dict(zip(choices, case, strict=True))))
