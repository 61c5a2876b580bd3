"""The SQL, run on real engines, is the same function as the model."""

import re
import sqlite3
import sys
from contextlib import closing
from datetime import date, datetime, time
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sqlglot
from engines import DIALECTS, ENGINES, on_sqlite
from random_trees import COLUMNS, PLAIN, as_model, build, chain, random_rows, random_tree

from prunus import TreeClassifier, TreeRegressor
from prunus.tree.schema import Column

TIMELESS = tuple(column for column in COLUMNS if column.kind != "duration")
FLIGHTS = Path(__file__).parents[2] / "examples" / "flights.csv"


@pytest.fixture(params=DIALECTS)
def dialect(request):
    return request.param


def assert_agrees(model, table, dialect):
    rows = ENGINES[dialect](table, model.to_sql("data", dialect))
    leaf, prediction, *probabilities = zip(*(row[table.num_columns :] for row in rows), strict=True)
    assert list(leaf) == model.apply(table).tolist()
    assert list(prediction) == model.predict(table).tolist()
    if isinstance(model, TreeClassifier):
        np.testing.assert_array_equal(np.transpose(probabilities), model.predict_proba(table))


@pytest.mark.parametrize(
    ("seed", "classes"),
    [*enumerate([("d'x", "in\\out", "é"), (False, True), (-1, 2**40), (1.0, 2.0), None, None])],
)
def test_every_kind_of_split_agrees_on_and_beside_its_cut(dialect, seed, classes):
    columns = TIMELESS if dialect in ("sqlite", "mysql") else COLUMNS
    model = as_model(random_tree(80, seed, columns, classes))
    rows = random_rows(1000, seed, columns)
    if dialect == "mysql":  # there the least float stands for minus infinity
        least = -sys.float_info.max
        rows = {name: [None if x == least else x for x in rows[name]] for name in rows}
    assert_agrees(model, pa.table(rows), dialect)


def test_a_tree_fitted_on_real_rows_agrees(dialect):
    flights = pd.read_csv(FLIGHTS, parse_dates=["date"]).iloc[::8]
    X = flights.drop(columns="late")
    model = TreeClassifier(**PLAIN, max_leaf_nodes=60).fit(X[::2], flights["late"][::2])
    assert_agrees(model, pa.Table.from_pandas(X, preserve_index=False), dialect)


def test_float32_cells_are_compared_as_float64(dialect):
    # As float32, 0.1 is slightly above the cut.
    model = as_model(build([(0, 0.1, False), None, None], [Column("x")]))
    table = pa.table({"x": np.array([0.1, 0.09999999, np.nan], np.float32)})
    assert model.apply(table).tolist() == [2, 1, 2]
    assert_agrees(model, table, dialect)


@pytest.mark.parametrize(
    "levels",
    [(2**60, 2**60 + 1), (0.1, 0.5, np.inf), (False, True)],
    ids=["ids", "floats", "flags"],
)
def test_levels_that_are_not_text_agree(dialect, levels):
    tree = build([(0, [len(levels) - 1], False), None, None], [Column("x", "category", levels)])
    assert_agrees(as_model(tree), pa.table({"x": [*levels, None]}), dialect)


@pytest.mark.parametrize("stored", [pa.timestamp("us"), pa.date32(), pa.string()], ids=str)
def test_days_fitted_as_categories_agree_however_they_are_stored(dialect, stored):
    days = pa.array([date(2020, 1, 1), date(2020, 1, 2), date(2020, 1, 3), None])
    table = pa.table({"x": days.cast(stored)})
    model = TreeClassifier(**PLAIN, categorical_features=["x"]).fit(table, [0, 1, 0, 2])
    assert model.get_n_leaves() == 3
    assert_agrees(model, table, dialect)


