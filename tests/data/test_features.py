"""Every type of column, in every library that can hold it."""

import datetime as dt
import enum
import uuid
from decimal import Decimal
from zoneinfo import ZoneInfo

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from prunus._data import learn_features, read_features
from prunus.tree.schema import MISSING, UNSEEN, Column

pytestmark = pytest.mark.filterwarnings("error")

NAN = np.nan
DAY = 86_400e6
PARIS = ZoneInfo("Europe/Paris")


def chunked(values):
    array = pa.array(values)
    return pa.table({"a": pa.chunked_array([array[:1], array[1:1], array[1:]])})


LIBRARIES = {
    "pandas": lambda values: pd.DataFrame({"a": values}),
    "pandas-object": lambda values: pd.DataFrame({"a": pd.Series(values, dtype=object)}),
    "pandas-nullable": lambda values: pd.DataFrame({"a": pd.array(values)}),
    "pandas-arrow": lambda values: pa.table({"a": values}).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda values: pl.DataFrame({"a": values}),
    "narwhals": lambda values: nw.from_native(pl.DataFrame({"a": values})),
    "arrow": chunked,
    "arrow-batch": lambda values: pa.record_batch({"a": values}),
    "records": lambda values: np.array([(value,) for value in values], [("a", object)]),
}
CATEGORIES = {
    "pandas-category": lambda values: pd.DataFrame({"a": pd.Categorical(values)}),
    "pandas-python": lambda values: pd.DataFrame({"a": pd.array(values, "string[python]")}),
    "polars-category": lambda values: pl.DataFrame({"a": values}, {"a": pl.Categorical}),
    "arrow-view": lambda values: pa.table({"a": pa.array(values, pa.string_view())}),
    "arrow-dictionaries": lambda values: pa.table(
        {
            "a": pa.chunked_array(
                [
                    pa.array(part, pa.string()).dictionary_encode()
                    for part in (values[:2], values[2:])
                ]
            )
        }
    ),
}
TEXT_HOLDERS = LIBRARIES | CATEGORIES
each_library = pytest.mark.parametrize("frame", LIBRARIES.values(), ids=LIBRARIES)
each_text_holder = pytest.mark.parametrize("frame", TEXT_HOLDERS.values(), ids=TEXT_HOLDERS)

COLUMNS = {
    "float": ([0.1, -np.inf, 3.0], Column("a"), [0.1, -np.inf, 3]),
    "integer": ([1_700_000_001, -2, 3], Column("a"), [1_700_000_001, -2, 3]),
    "decimal": ([Decimal("12.30"), Decimal("0.07"), Decimal("5.00")], Column("a"), [12.3, 0.07, 5]),
    "boolean": ([True, False, True], Column("a", "boolean"), [1, 0, 1]),
    "text": (["é", "", "B"], Column("a", "category", ("", "B", "é")), [2, 0, 1]),
    "bytes": ([b"b", b"a", b"b"], Column("a", "category", ("a", "b")), [1, 0, 1]),
    "date": ([dt.date(1970, 1, 3), dt.date(1969, 12, 31)], Column("a", "date"), [2 * DAY, -DAY]),
    "midnight": ([dt.datetime(1970, 1, 2)], Column("a", "date"), [DAY]),
    "datetime": (
        [dt.datetime(1970, 1, 1), dt.datetime(2020, 1, 1, microsecond=1)],
        Column("a", "datetime"),
        [0, 18_262 * DAY + 1],
    ),
    "zoned": (
        [dt.datetime(1970, 1, 2, 1, tzinfo=PARIS)],
        Column("a", "datetime", time_zone="Europe/Paris"),
        [DAY],
    ),
    "duration": ([dt.timedelta(1), dt.timedelta(0, -1)], Column("a", "duration"), [DAY, -1e6]),
    "time": (
        [dt.time(12), dt.time(0, 0, 1)],
        Column("a", "duration", time_of_day=True),
        [DAY / 2, 1e6],
    ),
}


def learn(X, *args):
    features = learn_features(X, *args)
    return features.schema.columns[0], features.column(0)


def read(X, fitted_on, *args):
    return read_features(X, learn_features(fitted_on, *args).schema).column(0)


