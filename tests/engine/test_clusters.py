"""The kernels behind the design effect, against their definitions."""

import numpy as np
import pytest
from oracles import KINDS, random_table
from scipy import sparse

from prunus import TreeClassifier, TreeRegressor
from prunus._engine.safeguards.fields import count_tied_pairs
from prunus._engine.safeguards.groups import Groups
from prunus._engine.safeguards.likeness import measure_likeness
from prunus._engine.safeguards.matching import Matcher
from prunus._engine.stats.clusters import measure_clusters
from prunus._fitting.training import Training
from prunus.diagnosis.refits import source_of


def source(X, y, w=None):
    plan = (TreeRegressor if y.dtype == float else TreeClassifier)(date_parts=False)._plan()
    rows = Training.read(plan, X, y, w, None)
    return source_of(rows.features, rows.target, tested=False)


@pytest.mark.parametrize("n_classes", [0, 2, 5])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_design_effect_is_that_of_the_clusters_totals(n_classes, weighted):
    rng = np.random.default_rng(0)
    X, y = random_table(0, 60, ["continuous"], n_classes)
    codes = rng.integers(0, 60, 500)
    y = y[np.where(rng.random(500) < 0.7, codes, rng.permutation(codes))]
    w = rng.uniform(0.2, 1, 500) if weighted else np.ones(500)
    linked = np.where(codes < 50, codes, -1).astype(np.int32)
    effect, log_p = measure_clusters(linked, 50, source(X.iloc[codes], y, w).target, False)
    outputs = (y[:, None] == np.unique(y)) if n_classes else y[:, None]
    residuals = w[:, None] * (outputs - np.average(outputs, axis=0, weights=w))
    members = np.where(linked < 0, 50 + np.arange(500), linked)
    members = members == np.unique(members)[:, None]
    balance = (1 - 1 / len(members)) / (1 - ((members @ w / w.sum()) ** 2).sum())
    assert effect == pytest.approx(
        ((members @ residuals) ** 2).sum() / (residuals**2).sum() * balance
    )
    assert log_p < -10


@pytest.mark.parametrize("form", ["frame", "sparse"])
def test_ties_and_likeness_are_those_of_all_pairs(form):
    rng = np.random.default_rng(0)
    X, y = random_table(0, 700, KINDS, 0, missing=0.1)
    codes = np.unique(rng.integers(0, 300, 700), return_inverse=True)[1]
    rows = np.where(rng.random(700) < 0.5, codes, np.arange(700))
    X = X.iloc[rows]
    if form == "sparse":
        values = rng.normal([0, 3, -3, 0], size=(700, 4))
        X = sparse.csc_array((values * (rng.random((700, 4)) < [0.03, 0.7, 0.7, 0.6]))[rows])
    found = source(X, y)
    columns = found.features.schema.columns
    pairs = count_tied_pairs(found.presort, len(columns))
    unknown = np.zeros(len(columns), np.uint8)
    likeness, _ = measure_likeness(found.presort, codes, np.bincount(codes), unknown)
    together = (codes == codes[:, None]) & ~np.eye(700, dtype=bool)
    for j, column in enumerate(columns):
        values = found.features.column(j)
        missing = column.missing(values)
        levels = np.where(missing, np.inf, values)
        counts = (np.unique(x, return_counts=True)[1] for x in (levels, levels.astype("f4")))
        assert pairs[j] in [count @ (count - 1) / 2 for count in counts]
        if column.kind != "category":
            median = np.quantile(values[~missing] + 0.0, 0.5, method="lower")
            levels = np.where(missing, 2, np.sign(values - median))
        agree = levels == levels[:, None]
        expected = (agree[together].mean() - agree.mean()) / (1 - agree.mean())
        assert likeness[j] == pytest.approx(max(expected, 0))


@pytest.mark.parametrize("shared", [[0, 1, 2, 3, 4], [0, 2, 3]])
@pytest.mark.parametrize("limit", [0.02, 0.1, 0.5])
def test_groups_and_their_chances_are_those_of_all_pairs(shared, limit):
    rng, limit = np.random.default_rng(0), limit * 1.0001  # clear of the ties of whole counts
    table = rng.integers(0, [3, 8, 12, 300, 4], (500, 5))[rng.integers(0, 500, 1200)]
    mask = sum(1 << field for field in shared)
    groups = Groups(Matcher(np.array(table.T, np.uint16, order="C"), 5), mask)
    table, n = table[:, shared], groups.n_repeated
    distinct = table[groups.examples]
    np.testing.assert_array_equal(distinct[groups.codes], table)
    assert groups.count == len(np.unique(table, axis=0))
    np.testing.assert_array_equal(np.bincount(groups.codes) > 1, np.arange(groups.count) < n)

    equal = distinct[:n, None] == distinct
    shares = np.where(distinct[:n] == 0, 1, equal.mean(axis=1))
    rarest = np.sort(shares.clip([1 / len(set(column)) for column in table.T]))[:, :3]
    for found, each in zip(groups.unlikely(mask, limit), (shares, rarest), strict=True):
        np.testing.assert_array_equal(found, groups.count * each.prod(axis=1) < limit)

    sizes, differs = np.bincount(groups.codes), distinct[:, None] != distinct
    is_near = (differs.sum(axis=2, keepdims=True) == 1) & differs  # groups x groups x fields
    near_rows = np.einsum("ghf,hf->gf", is_near[:n], (distinct > 0) * sizes[:, None])
    chances = near_rows * equal.mean(axis=1) / sizes[:n, None] * (distinct[:n] > 0)
    is_host = (2 * near_rows < sizes[:n, None]) & (chances < limit) & (distinct[:n] > 0)
    strays = is_near[:, :n] & is_host
    assert strays.any()
    chances *= ~strays[:n].any(axis=1)
    n_doubted, is_clear = groups.near_misses(limit)
    np.testing.assert_array_equal(np.array(n_doubted)[shared], (chances >= limit).sum(axis=0))
    np.testing.assert_array_equal(is_clear, chances.sum(axis=1) < limit)

    def last_host(group):
        hosts = np.nonzero(strays[group].T)[1]
        return last_host(hosts[0]) if len(hosts) else group

    ends = np.array([*map(last_host, range(groups.count))])[groups.codes]
    linked, count = groups.linked(is_clear)
    is_linked = np.isin(ends, np.flatnonzero(is_clear))
    clusters, places = np.unique(ends[is_linked], return_inverse=True)
    assert count == len(clusters)
    assert (linked[~is_linked] == -1).all()
    np.testing.assert_array_equal(linked[is_linked], places)