@pytest.mark.parametrize(
    ("levels", "stored"),
    [
        (("007", "2.50", "5001", "A/5"), [7.0, 2.5, 5001.0, 8.0, np.nan]),
        (("007", "5001", "A/5"), [7, 5001, 8]),
        (("007", "5001", "A/5"), ["007", "7", "5001", "5001.0", "A/5"]),
        ((7, 5001), ["7", "05001", "8"]),
        ((0.1, 1 / 3, 2), np.array([0.1, 1 / 3, 2, 0.2], np.float32).tolist()),
        ((float(np.float32(0.1)), 0.7), [0.1, 0.7, 0.1000001]),
        (("(0, 18]", "(18, 65]"), ["(0.0, 18.0]", "(18.0, 65.0]", "(18, 65]", "(0, 1]"]),
        (("no", "yes"), ["true", "false", "yes", "maybe"]),
        (("2020-01-01", "2020-01-01T06:30"), [datetime(2020, 1, 1, h, 5 * h) for h in (0, 6, 7)]),
    ],
)
def test_a_label_is_the_same_level_in_a_column_of_another_type(dialect, levels, stored):
    splits = [(0, [code], code == 0) for code in range(len(levels))]
    model = as_model(build(splits + [None] * (len(levels) + 1), [Column("x", "category", levels)]))
    table = pa.table({"x": [*stored, None]})
    assert len(set(model.apply(table))) > 2
    assert_agrees(model, table, dialect)


@pytest.mark.parametrize(
    ("texts", "parse"),
    [
        (["2020-01-01", "2020-01-02", "2020-02-01"], date.fromisoformat),
        (["2020-01-01T06:00:00", "2020-01-01 06:00:00.5", "2020-01-02"], datetime.fromisoformat),
        (["2020-01-01T06:00:00Z", "2020-01-01 06:00:00-01:00"], datetime.fromisoformat),
        (["00:00", "06:00:00", "06:00:00.000001", "06:01", "23:59:59.5"], time.fromisoformat),
    ],
)
def test_iso_times_agree_as_text_and_as_times(dialect, texts, parse):
    text = pa.table({"x": [*texts, None]})
    model = TreeRegressor(**PLAIN).fit(text, np.arange(len(text)))
    assert model.get_n_leaves() == len(text)
    assert_agrees(model, text, dialect)
    assert_agrees(model, pa.table({"x": [*map(parse, texts), None]}), dialect)


def test_intervals_from_duckdb_agree():
    with duckdb.connect() as database:
        database.execute("CREATE TABLE data AS SELECT to_hours(7 * i) AS x FROM range(40) r(i)")
        table = database.table("data").to_arrow_table()
        model = TreeRegressor(**PLAIN, max_leaf_nodes=8).fit(table[::2], np.arange(20))
        assert database.sql(model.to_sql("data")).df()["leaf"].tolist() == [*model.apply(table)]


def test_a_column_named_like_an_output_does_not_disturb_it(dialect):
    table = pa.table({"x": [0.0, 1.0, 2.0], "leaf": [9, 9, 9], "value": [9, 9, 9]})
    assert_agrees(as_model(chain(2)), table, dialect)


def test_estimates_of_any_size_come_back_bit_for_bit(dialect):
    rng = np.random.default_rng(0)
    y = rng.normal(size=300) * 10.0 ** rng.integers(-140, 140, 300)
    table = pa.table({"x": rng.normal(size=300) * 10.0 ** rng.integers(-280, 300, 300)})
    assert_agrees(TreeRegressor(**PLAIN, smoothing=0).fit(table, y), table, dialect)


def test_one_leaf_runs(dialect):
    assert_agrees(as_model(chain(0)), pa.table({"x": [1.0, None]}), dialect)


def test_a_tree_1500_deep_runs(dialect):
    table = pa.table({"x": [*np.arange(0.0, 1501, 10), None]})
    assert_agrees(as_model(chain(1500)), table, dialect)
    assert_agrees(as_model(chain(1500, lean_left=True)), table, "sqlite")


def test_a_tree_of_5000_leaves_runs(dialect):
    table = pa.table({"x": np.arange(5000.0)})
    model = TreeRegressor(**PLAIN).fit(table, np.arange(5000.0) + 1)
    assert model.get_n_leaves() == 5000
    assert_agrees(model, table.take(np.arange(0, 5000, 37)), dialect)


def test_nanoseconds_are_dropped_as_the_model_drops_them():
    splits = [(0, -1.0, False), None, (0, 5.0, False), None, None]
    model = as_model(build(splits, [Column("x", "datetime")]))
    table = pa.table({"x": np.array([-1001, -999, -1, 0, 5001, 5999, 6000], "datetime64[ns]")})
    with duckdb.connect() as database:
        database.register("data", table)
        leaves = database.sql(model.to_sql("data", "duckdb")).df()["leaf"]
    assert leaves.tolist() == model.apply(table).tolist()


