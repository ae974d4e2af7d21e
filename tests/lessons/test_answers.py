"""What the lessons' text and answers say is what their controls show."""

import numpy as np
import pytest

import snn_causal as sc


def number(text):
    return float(str(text).replace("−", "-").replace(",", "").split(" ±")[0])


def cell(view, column, row=0):
    return number(view.numbers[column].iloc[row])


def interval(view):
    return [number(end) for end in view.numbers["95% interval"].iloc[0].split(" to ")]


def test_a_narrow_band_is_a_coin_toss_with_few_of_the_windows(lesson):
    wide, narrow = (lesson(1)["watch"](8, band, 0) for band in (0.5, 0.01))
    many, few = (cell(view, "near misses") + cell(view, "marginal spikes") for view in (wide, narrow))
    assert 0.15 < cell(wide, "spiking share of the band") < 0.2
    assert cell(narrow, "spiking share of the band") == pytest.approx(0.5, abs=0.025)
    assert many / few == pytest.approx(60, rel=0.05)
    assert np.ptp(interval(narrow)) == pytest.approx(2 * 1.96 * 0.5 / few**0.5, abs=0.001)
    assert 7 < np.ptp(interval(narrow)) / np.ptp(interval(wide)) < 13


@pytest.mark.slow
@pytest.mark.parametrize("gain", range(6, 25, 2))
def test_the_narrowest_band_is_near_a_half_at_every_gain(lesson, gain):
    low, high = interval(lesson(1)["watch"](gain, 0.01, 0))
    assert 0.46 < low < high < 0.52


def test_correlation_flips_the_observed_sign_while_the_truth_stays(lesson):
    views = [lesson(2)["see_and_do"](correlation, 2) for correlation in (0, 0.75, 0.8, 0.95)]
    assert [cell(view, "estimate") > 0 for view in views] == [False, False, True, True]
    assert ["wrong sign" in view.verdict.headline for view in views] == [False, False, True, True]
    assert [cell(view, "true effect") for view in views] == pytest.approx([-21.25] * 4, abs=0.4)
    assert cell(lesson(2)["see_and_do"](0.95, 0), "estimate") < -17


@pytest.mark.parametrize(("correlation", "benefit"), [(0.65, 2.5), (0.55, 3)])
def test_an_interval_that_spans_zero_has_no_sign(lesson, correlation, benefit):
    view = lesson(2)["see_and_do"](correlation, benefit)
    low, high = interval(view)
    assert low < 0 < high
    assert view.verdict.headline == "Seeing can't tell the sign."


def test_a_wide_constant_drifts_towards_the_observed_dependence(lesson):
    constant, line = (lesson(3)["fit"](1.0, order) for order in (0, 1))
    truth, observed = cell(line, "true effect"), cell(line, "estimate", 1)
    assert truth + 3 * abs(cell(line, "estimate") - truth) < cell(constant, "estimate") < observed


def test_the_band_widens_over_fixed_dots_and_the_drawn_jump_is_the_estimate(lesson):
    views = {width: lesson(3)["fit"](width, order) for width, order in ((0.02, 2), (0.3, 0), (1.0, 1))}
    for width, view in views.items():
        dots, below, above, _ = view.ax.lines
        assert view.ax.axis() == views[1.0].ax.axis()
        assert np.array_equal(dots.get_xydata(), views[1.0].ax.lines[0].get_xydata())
        assert view.ax.patches[0].get_width() == pytest.approx(2 * width)
        assert above.get_ydata()[0] - below.get_ydata()[-1] == pytest.approx(cell(view, "estimate"), abs=0.06)


@pytest.mark.parametrize(
    ("fault", "estimate", "verdict"),
    [("a twin", 21, "checks fail"), ("lost windows", -37, "checks fail"), ("a bonus", -6, "pass, yet")],
)
def test_each_fault_breaks_the_design(lesson, fault, estimate, verdict):
    sound, opening, worst = (lesson(3)["damage"](fault, severity, 0.3) for severity in (0, 3, 5))
    assert cell(sound, "estimate") == pytest.approx(cell(sound, "true effect"), abs=1.5)  # 3 standard errors
    assert sound.verdict.headline == "The checks pass."
    assert cell(worst, "estimate") == pytest.approx(estimate, abs=1.5)
    assert verdict in opening.verdict.headline
    assert verdict in worst.verdict.headline


def test_a_narrow_band_mends_a_mild_twin_but_not_a_close_one(lesson):
    damage = lesson(3)["damage"]
    assert [damage("a twin", 1, width).verdict.tone for width in (0.3, 0.05)] == ["bad", "good"]
    assert cell(damage("a twin", 5, 0.02), "estimate") > 0
    for severity, low, high in ((1, 0.05, 0.07), (5, 0, 0.002)):
        twin, own = lesson(3)["damaged"]("a twin", severity)[0].drive.values.reshape(-1, 2).T
        assert low < np.median(abs(twin - own)[abs(own - 1) < 0.05]) < high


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
    assert winner in lesson(4)["toss"](tosses, 0.55).verdict.detail


