"""The class reported on is the same as in memory."""

import pandas as pd
import pytest

from prunus import TreeClassifier


@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, "rare"), ({"frequency_weights": True}, "usual"), ({"pos_label": "usual"}, "usual")],
)
def test_the_rarer_class_is_counted_in_rows(spread, options, expected):
    frame = pd.DataFrame({"x": range(40), "y": ["rare"] * 10 + ["usual"] * 30})
    lazy = spread(frame.assign(w=[9.0] * 10 + [1.0] * 30), 2)
    model = TreeClassifier(pruning=None, **options).fit(lazy[["x"]], lazy["y"], lazy["w"])
    assert set(model.rules()["label"]) == {expected}
    assert model.rules()["weight"].sum() == pytest.approx(120)
