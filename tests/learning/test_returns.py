"""Whatever a user's rule, task or weights return or replace, the outcome is an error that says where."""

from dataclasses import replace

import numpy as np
import pytest
import xarray as xr

import snn_causal as sc
from snn_causal.learning.bandwidth import blank_ladder
from snn_causal.learning.rules import RSTDP, Discontinuity, Observed, Perturbation

BIG = np.zeros((3, 1, 100_000))
WRONG = [None, "text", BIG, [BIG], {"neurons.x": BIG}, np.zeros((3, 1), complex), [[1, 2], [3]]]


class Currents(sc.Weights):
    def feed(self, shown):
        return {"neurons.x": self.values[:, None]}

    def spread(self, credit, window):
        return credit.mean(axis=1)


def task_with(weights):
    class Own(sc.Task):
        def weights(self, networks, runs):
            return [weights]

    return Own(sc.presets.banana())


def learn_with(kind, method, value):
    def override(self, *arguments):
        return value

    override.__name__ = method
    wrong = type("Wrong", (kind,), {method: override})
    if kind is Currents:
        return sc.learn(task_with(wrong("own", np.ones((3, 2)), slice(2))), duration=1, runs=3, rate=1)
    if kind is sc.Task:
        return sc.learn(wrong(sc.presets.banana()), duration=1, runs=3, rate=1)
    return sc.learn(sc.presets.banana(), wrong, 1, runs=3, rate=1)


@pytest.mark.parametrize(
    ("kind", "method"),
    [
        *((sc.Task, name) for name in ("weights", "start", "show", "reward", "baseline", "optimise")),
        *((Discontinuity, name) for name in ("prepare", "start", "feed", "credit", "changes", "moved")),
        *((Currents, name) for name in ("prepare", "feed", "spread")),
    ],
)
def test_a_wrong_return_names_its_method(kind, method):
    for value in WRONG[method == "moved" :]:
        with pytest.raises(ValueError, match=rf"Wrong\.{method}\b"):
            learn_with(kind, method, value)


@pytest.mark.parametrize(
    ("kind", "method", "value", "message"),
    [
        (sc.Task, "show", {"stimulus": np.full((3, 1), 3)}, "Wrong.show.*whole number from 0 to 0"),
        (sc.Task, "show", {"stimulus": np.zeros((3, 9), int)}, "labels has shape"),
        (sc.Task, "show", {"neurons.y": BIG}, "Wrong.show: parameter"),
        (sc.Task, "start", {"baseline": np.zeros((3, 1)), "seen": np.zeros(9)}, "seen has shape"),
        (sc.Task, "start", {"baseline": np.zeros((3, 0)), "seen": np.zeros((3, 0))}, "Wrong.start"),
        (Observed, "start", {"memory": np.zeros((3, 2, 2, 4)), "beta": np.zeros((3, 2))}, "memory has"),
        (Observed, "start", {"memory": np.zeros((3, 2, 2, 5)), "beta": BIG}, r"Wrong.*state\['beta'\]"),
        (Discontinuity, "start", blank_ladder(3, 2) | {"gaps": np.zeros((3, 2, 1, 3))}, "gaps has"),
        (Discontinuity, "prepare", sc.presets.wide(3), "Wrong.prepare.*same neurons"),
    ],
)
def test_returns_that_are_nearly_right(kind, method, value, message):
    with pytest.raises(ValueError, match=message):
        learn_with(kind, method, value)


@pytest.mark.parametrize("preset", ["banana", "poisson"])
@pytest.mark.parametrize("values", [np.ones((3, 100_000)), np.ones((9999, 2)), np.ones((3, 1)), None])
def test_values_replaced_by_another_shape(preset, values):
    class Replacing(Discontinuity):
        def changes(self, window, weights):
            weights[0].values = values
            return super().changes(window, weights)

    with pytest.raises(ValueError, match=r"values of \w+ were replaced"):
        sc.learn(getattr(sc.presets, preset)(), Replacing, 1, runs=3)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("values", np.broadcast_to(1.0, (3, 2))),
        ("values", np.ones((3, 2), int)),
        ("values", [[1.0, 1.0]] * 3),
        ("neurons", slice(0, 9)),
        ("neurons", [0, 1]),
        ("bounds", (0, 1, 2)),
        ("bounds", (None, 5)),
    ],
)
def test_weights_that_do_not_fit(field, value):
    weights = Currents("own", np.ones((3, 2)), slice(0, 2))
    setattr(weights, field, value)
    with pytest.raises(ValueError, match=f"Own.weights.*; return own with.*{field}"):
        sc.learn(task_with(weights), duration=1, runs=3, rate=1)


@pytest.mark.parametrize("kind", [Discontinuity, Perturbation, RSTDP])
@pytest.mark.parametrize("part", [np.s_[:2], np.s_[..., :2]])
def test_built_in_methods_refuse_arrays_that_do_not_belong_together(kind, part):
    class Cutting(kind):
        def changes(self, window, weights):
            extra = {name: array[part].copy() for name, array in window.extra.items()}
            return super().changes(replace(window, spiked=window.spiked[part].copy(), extra=extra), weights)

    with pytest.raises(ValueError, match="shape"):
        sc.learn(sc.presets.poisson(), Cutting, 1, runs=3)


def test_any_spiked_that_is_not_zero_counts_as_a_spike():
    class Counting(Discontinuity):
        def credit(self, window):
            return super().credit(replace(window, spiked=window.spiked * 1e9))

    found, usual = (sc.learn(sc.presets.banana(), rule, 2, rate=1) for rule in (Counting, Discontinuity))
    xr.testing.assert_equal(found, usual)
