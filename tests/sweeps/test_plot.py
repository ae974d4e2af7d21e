import io
from itertools import combinations

import numpy as np
import pytest
from matplotlib.figure import Figure

import snn_causal as sc

FIVE = [8, 10, 12, 14, 16]


@pytest.fixture(scope="module")
def results():
    return sc.sweep(grid={"weights[0]": FIVE, "weights[1]": FIVE[::-1], "order": [0, 1]}, duration=30)


def test_lines_show_each_method_and_the_truth(results):
    ax = sc.plot.sweep(results, "weights[0]", at={"neuron": 1, "order": 1}, ax=Figure().add_subplot())
    point = results.sel({"neuron": 1, "order": 1, "weights[1]": 12})
    np.testing.assert_array_equal(
        [line.get_ydata() for line in ax.lines], [*point.effect.T, point.at_threshold]
    )
    assert ax.get_title() == "weights[1] = 12, order = 1, neuron = 1"


def test_a_heat_map_has_x_across_and_rising_values(results):
    ax = sc.plot.sweep(results, "weights[0]", "weights[1]", "rate", ax=Figure().add_subplot())
    np.testing.assert_array_equal(ax.images[0].get_array(), results.rate.sel(neuron=0).values.T[::-1])


def test_a_wrong_name_is_refused(results):
    with pytest.raises(ValueError, match="did you mean 'effect'"):
        sc.plot.sweep(results, variable="efect")
    with pytest.raises(ValueError, match="at: order is 2"):
        sc.plot.sweep(results, at={"order": 2})


@pytest.mark.parametrize(
    ("arguments", "panels"),
    [
        ({}, 2),
        ({"grid": {"weights": [[0, 0], [12, 9]], "adjust": [False, True]}}, 4),
        ({"grid": {"correlation": [0, 0.5]}, "pool": False, "replicates": 2, "neurons": [1]}, 1),
        ({"grid": {"weights[0]": FIVE, "bandwidth": [0.1, 0.2, 0.3, 0.4, None]}}, 8),
        ({"model": "banana", "grid": {"rate": [1, 2, 3, 4, 5], "weights[0]": FIVE}, "learn": {}}, 2),
    ],
)
def test_the_overview_draws_any_sweep(arguments, panels):
    figure = sc.plot.sweep_overview(sc.sweep(**arguments, duration=4), Figure())
    figure.savefig(io.BytesIO(), dpi=30)
    assert len(figure.axes) == panels


def boxes(figure):
    """Where each panel, title and legend is drawn."""
    figure.draw_without_rendering()
    titles = [ax.title for ax in figure.axes if ax.get_title()]
    legends = [*figure.legends, *filter(None, (ax.get_legend() for ax in figure.axes))]
    assert legends
    return [part.get_window_extent() for part in (*figure.axes, *titles, *legends)]


@pytest.mark.parametrize("layout", ["constrained", None])
def test_nothing_overprints_in_three_panels(results, layout):
    figure = Figure((7.2, 3.5), layout=layout)
    for ax, weight in zip(figure.subplots(1, 3), FIVE, strict=False):
        sc.plot.sweep(results, "weights[0]", at={"weights[1]": weight}, ax=ax)
    assert not any(one.overlaps(other) for one, other in combinations(boxes(figure), 2))


def test_nothing_overprints_in_the_overview(results):
    long = results.isel({"weights[1]": [0, 1, 2]}).rename({"weights[1]": "excitatory_to_inhibitory.scale"})
    figure = sc.plot.sweep_overview(long, Figure())
    assert not any(one.overlaps(other) for one, other in combinations(boxes(figure), 2))
