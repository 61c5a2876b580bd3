"""What cannot work on Dask is refused by name, and nothing is gathered instead."""

import subprocess
import sys

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask_tables import few_valued, xy
from sklearn.model_selection import KFold

from prunus import TreeClassifier, diagnose

FRAME = few_valued(300)
X, y = xy(FRAME)
LAZY = dd.from_pandas(FRAME, npartitions=3).map_partitions(lambda _: 1 / 0, meta=FRAME.iloc[:0])
"""Computing any of it is an error."""
LAZY_X, LAZY_Y = xy(LAZY)


def test_importing_prunus_does_not_import_dask():
    code = "import sys, prunus; assert not {'dask', 'distributed', 'prunus._dask'} & {*sys.modules}"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_fitting_needs_a_client():  # before any test that starts one
    with pytest.raises(ValueError, match=r"dask\.distributed\.Client"):
        TreeClassifier().fit(LAZY_X, LAZY_Y)


@pytest.mark.parametrize(
    ("parameters", "arguments", "name"),
    [
        ({"lookahead": 1}, {}, "lookahead"),
        ({"optimize": True}, {}, "optimize"),
        ({"cv": KFold(3)}, {}, "cv"),
        ({}, {"groups": LAZY["town"]}, "groups"),
        (
            {"frequency_weights": True, "cv": 5},
            {"sample_weight": LAZY["count"]},
            "frequency_weights",
        ),
    ],
)
def test_options_are_refused_by_name(parameters, arguments, name):
    with pytest.raises(ValueError, match=f"{name} is not supported on Dask"):
        TreeClassifier(**parameters).fit(LAZY_X, LAZY_Y, **arguments)


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.fit(LAZY_X, y),
        lambda model: model.fit(X, LAZY_Y),
        lambda model: model.fit(X, y, LAZY["count"]),
        lambda model: model.fit(LAZY_X, LAZY_Y, X["count"]),
        lambda model: model.fit(X, y, groups=LAZY["town"]),
        lambda model: model.fit(LAZY_X, LAZY_Y, X_val=LAZY_X, y_val=y),
        lambda model: model.fit(LAZY_X, LAZY_Y, X_val=X, y_val=LAZY_Y),
        lambda model: model.score(X, LAZY_Y),
        lambda model: model.score(LAZY_X, y),
        lambda model: model.validate(LAZY_X, LAZY_Y),
        lambda model: model.explain(LAZY_X),
        lambda model: model.explain(LAZY["count"]),
        lambda model: model.candidates(0, LAZY_X, LAZY_Y),
        lambda model: model.split(0, "count", LAZY_X, LAZY_Y),
        lambda model: model.grow(0, LAZY_X, LAZY_Y),
        lambda model: diagnose(model, LAZY_X, LAZY_Y),
        lambda model: diagnose(model, X, y, time=LAZY["day"]),
    ],
)
def test_other_calls_and_mixed_arguments_never_gather(call):
    with pytest.raises(TypeError, match=r"(?i)dask"):
        call(TreeClassifier().fit(X, y))


def test_collections_must_have_the_same_partitions(spread):
    with pytest.raises(ValueError, match="X has 3 partitions but y has 2"):
        TreeClassifier().fit(spread(X), spread(FRAME, 2)["target"])
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        TreeClassifier().fit(spread(X, [100]), spread(FRAME, [101])["target"])


def test_a_missing_value_in_the_target_is_counted_and_placed(spread):
    frame = FRAME.assign(target=FRAME["target"].where(FRAME.index != 250))
    with pytest.raises(ValueError, match=r"partition 2: y is missing .* in 1 of 100 rows"):
        TreeClassifier().fit(*xy(spread(frame)))


def test_a_table_without_rows_or_weight_is_refused(spread):
    with pytest.raises(ValueError, match="0 sample"):
        TreeClassifier().fit(*xy(spread(FRAME.head(0))))
    lazy = spread(FRAME)
    with pytest.raises(ValueError, match="zero for every row"):
        TreeClassifier().fit(*xy(lazy), lazy["count"] * 0)


def test_partitions_must_agree_on_a_column(client):
    pieces = [FRAME, FRAME.assign(price="dear")]
    lazy = dd.from_map(lambda piece: piece, pieces, meta=FRAME.iloc[:0], enforce_metadata=False)
    with pytest.raises(TypeError, match="disagree on the type of column 'price'"):
        TreeClassifier().fit(*xy(lazy))


def test_levels_beyond_the_limit_are_not_collected(spread):
    frame = pd.DataFrame({"id": np.arange(100_002), "target": True})
    with pytest.raises(ValueError, match="'id' has more than 100,000 levels"):
        TreeClassifier(categorical_features=["id"]).fit(*xy(spread(frame, 2)))


def test_numbers_held_as_text_warn_on_the_client(spread):
    frame = FRAME.assign(price=[*map(str, range(299)), "n/a"])
    with pytest.warns(UserWarning, match="'price' looks like numbers.*'n/a'"):
        TreeClassifier(pruning=None, max_depth=1).fit(*xy(spread(frame)))
