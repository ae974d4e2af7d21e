"""What the lessons' text and answers say is what their controls show."""

import pytest


def cell(view, column, row=0):
    return float(str(view.numbers[column].iloc[row]).replace("−", "-").split(" ±")[0])


def test_a_narrow_band_is_a_coin_toss_with_a_tenth_of_the_windows(lesson):
    wide, narrow = (lesson(1)["watch"](8, band, 0) for band in (0.5, 0.05))
    many, few = (cell(view, "near misses") + cell(view, "marginal spikes") for view in (wide, narrow))
    assert cell(wide, "spiking share of the band") == pytest.approx(0.2, abs=0.05)
    assert cell(narrow, "spiking share of the band") == pytest.approx(0.5, abs=3 * 0.5 / few**0.5)
    assert 8 < many / few < 13


def test_correlation_flips_the_observed_sign_while_the_truth_stays(lesson):
    views = [lesson(2)["see_and_do"](correlation, 2) for correlation in (0, 0.75, 0.8, 0.95)]
    assert [cell(view, "estimate") > 0 for view in views] == [False, False, True, True]
    assert ["wrong sign" in view.caption for view in views] == [False, False, True, True]
    assert [cell(view, "true effect") for view in views] == pytest.approx([-21.25] * 4, abs=0.4)
    assert cell(lesson(2)["see_and_do"](0.95, 0), "estimate") < -17


def test_a_wide_constant_drifts_towards_the_observed_dependence(lesson):
    constant, line = (lesson(3)["fit"](1.0, order) for order in (0, 1))
    truth, observed = cell(line, "true effect"), cell(line, "estimate", 1)
    assert truth + 3 * abs(cell(line, "estimate") - truth) < cell(constant, "estimate") < observed


@pytest.mark.parametrize(
    ("fault", "estimate", "verdict"),
    [("a twin", 21, "co-crossing"), ("lost windows", -35, "density jump"), ("a bonus", -6, "passed")],
)
def test_each_fault_breaks_the_design(lesson, fault, estimate, verdict):
    sound, broken = (lesson(3)["damage"](fault, severity) for severity in (0, 5))
    assert cell(sound, "estimate") == pytest.approx(cell(sound, "true effect"), abs=3.5)  # 3 standard errors
    assert "passed" in sound.caption
    assert cell(broken, "estimate") == pytest.approx(estimate, abs=3.5)
    assert verdict in broken.caption


@pytest.mark.parametrize("repeat", [0.5, 0.55, 0.8])
def test_the_coin_matches_its_closed_form(lesson, repeat):
    independent, chain = lesson(4)["coin_errors"](500, repeat).to_dict("records")
    close = 4 * (2 / 4000) ** 0.5  # standard errors of a variance
    assert independent["bias²"] ** 0.5 == pytest.approx(repeat - 0.5, abs=0.003)
    assert independent["variance"] == pytest.approx(repeat / (1 - repeat) / 4 / 500, rel=close)
    assert chain["bias²"] ** 0.5 < 0.004
    assert chain["variance"] == pytest.approx(repeat * (1 - repeat) / 250, rel=close)


@pytest.mark.parametrize(("tosses", "winner"), [(50, "independent tosses"), (100, "Markov chain")])
def test_the_right_model_needs_about_a_hundred_tosses(lesson, tosses, winner):
    errors = lesson(4)["coin_errors"](tosses, 0.55).set_index("fitted as")
    assert errors.sum(axis=1).idxmin() == winner


@pytest.mark.parametrize(("windows", "best"), [(500, 0.1), (5000, 0.05)])
def test_the_best_bandwidth_narrows_with_more_windows(lesson, windows, best):
    errors = [
        cell(lesson(4)["decompose"](best * factor, windows, 0), "mean squared error")
        for factor in (0.4, 1, 2)
    ]
    assert errors[1] == min(errors)


@pytest.mark.slow
def test_the_discontinuity_rule_wins_only_under_confounding(lesson):
    clean, confounded = (lesson(5)["race"](correlation, 4) for correlation in (0, 0.8))
    costs = [[cell(view, "cost in the last 5 s", row) for row in range(3)] for view in (clean, confounded)]
    assert costs[0][0] > min(costs[0][1:]) - 0.3  # two standard errors of the difference
    assert costs[1][0] < min(costs[1][1:]) - 0.7


@pytest.mark.slow
def test_the_leak_makes_the_observed_rule_fire_too_much(lesson):
    def rates(leak):
        return [bar.get_height() for bar in lesson(5)["race"](0.8, leak).ax.figure.axes[1].containers[1]]

    target = 5 + 10 + 20 + 25
    assert sum(rates(8)) - target > 2 * abs(sum(rates(0)) - target)
