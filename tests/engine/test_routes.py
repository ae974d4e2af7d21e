import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from snn_causal.engine.fused.quads import QUAD, with_quads


@given(st.lists(st.lists(st.sampled_from([1, 1, 1, 1, 1, 1, 2, 40]), max_size=14), max_size=5))
def test_quads_are_side_by_side_and_each_list_keeps_its_synapses(gaps):
    counts = np.array([len(some) for some in gaps], int)
    targets = np.cumsum([gap for some in gaps for gap in some], dtype=int)
    order, in_quads = with_quads(counts, [targets, np.arange(len(targets))])
    ends = counts.cumsum()
    for begin, end, quads in zip(ends - counts, ends, in_quads, strict=True):
        assert sorted(targets[order][begin:end]) == list(targets[begin:end])
        assert (np.diff(targets[order][begin : begin + quads].reshape(-1, QUAD)) == 1).all()


def test_dense_lists_go_in_quads():
    order, in_quads = with_quads(
        np.array([10, 5]), [np.array([0, 1, 2, 3, 4, 5, 16, 17, 18, 19, *range(20, 25)])]
    )
    assert in_quads.tolist() == [8, 4]
    assert order.tolist() == [0, 1, 2, 3, 6, 7, 8, 9, 4, 5, 10, 11, 12, 13, 14]
