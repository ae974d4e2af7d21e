import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from snn_causal.engine.noise import counter_rows, draws, generator

# Random123's known answers for Philox4x32-10: counter, key, output.
KNOWN = [
    ("00000000 00000000 00000000 00000000", "00000000 00000000", "6627e8d5 e169c58d bc57ac4c 9b00dbd8"),
    ("ffffffff ffffffff ffffffff ffffffff", "ffffffff ffffffff", "408f276d 41c83b0e a20bc7c6 6d5451fd"),
    ("243f6a88 85a308d3 13198a2e 03707344", "a4093822 299f31d0", "d16cfe09 94fdcceb 5001e420 24126ea1"),
]


def words(text):
    return [int(word, 16) for word in text.split()]


@pytest.mark.parametrize(("counter", "key", "expected"), KNOWN)
def test_known_answers(counter, key, expected):
    *columns, stream = words(counter)
    seed = int(np.array(words(key), "<u4").view("<i8")[0])
    out = np.empty((4, 32), np.uint32)
    generator("word")(counter_rows(*(np.full((1, 32), c) for c in columns)), out, 0, stream, seed)
    assert (words(expected) == out.T).all()


def test_normals_are_box_and_muller_of_the_words():
    counters = counter_rows(np.arange(2**16)[None], np.zeros((1, 1)), np.zeros((1, 1)))
    bits, normals = np.empty((4, 2**16), np.uint32), np.empty((4, 2**16), np.float32)
    generator("word")(counters, bits, 0, 1, 2)
    generator("normal")(counters, normals, 0, 1, 2)
    radius = np.sqrt(-2 * np.log((bits[0] + 0.5) / 2**32))
    angle = bits[1].view(np.int32) / 2**31 * np.pi / 2
    exact = [radius * np.cos(angle) * (1 - 2.0 * (bits[1] & 1)), radius * np.sin(angle)]
    np.testing.assert_allclose(normals[:2], exact, atol=1e-5)


@pytest.fixture(scope="module")
def normals():
    return draws("normal", 7, 3, np.arange(64), range(4096), np.arange(32)).astype(float)


def test_moments_and_tails(normals):
    n = normals.size
    for power, mean, variance in [(1, 0, 1), (2, 1, 2), (3, 0, 15), (4, 3, 96)]:
        assert abs((normals**power).mean() - mean) < 4 * np.sqrt(variance / n)
    for level in (1, 2, 3, 4, 4.5):
        expected = n * stats.norm.sf(level)
        for tail in (normals > level, normals < -level):
            assert abs(tail.sum() - expected) < 4 * np.sqrt(expected)


@pytest.mark.parametrize(("axis", "lag"), [(0, 1), (1, 1), (1, 2), (1, 3), (1, 4), (2, 1)])
def test_neighbours_are_independent(normals, axis, lag):
    other = np.roll(normals, lag, axis)
    assert abs((normals * other).mean()) < 4 / np.sqrt(normals.size)
    assert abs(((normals**2 - 1) * (other**2 - 1)).mean()) < 8 / np.sqrt(normals.size)


@pytest.mark.parametrize(("seed", "stream"), [(8, 3), (7 + 2**32, 3), (7, 4)])
def test_seeds_and_streams_are_independent(normals, seed, stream):
    other = draws("normal", seed, stream, np.arange(8), range(4096), np.arange(32))
    assert abs((normals[:8] * other).mean()) < 4 / np.sqrt(other.size)


def test_uniforms():
    uniforms = draws("uniform", 1, 0, np.arange(16), range(2**14)).ravel()
    assert 0 < uniforms.min() < uniforms.max() < 1
    assert stats.kstest(uniforms, "uniform").pvalue > 1e-4


@given(st.integers(0, 63), st.integers(0, 4000), st.integers(1, 90), st.integers(0, 31))
def test_a_draw_depends_on_its_coordinates_alone(normals, replicate, step, count, source):
    alone = draws("normal", 7, 3, np.array([replicate]), range(step, step + count), [source])
    assert (alone.ravel() == normals[replicate, step : step + count, source]).all()
