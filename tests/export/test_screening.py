"""Sensitivity, specificity, predictive values and the interval of the AUC, against oracles."""

import re

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from prunus import TreeClassifier


def sample(seed, n=300):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 2))
    return X, np.where(X.sum(axis=1) + rng.normal(size=n) > 0.5, "ill", "well")


def delong(is_event, scores):
    """From every pair of an event and another row."""
    wins = (np.sign(scores[is_event, None] - scores[~is_event]) + 1) / 2
    variance = sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1))
    return np.clip(stats.norm.interval(0.95, wins.mean(), variance**0.5), 0, 1)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("options", [{}, {"pos_label": "well"}, {"costs": {"ill": 4, "well": 1}}])
def test_the_decisions_are_scored_as_in_scikit_learn(options, weighted):
    model, (X, y) = TreeClassifier(**options).fit(*sample(0)), sample(1)
    w = np.random.default_rng(0).exponential(size=len(y)) if weighted else None
    order = ["well", "ill"] if "pos_label" in options else ["ill", "well"]
    precision, recall, _, _ = metrics.precision_recall_fscore_support(
        y, model.predict(X), labels=order, sample_weight=w
    )
    scores = model.validate(X, y, w).scores
    found = [scores[name] for name in ("ppv", "npv", "sensitivity", "specificity")]
    assert found == pytest.approx([*precision, *recall])


@pytest.mark.parametrize("n", [12, 300])
def test_the_interval_of_the_auc_is_delongs(n):
    model, (X, y) = TreeClassifier(frequency_weights=True).fit(*sample(0)), sample(1, n)
    counts = np.random.default_rng(0).integers(4, size=n)
    for w, times in ((None, 1), (counts, counts)):
        scores = model.validate(X, y, w).scores
        expected = delong(np.repeat(y == "ill", times), model.predict_proba(X)[:, 0].repeat(times))
        assert [scores["auc_low"], scores["auc_high"]] == pytest.approx(expected)


def test_with_plain_weights_it_is_as_wide_as_the_bootstrap_at_any_scale():
    model, (X, y), rng = TreeClassifier().fit(*sample(0)), sample(1), np.random.default_rng(0)
    w, p = rng.exponential(size=300) * np.where(y == "ill", 1, 20), model.predict_proba(X)[:, 0]
    draws = rng.multinomial(300, np.full(300, 1 / 300), 4000) * w
    events, others = draws[:, y == "ill"], draws[:, y != "ill"]
    wins = (np.sign(p[y == "ill", None] - p[y != "ill"]) + 1) / 2
    areas = (events @ wins * others).sum(axis=1) / events.sum(axis=1) / others.sum(axis=1)
    for scale in (1, 1e6):
        scores = model.validate(X, y, w * scale).scores
        assert scores["auc_high"] - scores["auc_low"] == pytest.approx(3.92 * areas.std(), 0.05)


def test_a_class_that_is_never_predicted_has_no_ppv():
    X, y = sample(0)
    scores = TreeClassifier().fit(0 * X, y).validate(X, y).scores
    assert (scores["sensitivity"], scores["specificity"]) == (0, 1)
    assert np.isnan(scores["ppv"])


def test_the_report_gives_them(tmp_path):
    model, (X, y) = TreeClassifier().fit(*sample(0)), sample(1)
    model.report(tmp_path / "report.html", X, y)
    text = " ".join(re.sub("<.*?>", " ", (tmp_path / "report.html").read_text("utf-8")).split())
    scores = model.validate(X, y).scores
    for title in ("Sensitivity", "Specificity", "PPV", "NPV"):
        assert f"{title} {scores[title.lower()]:.3f}" in text
    assert "AUC {auc:.3f} (95% interval {auc_low:.3f} to {auc_high:.3f}),".format(**scores) in text
