import numpy as np
import pytest

from snn_causal.support.memory import CACHE_LINE, LARGE_PAGE, in_large_pages


@pytest.mark.parametrize(
    ("shape", "dtype", "boundary"),
    [((3, 5), np.int16, CACHE_LINE), ((0, 4), float, 1), ((700, 1001), np.float32, LARGE_PAGE)],
)
def test_an_aligned_array_is_an_ordinary_one_of_zeros(shape, dtype, boundary):
    array = in_large_pages(shape, dtype)
    np.testing.assert_array_equal(array, np.zeros(shape, dtype), strict=True)
    assert array.flags.c_contiguous
    assert array.flags.writeable
    assert array.ctypes.data % boundary == 0
