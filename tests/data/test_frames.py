"""Tables as a whole: matching their columns, reading rows, and refusing what is no table."""

import datetime as dt
import pickle
import subprocess
import sys
from collections import namedtuple
from zoneinfo import ZoneInfo

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from prunus._data import extend_schema, learn_features, read_features, read_row
from prunus.tree.schema import Column

pytestmark = pytest.mark.filterwarnings("error")

NAN = np.nan
DAY = 86_400e6
PARIS = ZoneInfo("Europe/Paris")


def read(X, fitted_on, *args):
    return read_features(X, learn_features(fitted_on, *args).schema).column(0)


@pytest.fixture
def table():
    return pd.DataFrame({"size, [cm]": [1.5, 2.5, 3.5], "kind": ["b", "a", "b"], "n": [7, 8, 7]})


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
def test_frames_are_matched_by_name_and_only_used_columns_are_read(table, convert):
    schema = learn_features(table).schema
    X = convert(table.iloc[:, ::-1].assign(extra=[[1], [2], [3]]))
    features = read_features(X, schema, [0, 1])
    assert_array_equal(features.column(0), [1.5, 2.5, 3.5])
    assert_array_equal(features.column(1), [1, 0, 1])
    assert features.values[2] is None
    with pytest.raises(ValueError, match=r"lacks columns.*'kind'"):
        read_features(convert(table.drop(columns="kind")), schema, [0, 1])


def test_data_without_names_is_matched_by_position_with_a_warning(table):
    unnamed = table.set_axis([0, 1, 2], axis=1)
    assert not learn_features(unnamed).schema.named
    for X, fitted_on in ((unnamed, table), (table, unnamed), (table.to_numpy(), table)):
        with pytest.warns(UserWarning, match="^X (has|does not have valid) feature names, but"):
            assert_array_equal(read(X, fitted_on), [1.5, 2.5, 3.5])
    with pytest.raises(ValueError, match="X has 2 features, but Tree is expecting 3 features"):
        read_features(np.ones((1, 2)), learn_features(table).schema, owner="Tree")


@pytest.mark.parametrize("labels", [[2021, 2022, 2023], [2, 0, 1], [1, 2, 3]])
def test_other_integer_labels_are_names(table, labels):
    X = table.set_axis(labels, axis=1)
    schema = learn_features(X).schema
    assert schema.names == list(map(str, labels))
    for order in (labels[::-1], sorted(labels)):
        assert_array_equal(read_features(X[order], schema).column(0), [1.5, 2.5, 3.5])
    for row in (X.iloc[1, ::-1], X.iloc[1].sort_index(), X.iloc[1, ::-1].to_dict()):
        assert_array_equal(np.concatenate(read_row(row, schema).values), [2.5, 0, 8])


def test_categorical_features_takes_integer_names(table):
    schema = learn_features(table.set_axis([2021, 2022, 2023], axis=1), [2023]).schema
    assert schema.columns[2].levels == (7, 8)


def test_records_are_matched_by_key_and_may_omit_missing_values(table):
    records = [{"n": 8, "kind": "b"}, {"size, [cm]": 2.0, "kind": "a", "n": 7, "extra": []}]
    assert_array_equal(read(records, table), [NAN, 2])


def test_other_names_become_text_and_duplicates_are_refused(table):
    assert learn_features(table.set_axis(["a", 0, (1,)], axis=1)).schema.names == ["a", "0", "(1,)"]
    doubled = pd.concat([table, table[["n"]]], axis=1)
    with pytest.raises(ValueError, match="duplicate columns named 'n'"):
        learn_features(doubled)
    with pytest.raises(ValueError, match="duplicate columns named 'n'"):
        read(doubled, table)


@pytest.mark.parametrize("choice", [["n"], {"n"}, [2], np.array([2]), np.array([0, 0, 1], bool)])
def test_categorical_features_takes_names_positions_or_a_mask(table, choice):
    columns = learn_features(table, choice).schema.columns
    assert [column.levels for column in columns] == [(), ("a", "b"), (7, 8)]


