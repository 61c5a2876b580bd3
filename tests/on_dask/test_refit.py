import numpy as np
import pandas as pd
import pytest
from dask_tables import continuous, xy

from prunus import TreeClassifier, TreeRegressor


@pytest.mark.parametrize("criterion", ["entropy", "squared_error", "poisson", "absolute_error"])
def test_a_refit_equals_that_in_memory(spread, criterion):
    frame = continuous(3000).assign(w=np.arange(3000) % 4 / 2)
    frame["target"] = frame["target"] > 3 if criterion == "entropy" else frame["target"].abs()
    estimator = TreeClassifier if criterion == "entropy" else TreeRegressor
    model, new = estimator(criterion=criterion, robust=False).fit(*xy(frame[:1000])), frame[1000:]
    lazy = spread(new, [1, 700])
    found, expected = (model.refit(*xy(data), data["w"]) for data in (lazy, new))
    pd.testing.assert_frame_equal(found.rules().to_pandas(), expected.rules().to_pandas())


def test_a_median_tree_is_not_fitted_on_dask(spread):
    with pytest.raises(ValueError, match="absolute_error' is not supported on Dask"):
        TreeRegressor(criterion="absolute_error").fit(*xy(spread(continuous(100))))
