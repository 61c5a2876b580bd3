import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prunus._engine.prepare.nulls import fill_nulls

PARTS = st.lists(st.lists(st.none() | st.floats(width=32), max_size=40), min_size=1, max_size=3)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@given(PARTS, st.integers(0, 11))
def test_nulls_become_nan_and_values_stay(dtype, parts, skipped):
    expected = np.array([value for part in parts for value in part][skipped:], dtype)
    values = fill_nulls(pa.chunked_array(parts, dtype)[skipped:], len(expected))
    np.testing.assert_array_equal(values, expected, strict=True)
