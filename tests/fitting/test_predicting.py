"""Large tables are predicted in batches."""

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

from prunus import TreeRegressor

ROWS = 100_001


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    a, b, c = rng.random(ROWS), rng.integers(50, size=ROWS), rng.random(ROWS, np.float32)
    kind, gaps = rng.choice(["x", "y", "z"], ROWS), rng.random((2, ROWS)) < 0.2
    y = a + b / 50 + c + (kind == "y") + gaps.sum(axis=0)
    gaps[0, 50_000:100_000] = True  # a whole batch without a value
    X = pa.table({"a": pa.array(a, mask=gaps[0]), "b": pa.array(b, mask=gaps[1])})
    X = X.append_column("c", [c]).append_column("kind", [kind])
    model = TreeRegressor(max_depth=7).fit(X[:5000], y[:5000])
    assert len(model.tree_.used_features) == 4
    in_parts = [
        model.predict(X[start : start + 9000].to_pandas()) for start in range(0, ROWS, 9000)
    ]
    return X, model, np.concatenate(in_parts)


def in_chunks(X):
    return pa.concat_tables([X[:7], X[7:60_000], X[60_000:]])


FORMS = {
    "Arrow": lambda X: X,
    "Arrow in chunks": in_chunks,
    "record batch": lambda X: X.to_batches()[0],
    "Polars": pl.from_arrow,
    "Polars in chunks": lambda X: pl.from_arrow(in_chunks(X), rechunk=False),
}


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("form", FORMS)
def test_nulls_and_chunks_predict_as_in_small_tables(table, form, n_jobs):
    X, model, expected = table
    assert np.array_equal(model.set_params(n_jobs=n_jobs).predict(FORMS[form](X)), expected)


@pytest.mark.parametrize("dtype", [np.uint16, np.float16])
def test_a_matrix_of_a_rare_type_predicts_as_its_floats(dtype):
    X = np.random.default_rng(0).integers(100, size=(ROWS, 3)).astype(float)
    model = TreeRegressor(max_depth=6).fit(X[:2000], X[:2000].sum(axis=1))
    assert np.array_equal(model.predict(X.astype(dtype)), model.predict(X))


@pytest.mark.parametrize("library", ["pandas", "Polars"])
@pytest.mark.parametrize("columns", [["a", "c"], ["a", "b", "c", "flag"], ["a", "flag", "kind"]])
def test_single_rows_predict_as_in_a_batch(table, library, columns):
    X = pl.from_arrow(table[0][:1000]).with_columns(flag=pl.int_range(1000) % 3 == 0)
    y = table[2][:1000] + X["flag"].to_numpy()
    X = X.with_columns(kind=pl.when(pl.col("b") < 45).then("kind")).select(columns)
    X = X.to_pandas() if library == "pandas" else X
    model = TreeRegressor(pruning=None, significance=None).fit(X, y)
    assert len(model.tree_.used_features) == len(columns)
    singly = [model.predict(X[row : row + 1])[0] for row in range(60)]
    assert np.array_equal(singly, model.predict(X)[:60])
