"""A row reaches the same leaf after any trip through a file or another library."""

import io
import json
from itertools import pairwise

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
from random_trees import PLAIN

from prunus import TreeRegressor

pytestmark = pytest.mark.filterwarnings("error")

N_ROWS = 60
START = pd.Timestamp("2020-01-01")


def random_table(rng):
    def pick(*values):
        return pd.Series([values[i] for i in rng.integers(len(values), size=N_ROWS)])

    def spans(unit):
        return pd.Series(pd.to_timedelta(rng.integers(500, size=N_ROWS), unit))

    columns = {
        "number": pd.Series(rng.normal(size=N_ROWS).round(3)),
        "count": pick(-3, 0, 1, 20, 10**10),
        "flag": pick(True, False),
        "answer": pick("yes", "no"),
        "word": pick("a", "A", "b, c", 'd"e', "é", "F"),
        "ticket": pick("A/5", "5001", "0042", "2.50", "True", "2020-01-01", "B 1"),
        "postcode": pick("01234", "98765", "00501"),
        "code": pick(1, 2, 30).astype("category"),
        "dose": pick(0.1, 1 / 3, 2.0).astype(rng.choice(["float32", "float64"])).astype("category"),
        "grade": pick("1", "2", "3+").astype(pd.CategoricalDtype(["3+", "2", "1"], ordered=True)),
        "bin": pd.cut(pick(5, 30, 70), [0, 18, 65, 100]),
        "day": START + spans("D"),
        "day as text": (START + spans("D")).dt.strftime("%Y-%m-%d"),
        "holiday": pick(START, START + pd.Timedelta("3D")).astype("category"),
        "moment": START + spans("min"),
        "instant": (START + spans("h")).dt.tz_localize("Asia/Tokyo"),
        "clock": (START + spans("min")).dt.strftime("%H:%M:%S"),
        "wait": spans("h"),
    }
    return pd.DataFrame(
        {
            name: columns[name].reindex(np.flatnonzero(rng.random(N_ROWS) > rng.choice([0, 0.2])))
            for name in rng.permutation(list(columns))[:9].tolist()
        },
        index=range(N_ROWS),
    )


def plain_arrow(X):
    """Only pandas and Arrow have a type for intervals."""
    bins = {"bin": X["bin"].cat.rename_categories(str)} if "bin" in X else {}
    return pa.table(X.assign(**bins))


def trips(X, database, folder):
    """The rows as each reader gives them back. Those of text guess the types afresh."""
    csv, parquet = X.to_csv(index=False).encode(), io.BytesIO()
    bins = {"bin": X["bin"].cat.rename_categories(str)} if "bin" in X else {}
    records = X.assign(**bins).to_json(orient="records", date_format="iso").encode()
    table = plain_arrow(X)
    pyarrow.parquet.write_table(table, parquet)
    (folder / "rows.csv").write_bytes(csv)
    nulls = pyarrow.csv.ConvertOptions(strings_can_be_null=True)
    return {
        "pandas": X,
        "arrow": pa.table(X),
        "polars": pl.from_arrow(table),
        "duckdb": database.from_arrow(table).to_arrow_table(),
        "parquet, pandas": pd.read_parquet(parquet),
        "parquet, polars": pl.read_parquet(parquet.getvalue()),
        "csv, pandas": pd.read_csv(io.BytesIO(csv)),
        "csv, polars": pl.read_csv(csv),
        "csv, arrow": pyarrow.csv.read_csv(io.BytesIO(csv), convert_options=nulls),
        "csv, duckdb": database.read_csv(str(folder / "rows.csv"), header=True).to_arrow_table(),
        "json": json.loads(records),
        "json, pandas": pd.read_json(io.BytesIO(records)),
        "json, polars": pl.read_json(records),
    }


@pytest.mark.parametrize("seed", range(6))
def test_each_row_reaches_the_same_leaf_every_way(seed, tmp_path):
    rng = np.random.default_rng(seed)
    X = random_table(rng)
    model = TreeRegressor(**PLAIN).fit(X, rng.normal(size=N_ROWS))
    assert len(model.tree_.used_features) > 4
    leaves = model.apply(X)
    with duckdb.connect(config={"threads": 1}) as database:
        for start, stop in [(0, N_ROWS), *pairwise([0, 1, 2, 3, 4, 6, 15])]:
            for trip, rows in trips(X[start:stop], database, tmp_path).items():
                assert model.apply(rows).tolist() == leaves[start:stop].tolist(), trip
