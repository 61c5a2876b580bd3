"""A table with names needs only the columns that the tree splits on."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from kinds import EVERY_KIND, of_kind, patients

from prunus import TreeRegressor

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("kind", EVERY_KIND)
def test_unused_columns_may_be_absent(kind):
    X, score = patients()
    model, given = of_kind(kind, score, max_depth=2)
    used = X.columns[model.fit(X, **given).feature_importances_ > 0][::-1]
    assert 2 <= len(used) <= 3
    few = X[used]
    for rows in few, pl.from_pandas(few), pa.table(few), few.to_dict("records"):
        np.testing.assert_array_equal(model.predict(rows), model.predict(X))
    assert model.predict(few[:1]) == model.predict(X[:1])
    assert model.score(few, **given) == model.score(X, **given)
    assert str(model.validate(few, **given)) == str(model.validate(X, **given))
    assert str(model.explain(dict(few.iloc[0]))) == str(model.explain(X.iloc[0]))
    assert model.onnx_inputs(few).keys() == set(used)
    shap_values = model.shap_values(X)[:, X.columns.get_indexer(used)]
    np.testing.assert_array_equal(model.shap_values(few), shap_values)
    with pytest.raises(ValueError, match=rf"lacks columns that \w+ uses: '{used[0]}'\.$"):
        model.predict(few[used[1:]])


def test_a_date_is_needed_if_only_a_part_of_it_is_used():
    X = pd.DataFrame({"other": 1.0, "at": pd.date_range("2024", periods=500, freq="7h")})
    model = TreeRegressor().fit(X, 1.0 * (X["at"].dt.hour == 3).to_numpy())
    np.testing.assert_array_equal(model.predict(X[["at"]]), model.predict(X))
    with pytest.raises(ValueError, match=r"lacks columns.*'at'"):
        model.predict(X[["other"]])


def test_a_tree_of_one_leaf_needs_no_column():
    X, _ = patients(50)
    assert TreeRegressor().fit(X, np.full(50, 3.0)).predict(X[[]]).tolist() == [3] * 50
