import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from halting.kernels.numbering import number_tuples


@settings(max_examples=25, derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(*[st.sampled_from([0, 1, 2**31, 2**62, 2**63 - 1])] * 3), min_size=1))
def test_tuples_are_numbered_in_sorted_order(rows):
    numbers, firsts = number_tuples(*np.array(rows).T)
    distinct = sorted(set(rows))
    assert numbers.tolist() == [distinct.index(row) for row in rows]
    assert firsts.tolist() == [rows.index(row) for row in distinct]