@each_library
@pytest.mark.parametrize("case", COLUMNS)
@pytest.mark.parametrize("missing", [False, True])
@pytest.mark.parametrize("copies", [1, 70])
def test_every_library_gives_the_same_column(frame, case, missing, copies):
    values, column, expected = COLUMNS[case]
    if missing:
        values, expected = [None, *values], [MISSING if column.has_levels else NAN, *expected]
    X = frame(values * copies)
    features = learn_features(X)
    assert features.schema.columns == (column,)
    assert_array_equal(features.column(0), expected * copies)
    assert_array_equal(read_features(X, features.schema).column(0), expected * copies)


@settings(derandomize=True, max_examples=20, deadline=None, database=None)
@given(
    st.lists(st.none() | st.text("abZé \U0001f333\uffff", max_size=3), min_size=1, max_size=9),
    st.sampled_from([3, 100, 3000]),
)
def test_text_codes_are_ranks_among_the_labels_that_occur(labels, n_rows):
    values = ["a", *(labels * n_rows)[:n_rows]]
    levels = sorted(set(values) - {None})
    expected = [MISSING if value is None else levels.index(value) for value in values]
    for frame in TEXT_HOLDERS.values():
        column, codes = learn(frame(values))
        assert column.levels == tuple(levels)
        assert codes.dtype == np.int8
        assert_array_equal(codes, expected)


@each_text_holder
@pytest.mark.parametrize(("n", "dtype"), [(128, np.int8), (129, np.int16), (32_769, np.int32)])
def test_an_id_column_gets_the_narrowest_codes(frame, n, dtype):
    ranks = np.random.default_rng(0).permutation(n)
    column, codes = learn(frame([None, *(f"id{rank:05}" for rank in ranks)]))
    assert codes.dtype == dtype
    assert_array_equal(codes, [MISSING, *ranks])
    assert column.levels == tuple(f"id{rank:05}" for rank in range(n))


@pytest.mark.parametrize("n_labels", [1, 20, 3000])
def test_a_large_text_array_matches_numpy_unique(n_labels):
    X = np.char.add("é", np.random.default_rng(0).integers(n_labels, size=(5000, 2)).astype(str))
    levels, expected = np.unique(X[:, 0], return_inverse=True)
    column, codes = learn(X)
    assert column.levels == tuple(levels)
    assert_array_equal(codes, expected)


@each_text_holder
@pytest.mark.parametrize("copies", [1, 700])
def test_levels_are_matched_by_label(frame, copies):
    codes = read(frame(["c", None, "new", "a"] * copies), pd.DataFrame({"a": list("abc")}))
    assert_array_equal(codes, [2, MISSING, UNSEEN, 0] * copies)


@pytest.mark.parametrize("values", [["l150", None, "l007"], ["l150"], [None], []])
def test_a_few_rows_of_a_large_category_are_matched(values):
    levels = [f"l{i:03}" for i in range(200)]
    X = pd.DataFrame({"a": pd.Categorical(values, levels[::-1])})
    expected = [int(value[1:]) if value else MISSING for value in values]
    for frame in (X, pa.table(X), pl.from_pandas(X)):
        assert_array_equal(read(frame, pd.DataFrame({"a": levels})), expected)


def test_ordered_categories_and_enums_keep_every_level_in_order():
    order, values = ["low", "mid", "high"], ["high", None, "low"]
    ordered = pd.DataFrame({"a": pd.Categorical(values, order, ordered=True)})
    for X in (ordered, pa.table(ordered), pl.DataFrame({"a": values}, {"a": pl.Enum(order)})):
        column, codes = learn(X)
        assert column == Column("a", "ordered", tuple(order))
        assert_array_equal(codes, [2, MISSING, 0])
        assert learn(X, ["a"])[0] == Column("a", "category", ("high", "low"))


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


@pytest.mark.parametrize(
    ("values", "levels", "codes"),
    [
        (pd.cut([3, 1], [0, 2, 4]), ("(0, 2]", "(2, 4]"), [1, 0]),
        (pd.Categorical([10, 2], [10, 7, 2], ordered=True), (10, 7, 2), [0, 2]),
        (pd.Categorical([10.0, 2.5], [10.0, 7.0, 2.5]), (2.5, 10), [1, 0]),
        (pd.Categorical([True, False]), (False, True), [1, 0]),
        (pd.Categorical(pd.to_datetime(["2020-01-02"])), ("2020-01-02",), [0]),
        ([Colour.RED, Colour.BLUE], ("blue", "red"), [1, 0]),
        ([uuid.UUID(int=1)], (str(uuid.UUID(int=1)),), [0]),
        ([np.str_("b"), np.int8(3), pd.NA, "a", pd.NaT], (3, "a", "b"), [2, 0, -1, 1, -1]),
    ],
)
def test_levels_are_plain_scalars(values, levels, codes):
    X = pd.DataFrame({"a": values})
    column, learnt = learn(X)
    assert [(x, type(x)) for x in column.levels] == [(x, type(x)) for x in levels]
    assert_array_equal(learnt, codes)
    assert_array_equal(read(X, X), codes)


