"""Times held as text reach the leaf that predict gives them, or else no leaf at all."""

from datetime import timedelta, timezone

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from engines import DIALECTS, ENGINES, connect_to_mysql, on_server
from random_trees import PLAIN

from prunus import TreeClassifier, TreeRegressor

MINUTES = pd.date_range("1969-12-01", periods=120, freq="12347min", unit="us")
ZONE = timezone(timedelta(hours=-3.5))


@pytest.fixture(params=DIALECTS)
def dialect(request):
    return request.param


def fitted(values):
    """A leaf for each value, and one for missing values."""
    X = pd.DataFrame({"x": pd.Series(values).reindex(range(len(values) + 1))})
    return TreeRegressor(**PLAIN).fit(X, np.random.default_rng(0).normal(size=len(X)))


def served(model, texts, dialect):
    table = pa.table({"x": pa.array(texts, pa.string())})
    return [row[1:] for row in ENGINES[dialect](table, model.to_sql("data", dialect))]


def assert_agrees(model, texts, dialect):
    texts = [*texts, "", None]
    leaves = [row[0] for row in served(model, texts, dialect)]
    assert leaves == model.apply(pa.table({"x": texts})).tolist()
    assert len(set(leaves)) > 5
    assert leaves[-1] == leaves[-2]


def by_polars(times):
    return pl.DataFrame({"x": times}).write_csv(include_header=False).split()


def by_duckdb(times):
    with duckdb.connect() as database:
        database.execute("SET TimeZone = 'UTC'")
        database.register("data", pa.table({"x": times}))
        return [row[0] for row in database.sql("SELECT CAST(x AS TEXT) FROM data").fetchall()]


def spelt(form, hours=None, suffix=""):
    def spell(times):
        local = times if hours is None else times.tz_convert(timezone(timedelta(hours=hours)))
        return [time.strftime(form) + suffix for time in local]

    return spell


CLOCKS = ("%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.5", "%Y-%m-%d %H:%M:%S.9999999")
OFFSETS = {"Z": 0, "+00": 0, "+0000": 0, "-05": -5, "+0545": 5.75, "-00:30": -0.5, "+14:00": 14}


@pytest.mark.parametrize("zone", ["UTC", ZONE], ids=str)
def test_every_spelling_of_an_instant_agrees(dialect, zone):
    times = MINUTES.tz_localize("UTC")
    # Each cut lies on a time of the table, or just before the next second.
    steps = pd.to_timedelta([-1, 1, 999_998, 1_000_000], "us")
    model = fitted(pd.Index([time + step for time in times for step in steps]).tz_convert(zone))
    forms = [spelt(form, hours, suffix) for form in CLOCKS for suffix, hours in OFFSETS.items()]
    texts = [text for spell in (by_polars, by_duckdb, *forms) for text in spell(times)]
    assert_agrees(model, texts, dialect)


def test_every_spelling_of_a_local_time_agrees(dialect):
    steps = pd.to_timedelta([-1, 1, 999_998, 1_000_000], "us")
    model = fitted([time + step for time in MINUTES for step in steps])
    forms = map(spelt, (*CLOCKS, "%Y-%m-%d", "%Y-%m"))
    texts = [text for spell in (by_polars, by_duckdb, *forms) for text in spell(MINUTES)]
    assert_agrees(model, texts, dialect)


@pytest.mark.parametrize("frequency", ["M", "D", "h"])
def test_pandas_periods_agree_as_their_text(dialect, frequency):
    periods = pd.period_range("2019-11-29", periods=60, freq=frequency)
    assert_agrees(fitted(periods), periods.astype(str), dialect)


@pytest.mark.parametrize("form", ["%H:%M", "%Y-%m", "%G-W%V", "%GW%V"])
def test_empty_text_is_missing_among_periods_and_times_of_day(dialect, form):
    texts = spelt(form)(MINUTES)
    assert_agrees(fitted(texts), texts, dialect)


GARBAGE = ["n/a", " ", "03/04/1970", "1970", "19700304", "2440650.5", "now", "1970-3-4"]
UNREADABLE = {
    "local": (MINUTES, ["1970Q2", "1970-03-02/1970-03-08", "1970-03-04 10:30 PM", "1970-03-04 10"]),
    "local, with offsets": (MINUTES, ["1970-03-04 10:30:00+05:00", "1970-03-04T10:30:00.5Z"]),
    "instants": (
        MINUTES.tz_localize(ZONE),
        ["1970-03-04", "1970-03-04 10:30:00", "1970-03-04 10:30:00 EST", "1970-03-04 10:30+5"],
    ),
    "months": (spelt("%Y-%m")(MINUTES), ["1970Q2", "03-1970", "1970-3"]),
    "quarters": (MINUTES.to_period("Q").astype(str), ["1970-03-04", "1970-03", "Q2 1970"]),
    "times of day": (spelt("%H:%M")(MINUTES), ["6:30", "10:30 PM", "10:30+01:00"]),
}


@pytest.mark.parametrize("kind", UNREADABLE)
def test_text_that_cannot_be_read_gives_null_in_every_output(dialect, kind):
    values, texts = UNREADABLE[kind]
    model = TreeClassifier(**PLAIN).fit(pd.DataFrame({"x": values}), np.arange(len(values)) > 20)
    assert served(model, texts + GARBAGE, dialect) == [(None,) * 4] * len(texts + GARBAGE)


@pytest.mark.parametrize("dialect", [on_server("mysql")])
def test_a_mysql_timestamp_is_an_instant_whatever_the_zone_of_the_session(dialect):
    times = (MINUTES + pd.Timedelta(days=20_000, microseconds=5)).tz_localize(ZONE)
    model = fitted(times)
    with connect_to_mysql() as database, database.cursor() as cursor:
        cursor.execute("CREATE TEMPORARY TABLE data (x TIMESTAMP(6) PRIMARY KEY)")
        local = spelt("%Y-%m-%d %H:%M:%S.%f", hours=9)(times)
        cursor.executemany("INSERT INTO data VALUES (%s)", [[text] for text in local])
        cursor.execute(model.to_sql("data", dialect))
        leaves = [row[1] for row in sorted(cursor.fetchall())]
    assert leaves == model.apply(pd.DataFrame({"x": times})).tolist()