def test_more_windows_cut_the_variance_and_narrow_the_best_bandwidth(lesson):
    few, many = (lesson(4)["decompose"](0.2, windows, 0) for windows in (500, 5000))
    assert [view.verdict.headline.split()[-1] for view in (few, many)] == ["0.1.", "0.05."]
    assert [cell(view, "bias²") for view in (few, many)] == pytest.approx([36, 36], rel=0.1)
    assert cell(few, "variance") == pytest.approx(18, rel=0.1)
    assert 1.4 < cell(many, "variance") < 2


def test_every_experiment_is_drawn_or_counted_apart(lesson):
    view = lesson(4)["decompose"](0.02, 500, 2)
    histogram = view.ax.figure.axes[1]
    counts = histogram.patches[0].get_data().values
    lower, higher = int(histogram.get_title("left").split()[1]), int(histogram.get_title("right").split()[0])
    failed = int(view.verdict.detail.split(" of 500 experiments failed")[0].split()[-1])
    assert counts.sum() + lower + higher + failed == 500
    assert max(counts[0], counts[-1]) < min(lower, higher) / 3  # nothing piles up at the ends


@pytest.mark.slow
@pytest.mark.parametrize(
    ("correlation", "bonus", "wins"),
    [(0, 8, False), (0.4, 0, False), (0.8, 0, False), (0.4, 4, True), (0.8, 4, True), (0.8, 8, True)],
)
def test_the_discontinuity_rule_wins_only_with_correlation_and_a_bonus(lesson, correlation, bonus, wins):
    view = lesson(5)["race"](correlation, bonus)
    own, *others = (cell(view, "cost in the last 5 s", row) for row in range(3))
    assert (own < min(others)) == wins
    assert ("learns better" in view.verdict.headline) == wins


@pytest.mark.slow
def test_the_bonus_makes_the_observed_rule_fire_too_much(lesson):
    def firing_rates(bonus):
        return [bar.get_height() for bar in lesson(5)["race"](0.8, bonus).ax.figure.axes[1].containers[1]]

    target = 5 + 10 + 20 + 25
    assert sum(firing_rates(8)) - target > 2 * abs(sum(firing_rates(0)) - target)


def test_a_near_miss_catches_up_in_the_next_window(lesson):
    own, later = (lesson(6)["follow"](horizon, 8) for horizon in (20, 100))
    assert cell(own, "estimate") == cell(own, "true effect") == 1
    assert [round(10 * cell(later, column)) for column in ("estimate", "true effect")] == [4, 4]
    assert ["put off" in view.verdict.headline for view in (own, later)] == [False, True]
    after_spike, after_miss = (np.array(bars.datavalues) for bars in later.ax.containers)
    assert after_spike[1] < 0.02
    assert after_miss[1] == pytest.approx(0.5, abs=0.05)
    assert (after_spike - after_miss)[:5].sum() == pytest.approx(cell(later, "estimate"), abs=0.08)
    assert np.ptp(interval(lesson(6)["follow"](160, 8))) > np.ptp(interval(later))


def test_the_late_reward_is_traced_to_the_cue_and_most_to_its_last_window(lesson):
    view, truth = lesson(6)["trace_back"](120, 16000), lesson(6)["true_credit"](120)
    assert view.verdict.tone == "good"
    assert lesson(6)["trace_back"](120, 1000).verdict.tone == "neutral"
    assert (truth.at_threshold.sel(time=slice(0.1, None)) == 0).all()
    errors = {"estimate": lesson(6)["estimated_credit"](120, 16000).se, "true effect": truth.at_threshold_se}
    for column, se in errors.items():
        shown = np.reshape([number(text) for text in view.numbers[column]], (2, 2))  # by stimulus and time
        middle, last = (shown[0] - shown[1]) / 2
        middle_se, last_se = np.hypot(*se.sel(time=[0.04, 0.08], neuron=0).values) / 2
        assert (np.sign(shown) == [[1], [-1]]).all()
        assert last - middle > 3 * np.hypot(last_se, middle_se)
        assert abs(last - 2 * middle) < 3 * np.hypot(last_se, 2 * middle_se)


def test_a_spike_in_the_middle_of_the_cue_adds_about_half_a_vote(lesson):
    trials = sc.simulate(lesson(6)["task"](40), **lesson(6)["run_of"](40, 16000))
    to_the_cues_end = sc.estimate(trials, outcome="spikes", horizon="60 ms").sel(time=0.04)
    assert (abs(to_the_cues_end.effect - 0.5) < 0.15).all()


@pytest.mark.slow
def test_a_delay_costs_no_precision_and_gets_credit_only_by_chance(lesson):
    def credit(delay, seed):
        trials = sc.simulate(lesson(6)["task"](delay), seed=seed, **lesson(6)["run_of"](delay, 4000))
        return sc.estimate(trials, bandwidth=0.2)

    short, long = ([credit(delay, seed) for seed in range(1, 41)] for delay in (40, 200))
    errors = [np.mean([each.se.sel(time=0.08) for each in runs]) for runs in (short, long)]
    assert errors[1] == pytest.approx(errors[0], rel=0.05)
    false = np.array([((each.ci_low > 0) | (each.ci_high < 0)).sel(time=slice(0.1, None)) for each in long])
    assert false.mean() == pytest.approx(0.05, abs=3 * (0.05 * 0.95 / false.size) ** 0.5)
