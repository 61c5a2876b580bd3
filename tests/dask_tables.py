"""Tables for the tests on Dask, and what it means for two trees to be the same."""

import numpy as np
import pandas as pd


def few_valued(n_rows=3000, seed=0, n_classes=2):
    """Every kind of column, with missing values. ``target`` is numeric if ``n_classes`` is 0."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "count": rng.poisson(4, n_rows),
            "price": rng.integers(0, 200, n_rows) / 8,
            "flag": rng.random(n_rows) < 0.3,
            "colour": rng.choice(["red", "green", "blue", "grey"], n_rows),
            "town": [f"town {i}" for i in rng.zipf(1.3, n_rows) % 400],
            "size": pd.Categorical.from_codes(rng.integers(-1, 3, n_rows), list("SML"), True),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 90, n_rows), "D"),
        }
    )
    frame.loc[rng.random(n_rows) < 0.1, "price"] = np.nan
    frame.loc[rng.random(n_rows) < 0.05, "colour"] = None
    score = (
        0.4 * frame["count"]
        + (frame["price"].fillna(30) > 12) * (1 + frame["flag"])
        + frame["colour"].isin(["red", "grey"])
        + 0.5 * frame["size"].cat.codes
        + (frame["day"].dt.month == 2)
        + (frame["town"].str[-1] < "3")
        + rng.normal(size=n_rows)
    )
    if n_classes:
        score = "class " + pd.qcut(score, n_classes, labels=False).astype(str)
    return frame.assign(target=score)


def continuous(n_rows, seed=0):
    """Steps at thresholds that are not round, a diagonal, and a long tail."""
    rng = np.random.default_rng(seed)
    a, b, c = rng.random((3, n_rows))
    tail = rng.lognormal(size=n_rows)
    amount = 3 * (a > 0.31416) + 2 * (b + c > 1) + 0.5 * tail + rng.normal(size=n_rows)
    return pd.DataFrame({"a": a, "b": b, "c": c, "tail": tail, "target": amount})


def xy(frame):
    return frame.drop(columns="target"), frame["target"]


def assert_same_tree(model, expected):
    assert model.tree_.schema == expected.tree_.schema
    found = model.tree_.nodes.arrays()
    for name, wanted in expected.tree_.nodes.arrays().items():
        if name in (
            "statistic",
            "log_p",
            "evidence",
            "weight",
            "effective_rows",
            "value",
            "variance",
            "deviance",
        ):
            np.testing.assert_allclose(found[name], wanted, rtol=1e-6, atol=1e-9, err_msg=name)
        elif name != "design_effect":  # only rows in memory are summed by day
            np.testing.assert_array_equal(found[name], wanted, err_msg=name)
    assert model.tree_.smoothing == expected.tree_.smoothing
    np.testing.assert_array_equal(model.tree_.target.classes, expected.tree_.target.classes)
