"""For every kind of column, a row reaches one leaf in Python, a saved file, SQL and ONNX."""

from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from engines import DIALECTS, served_leaves
from random_trees import PLAIN

import prunus

pytestmark = pytest.mark.filterwarnings("ignore:.*(unseen|looks like numbers)")

N_ROWS = 240
# Clocks change at each of these in New York, Paris or Lord Howe Island, or else a cycle turns.
TURNS = (
    *("1918-03-31 07:00", "1945-09-30 06:00", "1969-10-26 06:00", "1970-01-01 00:00"),
    *("1900-03-01 00:00", "2000-02-29 00:00", "2021-03-14 07:00", "2021-10-31 01:00"),
    *("2021-10-02 15:30", "2023-11-05 06:00", "2100-03-14 07:00"),
)


def pick(rng, *values):
    return [values[i] for i in rng.integers(len(values), size=N_ROWS)]


def moments(rng):
    """At, just before and around the turns, and anywhere between."""
    steps = pick(rng, 0, -1, 1, *(int(hours * 1800e6) for hours in range(-12, 13)))
    near = np.array(pick(rng, *TURNS), "datetime64[us]") + np.array(steps)
    anywhere = rng.integers(-1e15, 2e15, N_ROWS).astype("datetime64[us]")
    return np.where(rng.random(N_ROWS) < 0.7, near, anywhere)


def zoned(zone):
    return lambda rng: pa.array(moments(rng)).cast(pa.timestamp("us", zone))


def text(form):
    return lambda rng: [moment.strftime(form) for moment in moments(rng).tolist()]


def ordered(rng):
    codes = pa.array(pick(rng, 0, 1, 2), pa.int8())
    return pa.DictionaryArray.from_arrays(codes, ["low", "mid", "high"], ordered=True)


def offset_text(rng):
    zone = timezone(timedelta(hours=-3.5))
    return [str(x.replace(tzinfo=UTC).astimezone(zone)) for x in moments(rng).tolist()]


KINDS = {
    "float64": lambda rng: rng.normal(size=N_ROWS),
    "float32": lambda rng: rng.normal(size=N_ROWS).astype(np.float32),
    "int64": lambda rng: rng.integers(-(10**12), 10**12, N_ROWS),
    "decimal": lambda rng: pick(rng, Decimal("0.10"), Decimal("0.30"), Decimal("-7.25")),
    "boolean": lambda rng: pick(rng, False, True),
    "text": lambda rng: pick(rng, "a", "A", "a ", "", "None", "d'x", "é", "0"),
    "ordered": ordered,
    "codes": lambda rng: pa.array(pick(rng, 0, 1, 30)).dictionary_encode(),
    "fractions": lambda rng: pa.array(pick(rng, 0.1, 1 / 3, 2.0)).dictionary_encode(),
    "long ids": lambda rng: pa.array(pick(rng, *range(10**17, 10**17 + 4))).dictionary_encode(),
    "date": lambda rng: moments(rng).astype("datetime64[D]"),
    "datetime": moments,
    "UTC": zoned("UTC"),
    "fixed offset": zoned("+05:45"),
    "New York": zoned("America/New_York"),
    "Paris": zoned("Europe/Paris"),
    "Lord Howe": zoned("Australia/Lord_Howe"),
    "date as text": text("%Y-%m-%d"),
    "datetime as text": text("%Y-%m-%dT%H:%M:%S.%f"),
    "offset as text": offset_text,
    "month as text": text("%Y-%m"),
    "week as text": text("%G-W%V"),
    "quarter as text": lambda rng: pd.DatetimeIndex(moments(rng)).to_period("Q").astype(str),
    "time of day": lambda rng: [moment.time() for moment in moments(rng).tolist()],
    "duration": lambda rng: rng.integers(-(10**11), 10**11, N_ROWS).astype("timedelta64[us]"),
}
PARTS = {"date": {"weekday", "month"}, "date as text": {"weekday", "month"}}
PARTS |= {"month as text": {"month"}}
PARTS |= dict.fromkeys(
    ["datetime", "UTC", "fixed offset", "datetime as text", "offset as text"],
    frozenset({"hour", "weekday", "month"}),
)
WITH_CHANGES = ("New York", "Paris", "Lord Howe")
PARTS |= dict.fromkeys(WITH_CHANGES, PARTS["datetime"])


