"""No position of a control gives an error."""

from itertools import product

import marimo
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

EXPERIMENTS = [
    (1, "gain band start", "watch"),
    (2, "correlation benefit", "see_and_do"),
    (3, "bandwidth order", "fit"),
    (3, "fault severity fault_bandwidth", "damage"),
    (4, "tosses repeat", "toss"),
    (4, "bandwidth windows order", "decompose"),
    (5, "correlation bonus", "race"),
    (6, "horizon gain", "follow"),
    (6, "delay episodes", "trace_back"),
]
QUICK = [each for each in EXPERIMENTS if each[-1] not in ("race", "trace_back")]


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
        return [values(found[number][name]) for name in controls.split()]

    return of


def check(draw, case):
    view = draw(*case)
    assert tuple(view.settings.values()) == case
    assert "<img" in view._repr_html_()
    assert not view.numbers.astype(str).stack().str.contains("nan|inf|none").any()


@pytest.mark.slow
@pytest.mark.parametrize(("number", "controls", "function"), QUICK)
@settings(max_examples=2)
@given(data=st.data())
def test_some_positions(lesson, positions, number, controls, function, data):
    cases = st.tuples(*map(st.sampled_from, positions(number, controls)))
    check(lesson(number)[function], data.draw(cases))


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
@pytest.mark.parametrize(("number", "controls", "function"), EXPERIMENTS)
def test_every_position_and_every_corner(lesson, positions, number, controls, function):
    choices = positions(number, controls)
    middle = [values[len(values) // 2] for values in choices]
    cases = set(product(*((values[0], values[-1]) for values in choices)))
    for place, values in enumerate(choices):
        cases |= {(*middle[:place], value, *middle[place + 1 :]) for value in values}
    for case in sorted(cases):
        check(lesson(number)[function], case)