def test_an_absent_column_is_an_error_and_not_a_string():
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        on_sqlite(pa.table({"other": [1]}), as_model(chain(2)).to_sql("data", "sqlite"))


@pytest.mark.parametrize("name", ["mysql", "spark", "bigquery", "snowflake"])
def test_other_dialects_parse_as_one_select_of_the_right_columns(name):
    columns = COLUMNS if name in ("spark", "bigquery") else TIMELESS
    tree = random_tree(40, 1, columns)
    (query,) = sqlglot.parse(as_model(tree).to_sql(("my db", "a.b"), name, prefix="m_"), name)
    outputs = ["*", "m_leaf", "m_prediction", "m_probability_no", "m_probability_yes"]
    assert query.named_selects == outputs
    read = {column.name for column in query.find_all(sqlglot.exp.Column)}
    assert read >= {columns[j].name for j in tree.used_features}


ODD_CLASSES = ("0.0", "N/A", "N_A", "(0, 3]", "Yes", "yes", "yes_2", "🌳", "🌲", "a ", "${x}")
LONG_CLASSES = ("é" * 200, "é" * 200 + "a", "x" * 51 + " y")


@pytest.mark.parametrize(
    ("name", "valid", "longest"),
    [
        ("bigquery", r"\w+", 300),
        ("mysql", r"[\x01-\uffff]*\S", 64),
        ("postgres", ".+", 63),
        ("snowflake", ".+", 255),
        ("spark", r"((?!\$\{).)+", 1000),
        ("duckdb", ".+", 1000),
        ("sqlite", ".+", 1000),
    ],
)
def test_output_names_are_valid_and_distinct(name, valid, longest):
    model = as_model(random_tree(3, 0, [Column("x")], ODD_CLASSES + LONG_CLASSES))
    outputs = sqlglot.parse_one(model.to_sql("data", name), name).named_selects[1:]
    assert all(re.fullmatch(valid, x) and len(x.encode()) <= longest for x in outputs)
    fold = str if name in ("postgres", "snowflake") else str.lower
    assert len(set(map(fold, outputs))) == 2 + len(model.classes_)
    assert [outputs[4], outputs[8]] == ["probability_N_A", "probability_yes_2"]


def test_odd_classes_run(dialect):
    model = as_model(random_tree(3, 0, [Column("x")], ODD_CLASSES + LONG_CLASSES))
    assert_agrees(model, pa.table({"x": [-3.0, 0.2, None]}), dialect)


def test_spark_finds_no_variable_to_substitute():
    column = Column("x", "category", ("${a}", "b"))
    query = as_model(build([(0, [0], False), None, None], [column])).to_sql("data", "spark")
    assert "${" not in query
    assert r"'$\{a}'" in query


def test_the_tree_is_written_once():
    model = as_model(random_tree(20, 0, [Column("x")], range(30)))
    assert model.to_sql("data").count('t."x"') == 19


def test_a_query_past_an_engines_limit_is_refused():
    with pytest.raises(ValueError, match="1,048,576 characters, which is the limit of bigquery"):
        as_model(random_tree(60, 0, [Column("x")], range(600))).to_sql("data", "bigquery")
    with pytest.raises(ValueError, match="1,664 columns, which is the limit of postgres"):
        as_model(random_tree(2, 0, [Column("x")], range(1662))).to_sql("data", "postgres")


def test_a_table_name_stays_a_name():
    query = as_model(chain(1)).to_sql('main.a"; DROP TABLE b; --', "sqlite")
    assert 'FROM "main"."a""; DROP TABLE b; --" AS t' in query


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ([Column("x"), Column("Leaf")], {}, "clashes with the column 'Leaf'"),
        ([Column("m_probability_no")], {"prefix": "m_"}, "clashes"),
        ([Column("x"), Column("X")], {}, "'x' differs from another only in letter case"),
        ([Column("wait", "duration")], {"dialect": "sqlite"}, "'wait' holds durations"),
        ([Column("")], {}, "empty name"),
        ([Column("a\0b")], {}, "NUL"),
        ([Column("${x}")], {"dialect": "spark"}, "names in spark cannot"),
        ([Column("x")], {"dialect": "spark", "table": "${x}"}, "names in spark cannot"),
        ([Column("a\\")], {"dialect": "bigquery"}, "names in bigquery cannot"),
        ([Column("x" * 64), Column("x" * 65)], {"dialect": "postgres"}, "tell them apart"),
        ([Column("x")], {"dialect": "oracle"}, "dialect must be one of"),
        ([Column("x")], {"table": "a..b"}, "table must be a name"),
    ],
)
def test_sql_that_could_not_agree_is_refused(columns, options, message):
    model = as_model(build([(0, 1.0, False), None, None], columns))
    with pytest.raises(ValueError, match=message):
        model.to_sql(**{"table": "data"} | options)


