"""Data that has been misread on its way here draws a warning that names the cause."""

import io

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from oracles import plain

from prunus import TreeClassifier
from prunus._data import learn_features

pytestmark = pytest.mark.filterwarnings("error")

FRAMES = [
    lambda values: pd.DataFrame({"tier": values}),
    lambda values: pd.DataFrame({"tier": pd.Categorical(values)}),
    lambda values: pl.DataFrame({"tier": values}),
    lambda values: [{"tier": value} for value in values],
]


def fitted_on(levels, ordered=False):
    values = pd.Categorical(levels, levels, ordered=True) if ordered else levels
    return plain().fit(pd.DataFrame({"tier": values}), np.arange(len(levels)))


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize("n_others", [0, 200])
@pytest.mark.parametrize("label", ["Gold", "gold ", " GOLD\t", "gold\xa0"])
@pytest.mark.parametrize("ordered", [False, True])
def test_a_label_in_another_case_or_with_spaces_is_quoted_with_its_level(
    ordered, label, n_others, frame
):
    with pytest.warns(UserWarning, match="'tier'") as caught:
        fitted_on(["gold", "silver"], ordered).predict(frame([*["silver"] * n_others, label]))
    assert f"{label!r}, which differs from its level 'gold'" in str(caught[0].message)


def test_a_label_that_is_new_or_like_several_levels_is_only_unseen():
    model = fitted_on(["ab", "AB", "c"])
    assert len(model.predict(pd.DataFrame({"tier": ["Ab", "d", "ab", "AB"]}))) == 4
    assert len(model.predict(pd.DataFrame({"tier": pd.Categorical(["c"], ["c", "C", ""])}))) == 1


@pytest.mark.parametrize("level", ["None", "NA", "n/a", "null", ""])
@pytest.mark.parametrize("rows", [slice(1), slice(None)])
def test_a_level_that_read_csv_takes_for_missing_is_named(level, rows):
    levels = [level, "gold", "silver"]
    model, text = fitted_on(levels), pd.DataFrame({"tier": levels})[rows].to_csv()
    with pytest.warns(UserWarning, match=f"'tier'.*{level!r}.*keep_default_na"):
        model.predict(pd.read_csv(io.StringIO(text)))
    kept = model.predict(pd.read_csv(io.StringIO(text), keep_default_na=False))
    assert kept.tolist() == [0, 1, 2][rows]
    assert model.predict(pd.DataFrame({"tier": [level, None]}))[0] == 0


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize("label", ["", " ", "nan", "None", "NULL"])
@pytest.mark.parametrize("levels", [["gold", "silver"], ["1", "2"]])
def test_text_that_stands_for_a_missing_value_is_named(levels, label, frame):
    with pytest.warns(UserWarning, match=f"'tier' holds {label!r}.*missing"):
        fitted_on(levels).predict(frame([label]))


def lossless(query):
    with duckdb.connect(config={"arrow_lossless_conversion": True}) as database:
        return database.sql(query).to_arrow_table()


CARRIERS = [
    lambda table: table,
    pytest.param(
        pl.from_arrow,
        marks=pytest.mark.skipif(not hasattr(pl, "Extension"), reason="Polars has no opaque types"),
    ),
    lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
]


@pytest.mark.parametrize("carry", CARRIERS, ids=["arrow", "polars", "pandas"])
def test_the_128_bit_integers_of_duckdb_are_numbers(carry):
    table = lossless(
        "SELECT sum(x) AS total, (2 ** 127)::UHUGEINT AS large"
        " FROM (VALUES (1, -3), (1, -4), (2, 0), (3, NULL), (4, 300)) t(k, x) GROUP BY k ORDER BY k"
    )
    features = learn_features(carry(table))
    assert [column.kind for column in features.schema.columns] == ["number", "number"]
    np.testing.assert_array_equal(features.column(0), [-7, 0, np.nan, 300])
    np.testing.assert_array_equal(features.column(1), 2.0**127)


@pytest.mark.parametrize("carry", CARRIERS, ids=["arrow", "polars", "pandas"])
@pytest.mark.parametrize("value", ["7::BIGNUM", "'10:00:00+02'::TIMETZ"])
def test_other_opaque_types_are_refused_by_name(value, carry):
    with pytest.raises(TypeError, match=r"'odd'.*DuckDB's (bignum|time_tz)"):
        learn_features(carry(lossless(f"SELECT {value} AS odd")))


@pytest.mark.parametrize("other", ["Yes ", "YES", " yes"])
@pytest.mark.parametrize("carry", [list, np.array, pd.Categorical, pl.Series])
def test_one_class_in_two_spellings_is_quoted(carry, other):
    with pytest.warns(UserWarning, match=f"classes {other!r} and 'yes'"):
        plain().fit([[1], [2], [3]], carry(["no", "yes", other]))


@pytest.mark.parametrize(("n_rows", "step"), [(100, 1), (2000, 1), (2000, 500.0)])
def test_whole_prices_as_classes_are_pointed_to_the_regressor(n_rows, step):
    rng = np.random.default_rng(0)
    X, prices = rng.random((n_rows, 2)), step * rng.lognormal(4, 0.7, n_rows).astype(int)
    with pytest.warns(UserWarning, match="regression.*TreeRegressor"):
        assert "TreeRegressor" in str(TreeClassifier().fit(X, prices))


def test_many_numbered_classes_give_no_warning():
    x = np.random.default_rng(0).uniform(0, 60, (1200, 1))
    assert "TreeRegressor" not in str(TreeClassifier().fit(x, x[:, 0].astype(int)))
