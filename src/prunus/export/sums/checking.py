"""A sum beside new rows. Its deciles take the place of a tree's leaves."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import metrics

from prunus._data import Features, Target
from prunus._data.pairing import warn_if_reordered
from prunus._data.target import weights_as_given
from prunus._engine.predict.class_losses import LEAST_PROBABILITY
from prunus._planning.plan import Plan
from prunus._sums.deciles import expecting
from prunus.export.show.figures import whole
from prunus.export.show.monitoring import Arrivals, Monitoring, monitored, risen_values
from prunus.export.show.screening import auc_limits, decision_scores
from prunus.export.show.validation import NewRows, Validation
from prunus.tree.nodes import Floats
from prunus.tree.sums import Deciles, TreeSum, scores_of


@dataclass(frozen=True)
class Scored:
    """New rows that have some weight, with the sum's ``estimate`` of each."""

    deciles: Deciles
    """They expect what the sum does of these rows."""
    estimate: Floats
    shares: Monitoring
    new: NewRows | None
    """None without a target."""

    @classmethod
    def read(
        cls, model: TreeSum, plan: Plan, features: Features, X: Any, y: Any, weights: Any
    ) -> Scored:
        """``features`` were read from ``X``."""
        warn_if_reordered(X, y=y, sample_weight=weights)
        scores = scores_of(model.parts, features.values, features.n_rows)
        estimate, deciles = model.target.link.estimate(scores), model.deciles
        reading = deciles, plan, estimate[:, [model.target.link.reported]], y, weights, "the model"
        new = None if y is None else NewRows.read(*reading)
        arrivals = new.arrivals if new else Arrivals.read(*reading)
        if len(arrivals.leaves) < len(estimate):
            has_weight = weights_as_given(weights, len(estimate)) > 0
            estimate, features = estimate[has_weight], features.take(has_weight)
        if new:
            deciles = expecting(deciles, new.leaves, estimate, new.target.weights)
        shares = monitored(deciles, arrivals)
        shares.risen = risen_values(model, deciles, features, arrivals.leaves)
        return cls(deciles, estimate, shares, new)

    def validation(self, new: NewRows) -> Validation:
        """The table is by decile, and the scores and errors are by row."""
        checked, target = Validation(self.deciles, new), new.target
        weights = np.ones(len(self.estimate)) if target.weights is None else target.weights
        if target.kind.n_classes:
            checked.scores |= _class_scores(self.estimate, target, weights)
            where = target.values, self.estimate.argmax(axis=1)
            cells = sparse.coo_array((whole(weights), where), (2 + len(new.unknown), 2))
            checked._sparse = cells.tocsr().tocoo()
            del checked["prediction"]
        else:
            by_row = _number_scores(self.estimate, target, weights)
            checked.scores |= {name: by_row[name] for name in by_row.keys() & checked.scores}
        checked.risen = self.shares.risen
        checked.note += "\nEach leaf is a decile of the training rows' predictions."
        return checked


def _class_scores(estimate: Floats, target: Target, weights: Floats) -> dict[str, float]:
    """A class that the model does not know was given a probability of 0."""
    actual, label = target.values[:, None] == np.arange(2), target.kind.link.reported
    decision, is_event, own = estimate.argmax(axis=1), actual[:, label], estimate[:, label]
    by_row = {
        "accuracy": decision == target.values,
        "brier": (np.square(estimate - actual).sum(axis=1) + (target.values > 1)) / 2,
        "log_loss": -np.log(np.vecdot(estimate, actual).clip(LEAST_PROBABILITY)),
    }
    scores = {name: float(np.average(x, weights=weights)) for name, x in by_row.items()}
    scores |= decision_scores(is_event, decision == label, weights)
    if is_event.any() and not is_event.all():
        false, true, _ = metrics.roc_curve(is_event, own, sample_weight=weights)
        scores |= {"auc": float(np.trapezoid(true, false)), "ks": float(np.abs(true - false).max())}
        scores |= auc_limits(is_event, np.unique(own, return_inverse=True)[1], weights, False)
    return scores


def _number_scores(estimate: Floats, target: Target, weights: Floats) -> dict[str, float]:
    y, errors = target.values, target.values - estimate[:, 0]
    flat = np.full(estimate.shape, np.average(y, weights=weights))
    losses = (target.kind.scoring.row_losses(each, y) for each in (estimate, flat))
    by_row = *losses, errors**2, (y - flat[:, 0]) ** 2, np.abs(errors)
    deviance, null, squared, variance, mae = np.average(by_row, 1, weights).tolist()
    scores = {"rmse": squared**0.5, "deviance": deviance, "mae": mae}
    if y.min() < y.max():  # otherwise the deciles' own figures stand
        scores |= {"r2": 1 - squared / variance, "d2": 1 - deviance / null}
    return scores