@pytest.mark.parametrize(
    "names",
    [
        ("_prunus_leaf", "_PRUNUS_LEAF_"),
        ("t", "n"),
        ("Maße", "Masse"),
        ("é", "É"),
        ("{spare}", "{0}"),
    ],
    ids=str,
)
def test_columns_with_awkward_names_agree(dialect, names):
    if dialect == "mysql" and names == ("é", "É"):
        pytest.skip("No table of MySQL can have both.")
    splits = [(0, 0.5, False), None, (1, 0.5, False), None, None]
    table = pa.table([[0.0, 1.0, 1.0], [1.0, 0.0, 1.0]], names=names)
    assert_agrees(as_model(build(splits, list(map(Column, names)))), table, dialect)


@pytest.mark.parametrize("first", [10**17, -(10**17), 2**63 - 4, 2**63, 7])
@pytest.mark.parametrize("ordered", [False, True])
def test_whole_levels_that_pandas_writes_as_text_agree(first, ordered):
    levels = pd.Index([first + i for i in range(4)])
    X = pd.DataFrame({"x": pd.Categorical.from_codes([0, 1, 2, 3], levels, ordered)})
    model = TreeRegressor(**PLAIN).fit(X, np.arange(4))
    with closing(sqlite3.connect(":memory:")) as database:
        (X if first < 2**63 else X.astype(str)).to_sql("data", database, index=False)
        leaves = pd.read_sql(model.to_sql("data", "sqlite"), database)["leaf"]
    assert leaves.nunique() == 4
    assert leaves.tolist() == model.apply(X).tolist()


def test_long_ids_agree_as_text(dialect):
    column = Column("x", "category", (10**17, 10**17 + 1))
    model = as_model(build([(0, [1], False), None, None], [column]))
    assert_agrees(model, pa.table({"x": [*map(str, column.levels), None]}), dialect)


@pytest.mark.filterwarnings("ignore:X has feature names")
def test_a_class_that_an_engine_would_round_is_refused():
    model = TreeClassifier(**PLAIN).fit([[0], [1]], np.array([1, 2**63 + 1], np.uint64))
    assert_agrees(model, pa.table({"x0": [0, 1]}), "duckdb")
    with pytest.raises(ValueError, match=f"class {2**63 + 1} is too large .* sqlite"):
        model.to_sql("data", "sqlite")


@pytest.mark.parametrize(
    ("name", "column", "label"),
    [
        ("spark", "`a``b`", r"'\007\014\013'"),
        ("bigquery", r"`a\`b`", r"'\a\f\v'"),
        ("mysql", "`a``b`", "'\a\f\v'"),
    ],
)
def test_escapes_are_those_that_the_engine_reads(name, column, label):
    """Spark and MySQL read a backslash and an f as an f. sqlglot before 30.29 fails this."""
    columns = [Column("a`b", "category", ("\a\f\v", "x"))]
    query = as_model(build([(0, [0], False), None, None], columns)).to_sql("data", name)
    assert f"t.{column}" in query
    assert label in query


@pytest.mark.parametrize("name", ["mysql", "spark", "bigquery", "snowflake"])
@pytest.mark.parametrize("zone", [None, "-03:30", "Europe/Paris"])
def test_parts_of_dates_parse_in_other_dialects(name, zone):
    at = pd.date_range("2020", periods=900, freq="29h", tz=zone)
    y = 1.0 * (at.hour < 6) + (at.day_of_week == 6) + (at.month == 12)
    model = TreeRegressor(**PLAIN).fit(pd.DataFrame({"at": at}), y)
    if (name, zone) == ("mysql", "Europe/Paris"):
        with pytest.raises(ValueError, match="column 'at' in Europe/Paris, and mysql"):
            model.to_sql("data", name)
        return
    query = model.to_sql("data", name)
    assert sqlglot.parse_one(query, name).named_selects == ["*", "leaf", "prediction"]
    assert all(f" IN ({listed})" in query for listed in ("0, 1, 2, 3, 4, 5", "7", "12"))