@pytest.mark.parametrize("choice", ["n", ["m"], [3], [-1], [True], [0.5], [0, "n"], 2])
def test_bad_categorical_features_are_refused(table, choice):
    with pytest.raises(ValueError, match="categorical_features"):
        learn_features(table, choice)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.ones(3), "Reshape your data"),
        (pd.Series([1]), "Reshape your data"),
        (None, "got NoneType"),
        ([[1, 2], [3]], "differ in length"),
        (np.ones((0, 3)), r"0 sample\(s\)"),
        (np.ones((12, 0)), r"0 feature\(s\) \(shape=\(12, 0\)\) while a minimum of 1 is required."),
        (np.ones((2, 1), complex), "Complex data not supported"),
        (np.array([[1j]], object), "Complex data not supported"),
        (np.array([[{}], [1]]), "'x0'.*argument must be .* string.* number.*not dict"),
        (np.array([[object()]]), "not object"),
        (pd.DataFrame({"a": [[1]] * 70}), "'a'.*not list"),
        (pl.DataFrame({"a": [[1]]}), "'a'.*not List"),
        (pa.table({"a": [[1]]}), "'a'.*not list"),
        ([[dt.datetime(2020, 1, 1)], [dt.datetime(2020, 1, 1, tzinfo=PARIS)]], "time zone"),
        (pd.DataFrame({"a": pd.arrays.SparseArray([0, 1])}), "'a'. Sparse"),
        (pl.LazyFrame({"a": [1]}), "lazy polars LazyFrame"),
        (dd.from_dict({"a": [1]}, 1), "lazy dask DataFrame"),
        (da.ones((2, 2)), "lazy dask Array"),
        (np.broadcast_to(0.0, (10**9 + 1, 1)), "limit is 1,000,000,000"),
        (np.broadcast_to(0.0, (1, 2**20 + 1)), "limit is 1,048,576"),
    ],
)
def test_bad_input_is_refused_with_its_cause(X, message):
    with pytest.raises((TypeError, ValueError), match=message):
        learn_features(X)


def test_a_row_can_be_held_in_many_ways():
    table = pd.DataFrame({"x": [1.5, NAN], "kind": ["a", "b"], "on": [dt.date(1970, 1, 2)] * 2})
    schema = learn_features(table).schema
    values = [None, "b", dt.date(1970, 1, 2)]
    for row in (
        table.iloc[[1]],
        table.iloc[1, ::-1],
        pl.from_pandas(table)[1],
        table.to_records()[1],
        table.to_numpy()[1],
        table.iloc[1, ::-1].to_dict() | {"extra": []},
        namedtuple("Row", "on kind x")(*values[::-1]),
        values,
        [values],
    ):
        assert_array_equal(np.concatenate(read_row(row, schema).values), [NAN, 1, DAY])
    with pytest.raises(ValueError, match="one row, but got 2"):
        read_row(table, schema)
    with pytest.raises(ValueError, match=r"lacks columns.*'on'"):
        read_row({"x": 1, "kind": "a"}, schema)


@pytest.mark.parametrize("row", [{"x1": 2, "x0": 1}, {1: 2, 0: 1}, pl.Series([1, 2]), (1, 2)])
def test_a_row_of_an_array_model_is_in_column_order(row):
    features = read_row(row, learn_features(np.eye(2)).schema)
    assert_array_equal(np.concatenate(features.values), [1, 2])


def test_extending_a_schema_keeps_existing_codes():
    schema = learn_features(pd.DataFrame({"a": ["m", "z"], "b": [NAN, NAN]})).schema
    extended = extend_schema(schema, pl.DataFrame({"b": [1, 2, 3], "a": ["z", "q", "c"]}))
    assert extended.columns == (Column("a", "category", ("m", "z", "c", "q")), Column("b"))
    with pytest.raises(TypeError, match="'a' held labels"):
        extend_schema(schema, pl.DataFrame({"a": [1, 2], "b": [1, 1]}))


@pytest.mark.parametrize("rows", [np.array([1, 2]), np.array([False, True, True]), slice(1, None)])
def test_take_selects_rows(table, rows):
    partly_read = read_features(table, learn_features(table).schema, [0])
    for features in (partly_read, learn_features(table.iloc[:, :1].to_numpy())):
        assert features.take(rows).n_rows == 2
        assert_array_equal(features.take(rows).column(0), [2.5, 3.5])


def test_reading_changes_neither_the_data_nor_the_pickled_schema(table):
    original, schema = table.copy(), learn_features(table).schema
    before = pickle.dumps(schema)
    read_features(table, schema)
    assert pickle.dumps(schema) == before
    assert pickle.loads(before) == schema
    pd.testing.assert_frame_equal(table, original)


def test_no_frame_library_is_needed():
    script = (
        "import sys; sys.modules.update(pandas=None, polars=None, pyarrow=None)\n"
        "from prunus._data import learn_features\n"
        "print(learn_features(((1, 'b'), (None, 'a'))).schema.columns[1].levels)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "('a', 'b')\n", result.stderr