@pytest.mark.parametrize("library", [name for name in LIBRARIES if name != "pandas"])
def test_large_integer_ids_stay_distinct_beside_a_missing_value(library):
    column, codes = learn(LIBRARIES[library]([2**60 + 1, None, 2**60]), ["a"])
    assert column.levels == (2**60, 2**60 + 1)
    assert_array_equal(codes, [1, MISSING, 0])


@pytest.mark.parametrize("unit", ["D", "s", "ms", "us", "ns"])
def test_the_unit_of_a_time_changes_nothing(unit):
    for kind, dtype in (("date", "M8"), ("duration", "m8")):
        column, values = learn(np.array([[2], ["NaT"]], f"{dtype}[D]").astype(f"{dtype}[{unit}]"))
        assert column.kind == kind
        assert_array_equal(values, [2 * DAY, NAN])


def test_an_instant_is_the_same_in_every_zone():
    paris = pd.DataFrame({"a": [pd.Timestamp("1970-01-02 01:00", tz=PARIS)]})
    offset = pd.DataFrame({"a": [pd.Timestamp("1970-01-02 05:30+05:30")]})
    for X in (offset, pa.table(offset)):
        assert_array_equal(read(X, paris), [DAY])
        assert learn(X)[0].time_zone == "+05:30"


def test_periods_are_their_first_day():
    column, values = learn(pd.DataFrame({"a": pd.PeriodIndex(["1970-02", None], freq="M")}))
    assert column.kind == "date"
    assert_array_equal(values, [31 * DAY, NAN])


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i8", "u2", "?"])
def test_a_numeric_array_is_used_in_place(dtype):
    X = np.asfortranarray(np.ones((6, 4), dtype))[::2, ::-1]
    X.flags.writeable = False
    features = learn_features(X)
    assert features.values is X
    assert read_features(X, features.schema).values is X
    assert (features.schema.names, features.schema.named) == (["x0", "x1", "x2", "x3"], False)


@pytest.mark.parametrize("dtype", ["f8", "f4", "i4"])
def test_numeric_frame_columns_are_not_copied(dtype):
    values = np.arange(100, dtype=dtype)
    for X in (
        pd.DataFrame({"a": values}, copy=False),
        pl.DataFrame({"a": values}),
        pa.table({"a": values}),
    ):
        assert np.shares_memory(learn(X)[1], values)


@pytest.mark.parametrize(
    ("X", "first", "second"),
    [
        ([[1, "b"], [2.5, "a"]], [1, 2.5], [1, 0]),
        ([(1, None), (None, True)], [1, NAN], [NAN, 1]),
        (np.array([["b", "c"], ["a", "c"]]), [1, 0], [0, 0]),
        (
            np.array([["b", "c"], [None, "c"]], np.dtypes.StringDType(na_object=None)),
            [0, -1],
            [0, 0],
        ),
        (np.ma.masked_equal([[1, -999], [3, 4]], -999), [1, 3], [NAN, 4]),
        (np.ma.masked_equal([["b", "?"], ["a", "c"]], "?"), [1, 0], [MISSING, 0]),
    ],
)
def test_lists_and_other_arrays_are_read_column_by_column(X, first, second):
    for features in (learn_features(X), read_features(X, learn_features(X).schema)):
        assert_array_equal(features.column(0), first)
        assert_array_equal(features.column(1), second)


@each_library
@pytest.mark.parametrize("case", COLUMNS)
def test_a_column_without_values_fits_any_kind(frame, case):
    values, column, _ = COLUMNS[case]
    missing = MISSING if column.has_levels else NAN
    assert_array_equal(read(frame([None]), frame(values)), [missing])
    assert_array_equal(read(pd.DataFrame({"a": [NAN]}), frame(values)), [missing])
    assert len(read(frame([]), frame(values))) == 0
    assert set(read(frame(values), pd.DataFrame({"a": [NAN]}))) == {UNSEEN}


