"""Compiled calls, and each use of Numba's and llvmlite's internals on which they rest."""

from typing import NamedTuple

import numba
import numpy as np
import pytest
from llvmlite import binding, ir

from snn_causal.engine.simd_memory import emitted
from snn_causal.support.cache import compiled
from snn_causal.support.llvmlite_internals import loop_metadata
from snn_causal.support.native import Dense, Native, Read


class Line(NamedTuple):
    slope: float
    shift: int
    x: Read


def _line(rows: range, out: Dense, line: Line) -> None:
    for row in rows:
        for column in range(line.x.shape[1]):
            out[row, column] = line.slope * line.x[row, column] + line.shift


LINE = Native(_line, {"out": "row column", "x": "row column"})
X = np.arange(24.0).reshape(4, 6)


@pytest.mark.parametrize("x", [X[:2, :3], X[::-2, ::2], X[:3, :2].T, X[:1, :3], X[:2, :1]])
def test_arrays_and_records_are_rebuilt_from_their_parts(x):
    out = np.empty((2, 3))
    LINE.bind(out, Line(0.5, -7, x)).run()
    np.testing.assert_array_equal(out, np.broadcast_to(0.5 * x - 7, out.shape))


@pytest.mark.parametrize(
    ("out", "x", "message"),
    [
        (np.empty((2, 3)), X, r"x has shape \(4, 6\); it must be \(row, column\) = \(2, 3\)"),
        (np.empty((1, 6)), X, "x has shape"),
        (np.empty((4, 6)), X[0], "x has shape"),
        (np.empty((6, 4)).T, X, "out is not contiguous"),
        (np.broadcast_to(X, X.shape), X, "out is not writable"),
        (np.empty((4, 6)), X.astype(">f8"), "x holds >f8"),
        (np.empty((4, 6)), X.astype(object), "x holds object"),
        (np.empty((4, 6)), np.zeros((4, 6), "i1, f8")["f1"], "x is not aligned"),
    ],
)
def test_arrays_that_could_be_overrun_or_misread_are_refused(out, x, message):
    with pytest.raises((TypeError, ValueError), match=message):
        LINE.bind(out, Line(1, 0, x))


@emitted
def _describe(array, out):
    for place, value in enumerate([*array.shape, *array.strides, array.load()]):
        (out + place).store(value)


def _described(array, out):
    _describe((array, out))


def test_emitted_code_sees_an_arrays_parts_and_is_cached_in_our_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SNN_CAUSAL_CACHE", str(tmp_path / "ours"))
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "users"))
    out = np.zeros(5, np.int64)
    compiled(_described, "void(float64[:, :], int64[::1])")(X[::-1, ::2], out)
    assert out.tolist() == [4, 3, -6, 2, 18]
    assert len(list(tmp_path.glob("ours/*/__pycache__/*.nbc"))) == 1
    assert str(tmp_path / "users") == numba.config.CACHE_DIR
    assert not (tmp_path / "users").exists()


def test_a_loops_metadata_lists_itself_first():
    module = ir.Module()
    mark = loop_metadata(module, [["llvm.loop.unroll.disable"]])
    module.add_named_metadata("loops", mark)
    assert "!0 = distinct !{!0, !1}" in str(binding.parse_assembly(str(module)))
