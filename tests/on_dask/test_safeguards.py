"""Copies, gross targets and dominant weights are treated on Dask as in memory."""

import numpy as np
import pandas as pd
import pytest
from dask_tables import xy

from prunus import TreeClassifier, TreeRegressor
from prunus._dask import copies


def table(n_rows):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 200, (n_rows, 6)), columns=list("abcdef"))
    return frame.assign(target=rng.normal(size=n_rows))


def test_copies_in_different_partitions_are_no_evidence(spread, monkeypatch):
    monkeypatch.setattr(copies, "SAMPLED_ROWS", 1000)
    frame = pd.concat([table(1500).assign(target=lambda f: f["target"] > 0)] * 3, ignore_index=True)
    model = TreeClassifier(cv=2).fit(*xy(spread(frame, 3)))
    assert model.get_n_leaves() == 1
    assert "67% of rows are copies" in str(model)


def test_a_heavy_tail_is_winsorised_as_in_memory(spread):
    frame = table(9000).assign(target=lambda f: np.exp(2 * f["target"] + (f["a"] > 99)))
    fits = [TreeRegressor().fit(*xy(data)) for data in (frame, spread(frame, 3))]
    for name in ("prediction", "observed"):
        np.testing.assert_allclose(*(fit.rules()[name] for fit in fits), rtol=1e-3)
    assert fits[1].predict(frame[list("abcdef")]).sum() == pytest.approx(frame["target"].sum())


def test_the_caps_are_those_in_memory(spread):
    frame = table(2000).assign(target=lambda f: f["target"] + (f["a"] > 99), w=1.0)
    frame.loc[[5, 1500], "target"], frame.loc[900, "w"] = 9999, 1e4
    fits = [
        TreeRegressor(pruning=None).fit(data[list("abcdef")], data["target"], data["w"])
        for data in (frame, spread(frame, 3))
    ]
    assert len(fits[0].tree_.notes) == 2
    assert fits[1].tree_.notes == fits[0].tree_.notes
    for name in ("prediction", "observed", "weight", "low"):
        np.testing.assert_allclose(*(fit.rules()[name] for fit in fits))


@pytest.mark.parametrize("name", ["Id", "position"])
def test_numbers_of_rows_are_set_aside_or_noted_as_in_memory(name, spread):
    frame = table(600).assign(target=lambda f: f["target"] + f["a"] / 50).sort_values("target")
    frame.insert(0, name, np.arange(600))
    fits = [TreeRegressor().fit(*xy(data)) for data in (frame, spread(frame, 3))]
    assert name in fits[0].tree_.notes[0]
    assert fits[1].tree_.notes == fits[0].tree_.notes
    assert (fits[1].tree_.root.feature == name) == (name == "position")


def test_misread_columns_and_classes_give_the_warnings_that_they_do_in_memory(spread):
    frame = table(300).assign(target=np.repeat(["no", "yes", "Yes"], 100))
    frame["a"] = frame["a"].astype(str) + " kg"
    with pytest.warns(UserWarning, match="'a' looks like numbers|'Yes' and 'yes'") as caught:
        TreeClassifier().fit(*xy(spread(frame, 3)))
    assert len(caught) == 2