def table_of(kind, rng):
    column = KINDS[kind](rng)
    column = column if isinstance(column, pa.Array) else pa.array(column)
    return pa.table({"x": column.take(pa.array(np.arange(N_ROWS), mask=rng.random(N_ROWS) < 0.1))})


def as_stored(table, engine):
    """With the types that the engine has."""
    column = table["x"]
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if engine == "sqlite" and pa.types.is_decimal(column.type):
        column = column.cast(pa.string())
    return pa.table({"x": column})


@pytest.mark.parametrize("engine", [*DIALECTS, "onnx"])
@pytest.mark.parametrize("kind", KINDS)
def test_each_row_reaches_the_same_leaf_in_each_engine(kind, engine, tmp_path):
    rng = np.random.default_rng(list(KINDS).index(kind))
    train = table_of(kind, rng)
    model = prunus.TreeRegressor(**PLAIN).fit(train, rng.normal(size=N_ROWS))
    tree = model.tree_
    assert {tree.schema.columns[j].part for j in tree.used_features} - {None} == PARTS.get(
        kind, set()
    )
    model.save(tmp_path / "model.json")
    loaded = prunus.load(tmp_path / "model.json")
    if engine in ("sqlite", "mysql") and kind in (*WITH_CHANGES, "duration"):
        with pytest.raises(ValueError, match=f"olumn 'x'.*{engine}"):
            loaded.to_sql("data", engine)
        return
    rows = pa.concat_tables([train, table_of(kind, rng)])
    leaves = model.apply(rows).tolist()
    assert len(set(leaves)) > 2
    assert served_leaves(loaded, as_stored(rows, engine), engine, tmp_path) == leaves


@pytest.mark.parametrize("engine", [*DIALECTS[1:3], "onnx"])
def test_a_zone_named_like_an_abbreviation_keeps_its_summer_time(engine, tmp_path):
    times = pd.date_range("2021-03-20", periods=500, freq="h", tz="CET")
    table = pa.table({"x": times})
    model = prunus.TreeClassifier(**PLAIN).fit(table, times.hour == 5)
    assert model.get_n_leaves() == 2
    assert served_leaves(model, table, engine, tmp_path) == model.apply(table).tolist()


def test_onnx_knows_the_changes_of_clocks_in_any_century(tmp_path):
    zone = ZoneInfo("America/New_York")
    days = [(year, 3, day) for year in (1700, 2499, 2500, 2501, 2901, 9000) for day in range(7, 16)]
    times = [datetime(*day, hour, tzinfo=zone) for day in days for hour in range(3, 7)]
    rows = pd.DataFrame({"x": pd.Series(times, dtype=object)})
    hours = pd.date_range("2021-01-01", periods=100, freq="h", tz=zone)
    model = prunus.TreeClassifier(**PLAIN).fit(pd.DataFrame({"x": hours}), hours.hour == 5)
    assert model.predict(rows).tolist() == [moment.hour == 5 for moment in times]
    assert served_leaves(model, rows, "onnx", tmp_path) == model.apply(rows).tolist()


@pytest.mark.parametrize(
    "values",
    [
        [b"a", b"b", b"\xff"],
        ["", "nan", "None"],
        [True, "a", 2.5],
        np.array([-1001, -999, 1000], "datetime64[ns]"),
        np.array([1, 2, 3], "timedelta64[ns]"),
        [date(1960, 1, 1), date(2020, 1, 1), date(9999, 12, 31)],
        [time(1), time(2), time(3)],
        pd.period_range("2020-01", periods=3, freq="M"),
        pd.cut([5, 30, 70], [0, 18, 65, 100]),
        pd.Categorical(pd.date_range("2020", periods=3, tz="Asia/Tokyo")),
        pd.Categorical(pd.to_timedelta([1, 2, 3], "h")),
        pd.array([1, 2, 3], "Int8"),
        pd.Categorical([2**64 - 1, 2**64 - 2, 0]),
    ],
    ids=lambda values: repr(values[0]),
)
def test_onnx_inputs_take_what_pandas_holds_with_missing_and_unseen_values(values, tmp_path):
    X = pd.DataFrame({"x": values}).reindex(range(4))
    for train in X, X[1:]:
        model = prunus.TreeRegressor(**PLAIN).fit(train, np.arange(len(train)))
        assert model.get_n_leaves() == len(train)
        assert served_leaves(model, X, "onnx", tmp_path) == model.apply(X).tolist()
