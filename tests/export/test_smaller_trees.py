"""A folded printout says what fewer leaves would cost."""

import re

import numpy as np
import pytest
from kinds import EVERY_KIND, of_kind

from prunus import TreeRegressor, load

HINT = re.compile(
    r"Of its (.*), 8 leaves keep (\d+)%, 16 keep (\d+)%, 32 keep (\d+)%\. (\S+) gives"
)


def smooth(n_rows, seed=0):
    X = np.random.default_rng(seed).normal(size=(n_rows, 6))
    return X, X.sum(axis=1)


def test_the_shares_are_what_the_pruned_trees_keep_on_new_rows(tmp_path):
    (X, y), new = smooth(20_000), smooth(20_000, seed=1)
    model = TreeRegressor().fit(X, y)
    gain, *shares, call = HINT.search(str(model)).groups()
    kept = [100 * model.prune(n_leaves=n).score(*new) / model.score(*new) for n in (8, 16, 32)]
    assert (gain, call) == ("expected gain", "prune(n_leaves=8)")
    np.testing.assert_allclose(np.array(shares, float), kept, atol=3)
    assert HINT.search(model._repr_html_())
    assert "keep" not in model.to_text()
    model.save(tmp_path / "model.json")
    assert str(load(tmp_path / "model.json")) == str(model)


@pytest.mark.parametrize("kind", EVERY_KIND)
def test_every_kind_of_target_gives_rising_shares(kind):
    X, score = smooth(30_000)
    model, given = of_kind(kind, score)
    shares = list(map(int, HINT.search(str(model.fit(X, **given))).groups()[1:4]))
    assert 20 < shares[0] < shares[1] < shares[2] <= 100


@pytest.mark.parametrize(
    ("options", "gain"),
    [({"cv": 3}, "gain on held-out rows"), ({"pruning": None}, "gain on the training rows")],
)
def test_the_hint_names_the_gain_that_was_measured(options, gain):
    assert HINT.search(str(TreeRegressor(**options).fit(*smooth(3000))))[1] == gain


def test_only_smaller_sizes_are_offered():
    model = TreeRegressor().fit(*smooth(3000))
    assert re.search(r"8 leaves keep \d+%\. prune", model.prune(n_leaves=16).to_text(4))
    assert "keep" not in model.prune(n_leaves=8).to_text(4)