@each_library
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("float", "text"),
        ("boolean", "text"),
        ("date", "text"),
        ("date", "integer"),
        ("datetime", "zoned"),
        ("duration", "float"),
    ],
)
def test_a_change_of_kind_names_the_column(frame, first, second):
    frames = [frame(COLUMNS[case][0]) for case in (first, second)]
    for X, fitted_on in (frames, frames[::-1]):
        with pytest.raises(TypeError, match="Column 'a' held"):
            read(X, fitted_on)


@pytest.mark.parametrize(
    ("seen", "unseen", "label"),
    [
        (dt.date(2020, 1, 2), dt.date(2020, 1, 3), "2020-01-02"),
        (dt.datetime(2020, 1, 2, 3, 4, 5), dt.datetime(2020, 1, 2), "2020-01-02T03:04:05"),
        (dt.datetime(2020, 1, 2, 1, tzinfo=PARIS), None, "2020-01-02T00:00Z"),
        (dt.timedelta(1, 60), dt.timedelta(0), "1 day, 0:01:00"),
        (True, False, True),
        (0.5, 1.0, 0.5),
    ],
)
def test_any_column_can_be_a_category(seen, unseen, label):
    schema = learn_features(pl.DataFrame({"a": [seen]}), ["a"]).schema
    assert schema.columns[0].levels == (label,)
    codes = read_features(pd.DataFrame({"a": [unseen, seen]}), schema).column(0)
    assert_array_equal(codes, [MISSING if unseen is None else UNSEEN, 0])


def test_integers_floats_and_numeric_categories_are_interchangeable():
    integers = pd.DataFrame({"a": [7, 3]})
    assert_array_equal(read(pd.DataFrame({"a": [7.0, NAN, 3.5]}), integers, [0]), [1, -1, -2])
    assert_array_equal(read(integers.astype("category"), integers), [7, 3])


def test_arrow_intervals_are_durations_unless_they_hold_months():
    spans = pa.array([(5, 0, 0), (0, 1, 1500), None, (0, -2, 0)], pa.month_day_nano_interval())
    column, values = learn(pa.table({"a": pa.chunked_array([spans[1:3], spans[3:]])}))
    assert column.kind == "duration"
    assert_array_equal(values, [DAY + 1.5, NAN, -2 * DAY])
    assert_array_equal(learn(pa.table({"a": spans[1:]}).to_pandas())[1], values)
    for X in (pa.table({"a": spans}), pa.table({"a": spans}).to_pylist()):
        with pytest.raises(ValueError, match=r"'a'.*months"):
            learn(X)


def dictionaries(*chunks, ordered=False):
    arrays = [
        pa.DictionaryArray.from_arrays(np.arange(len(x), dtype=np.int8), x, ordered=ordered)
        for x in chunks
    ]
    return pa.table({"a": pa.chunked_array(arrays)})


def test_ordered_arrow_chunks_are_merged_into_their_one_order():
    column, codes = learn(dictionaries(["low", "high"], ["low", "mid", "high"], ordered=True))
    assert column.levels == ("low", "mid", "high")
    assert_array_equal(codes, [0, 2, 0, 1, 2])
    for other, cause in ((["high", "low"], "conflict"), (["low", "mid"], "do not order")):
        with pytest.raises(ValueError, match=f"'a'.*{cause}"):
            learn(dictionaries(["low", "high"], other, ordered=True))


def test_arrow_dictionaries_may_hold_nulls_and_outgrow_their_index_type():
    labels = [f"l{i:03}" for i in range(200)]
    column, codes = learn(dictionaries([*labels[100:], None], labels[:100]))
    assert column.levels == tuple(labels)
    assert_array_equal(codes, [*range(100, 200), MISSING, *range(100)])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (pa.array([1.5, None, 2.0]), [1.5, NAN, 2, 2]),
        (pa.array(["b", None, "a"], pa.string_view()), [1, MISSING, 0, 0]),
        (pa.array(["b", None, "a"]).dictionary_encode(), [1, MISSING, 0, 0]),
    ],
)
def test_run_end_encoding_is_read(values, expected):
    runs = pa.RunEndEncodedArray.from_arrays([2, 3, 5], values)
    assert_array_equal(learn(pa.table({"a": runs}).slice(1))[1], expected)


@pytest.mark.parametrize("dtype", [pl.Categorical, pl.Enum([f"l{i:03}" for i in range(100)])])
def test_one_row_of_a_large_polars_category_is_read_as_arrow(dtype):
    X = pl.DataFrame({"a": [f"l{i:03}" for i in range(100)]}, {"a": dtype})
    for table in (X.to_arrow(), pa.table(X)):
        assert_array_equal(read(table.slice(70, 1), X), [70])
