import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prunus._engine.prepare.text import code_strings, code_text

# Lengths either side of 12 and 16 bytes, and labels that differ only in the middle or by a NUL.
PIECES = st.sampled_from(["", "\0", "a", "é", "twelve bytes", "sixteen  bytes  "])
LABELS = st.lists(PIECES, max_size=4).map("".join)
MAKERS = {
    "string": lambda parts: pa.chunked_array(parts, pa.string()),
    "large_string": lambda parts: pa.chunked_array(parts, pa.large_string()),
    "string_view": lambda parts: pa.chunked_array(parts, pa.string_view()),
    "polars": lambda parts: pl.concat([pl.Series(part, dtype=pl.String) for part in parts]),
}


@pytest.mark.parametrize("maker", MAKERS)
@given(
    st.lists(st.lists(st.none() | LABELS, max_size=40), min_size=1, max_size=3), st.integers(0, 9)
)
def test_codes_spell_the_column_back(maker, parts, skipped):
    values = [value for part in parts for value in part][skipped:]
    codes, labels = code_text(MAKERS[maker](parts)[skipped:], len(values))
    assert [None if code < 0 else labels[code] for code in codes] == values
    assert labels == sorted(set(values) - {None})


def test_an_identifier_is_left_to_its_library():
    assert code_text(pl.Series([f"id{i}" for i in range(20_000)]), 20_000) is None


@given(st.lists(st.sampled_from([None, np.nan, ..., "a"]) | LABELS, max_size=60))
def test_python_strings_are_spelt_back(values):
    codes, labels = code_strings(np.array(values[::-1], object)[::-1], ...)
    expected = [value if isinstance(value, str) else None for value in values]
    assert [None if code < 0 else labels[code] for code in codes] == expected
    assert len(labels) == len(set(expected) - {None})


@pytest.mark.parametrize("other", [1, 1.5, b"a", ["a"]])
def test_other_objects_are_left_to_the_general_reader(other):
    assert code_strings(np.fromiter(["a", other], object), None) is None
