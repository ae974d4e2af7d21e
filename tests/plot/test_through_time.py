"""The time course, the matrix of effects, and credit over an episode."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

import snn_causal as sc
from tests.plot.results import estimated, line, truth_of, withheld

SPIKES = {"outcome": "spikes"}
COURSE = estimated(horizon=[0.1, 0.02, 0.04], neuron=[0, 1])
MATRICES = estimated(SPIKES, horizon=[0.02, 0.04], neuron=[0, 1, 2], target=[0, 1, 2])
PHASES = {"phases": '{"$\\\\cue$": 0.02, "delay": 0.04}'}
CREDIT = estimated(PHASES, stimulus=["$\\a$", "b"], time=[0, 0.02, 0.04], neuron=[0, 1])


def images(ax):
    return [panel.images[0] for panel in ax.child_axes[:-1]]


def test_a_time_course_is_in_order_and_its_truth_keeps_its_own_horizons(ax):
    observed = withheld(COURSE, horizon=0.04).assign_attrs(method="observed")
    truth = truth_of(estimated(horizon=[0.02, 0.06], neuron=[0, 1]))
    assert sc.plot.time_course([COURSE, observed], 1, truth, ax) is ax
    assert line(ax, "discontinuity").get_xydata().tolist() == [[20, 4], [40, 6], [100, 2]]
    assert line(ax, "true effect").get_xydata().tolist() == [[20, -2], [60, -4]]
    assert line(ax, "observed dependence (1 withheld)").get_color() == sc.plot.COLORS["observed"]
    assert set(ax.collections[0].get_paths()[0].vertices[:, 1]) == {1.5, 2.5, 3.5, 4.5, 5.5, 6.5}
    lone_intervals = [segment[:, 1].tolist() for segment in ax.collections[3].get_segments()]
    assert lone_intervals == [[3.5, 4.5], [1.5, 2.5]]


def test_the_axes_say_which_effect_it_is(ax):
    effects = MATRICES.drop_attrs(deep=False).assign_attrs(SPIKES, per_spike=1)
    sc.plot.time_course(effects, 2, ax=ax, at={"target": 1})
    assert list(line(ax, "discontinuity").get_ydata()) == [8, 17]
    assert ax.get_ylabel() == "effect on spikes of target 1 per net spike"
    assert ax.get_xlabel() == "horizon (windows)"


def test_a_neuron_without_a_truth_says_so(ax):
    sc.plot.time_course(COURSE, 0, truth_of(COURSE).sel(neuron=[1]), ax)
    assert np.isnan(line(ax, "true effect (not measured)").get_ydata()).all()


def test_a_small_matrix_stands_beside_its_truth_on_one_scale(ax):
    effects, truth = withheld(MATRICES, neuron=0, target=1), truth_of(MATRICES).sel(neuron=[2])
    assert sc.plot.effect_matrix(effects, truth, ax, {"horizon": "40 ms"}) is ax
    found, true = images(ax)
    assert found.get_array().tolist() == [[10, None, 12], [13, 14, 15], [16, 17, 18]]
    assert true.get_array().tolist() == [[None] * 3, [None] * 3, [-16, -17, -18]]
    assert found.get_clim() == true.get_clim() == (-18, 18)
    assert "1 withheld" in found.axes.get_title()
    assert ax.child_axes[-1].get_ylabel() == "effect on spikes, horizon 40 ms"


def test_a_large_matrix_repeats_the_rows_that_have_a_truth(ax):
    effects = estimated(SPIKES, neuron=np.arange(1000), target=np.arange(1000))
    effects["effect"] = effects.effect / 1e6 + 100 * np.eye(1000)
    sc.plot.effect_matrix(effects, truth_of(effects).sel(neuron=[700, 3]), ax)
    whole, rows, true = images(ax)
    values = effects.effect.values
    np.testing.assert_allclose(whole.get_array(), values.reshape(100, 10, 100, 10).mean(axis=(1, 3)))
    np.testing.assert_allclose(rows.get_array(), values[[3, 700]].reshape(2, 100, 10).mean(axis=2))
    assert true.axes.get_xlabel() == "target (means of 10)"
    assert np.array_equal(true.get_array(), -rows.get_array())
    assert true.axes.yaxis.get_major_formatter()(1) == "700"
    assert whole.get_clim()[1] == pytest.approx(1, abs=0.01)  # the diagonal does not set it
    assert true.colorbar.extend == "both"


def test_a_block_is_the_mean_of_the_cells_that_have_a_number(ax):
    effects = withheld(estimated(SPIKES, neuron=[0], target=np.arange(101)), target=[0, 2, 3])
    (image,) = images(sc.plot.effect_matrix(effects, ax=ax))
    assert image.get_array()[0, [0, 1, 2, -1]].tolist() == [2, None, 5.5, 101]


@settings(max_examples=5)
@given(st.lists(st.integers(0, 2), min_size=1, unique=True), st.permutations(range(3)))
def test_the_truth_is_paired_by_label(neurons, targets):
    effects = MATRICES.sel(horizon=0.04, target=list(targets))
    ax = sc.plot.effect_matrix(effects, truth_of(MATRICES).sel(neuron=neurons), Figure().subplots())
    found, true = (image.get_array() for image in images(ax))
    assert true.count() == 3 * len(neurons)
    assert np.array_equal(true[neurons], -found[neurons])


def test_credit_has_a_line_for_each_stimulus_and_names_the_phases(ax):
    effects = withheld(CREDIT, stimulus="b", time=0)
    assert sc.plot.episode_credit(effects, truth_of(CREDIT), 1, ax) is ax
    assert line(ax, r"discontinuity, stimulus \$\a\$").get_xydata().tolist() == [[10, 2], [30, 4], [50, 6]]
    assert list(line(ax, "discontinuity, stimulus b (1 withheld)").get_ydata()[1:]) == [10, 12]
    assert list(line(ax, "true effect, stimulus b").get_ydata()) == [-8, -10, -12]
    assert [(text.get_text(), text.get_position()[0]) for text in ax.texts] == [
        (r"\$\cue\$", 10),
        ("delay", 40),
    ]
    ax.figure.draw_without_rendering()


@pytest.mark.parametrize(
    ("name", "effects", "options", "message"),
    [
        ("time_course", truth_of(COURSE), {}, "give one or more results of estimate"),
        ("time_course", [], {}, "give one or more results of estimate"),
        ("time_course", CREDIT, {}, "give estimate a list"),
        ("time_course", COURSE, {"neuron": 5}, "neuron 5 is unknown"),
        ("time_course", COURSE, {"truth": COURSE}, "give the result of true_effect"),
        ("time_course", MATRICES, {}, "such as at={'target': 0}"),
        ("time_course", MATRICES, {"at": 1}, "at is 1; give labels by dimension"),
        ("time_course", MATRICES, {"at": {"targets": 1}}, "did you mean 'target'"),
        ("time_course", [COURSE, COURSE.assign_attrs(per_spike=1)], {}, "draw each in its own axes"),
        ("time_course", COURSE, {"truth": truth_of(MATRICES)}, "outcome='spikes', but effects has 'reward'"),
        ("time_course", COURSE, {"truth": truth_of(COURSE).assign_attrs(per_spike=1)}, "per_spike=True, but"),
        ("effect_matrix", COURSE, {}, 'give estimate outcome="spikes"'),
        ("effect_matrix", MATRICES, {}, "several values of horizon"),
        ("effect_matrix", MATRICES, {"at": {"horizon": "60 ms"}}, "horizon '60 ms' is unknown"),
        ("effect_matrix", MATRICES.isel(horizon=0), {"limit": -1}, "limit is -1"),
        ("effect_matrix", [MATRICES.isel(horizon=0), MATRICES.isel(horizon=1)], {}, "in its own axes"),
        (
            "effect_matrix",
            MATRICES.sel(horizon=0.04),
            {"truth": truth_of(estimated(SPIKES, neuron=[0], target=[0]))},
            r"truth has horizon \[0.02\], but effects has \[0.04\]",
        ),
        ("episode_credit", COURSE, {}, "no time in an episode"),
        ("episode_credit", CREDIT, {"truth": truth_of(CREDIT.isel(time=0, drop=True))}, "by_time=False, but"),
        ("episode_credit", estimated(stimulus=range(7), time=[0, 1]), {}, "7 stimuli"),
    ],
)
def test_the_wrong_kind_of_result_is_refused_before_anything_is_drawn(ax, name, effects, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        getattr(sc.plot, name)(effects, ax=ax, **options)
    assert not ax.has_data()
