"""The links of a sum of rates and of a sum of log odds."""

from math import log
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from prunus.tree.link_function import LinkFunction, exact_mean
from prunus.tree.nodes import Floats

_BALANCING_STEPS = 3


class LogLink(LinkFunction):
    effect, multiplies = "factor", True
    formula, operator = "EXP({})", "Exp"

    def estimate(self, scores: Floats) -> Floats:
        return np.exp(scores)[:, None]

    def standardised(self, y: Floats, weights: Floats) -> tuple[Floats, float, float]:
        mean = exact_mean(y, weights)
        return y / mean, log(mean), 1.0

    def test_weights(self, weights: Any, curvature: Floats) -> Any:
        return curvature

    def balancing(self, scores: Floats, y: Floats, weights: Floats | None, shrunk: bool) -> float:
        """Without shrinkage, the fit is left as the plain model, which may miss the total."""
        actual, expected = (np.average(x, weights=weights) for x in (y, np.exp(scores)))
        return log(actual / expected) if shrunk else 0.0


class LogitLink(LinkFunction):
    """The response is 1 for the ``reported`` one of two classes, and 0 for the other."""

    effect, outcome, output = "odds ratio", "the odds of {subject}", "probability"
    multiplies = is_logistic = True

    def __init__(self, reported: int) -> None:
        self.reported, self.signs = reported, np.where(np.arange(2) == reported, 1.0, -1.0)

    def estimate(self, scores: Floats) -> Floats:
        return np.asarray(special.expit(scores[:, None] * self.signs))

    def response(self, values: NDArray[Any]) -> Floats:
        return np.asarray(values == self.reported, float)

    def values(self, response: Floats) -> NDArray[Any]:
        return np.where(response, self.reported, 1 - self.reported)

    def standardised(self, y: Floats, weights: Floats) -> tuple[Floats, float, float]:
        return y, 0.0, 1.0

    def start(self, y: Floats, weights: Floats) -> tuple[float, float]:
        """Classes vary as their probabilities say, even if they are told apart without error."""
        share = np.clip(y @ weights / weights.sum(), 1e-15, 1 - 1e-15)
        return special.logit(share), weights[weights > 0].min()

    def balancing(self, scores: Floats, y: Floats, weights: Floats | None, shrunk: bool) -> float:
        actual, shift = np.average(y, weights=weights), 0.0
        for _ in range(_BALANCING_STEPS):
            means = special.expit(scores + shift)
            slope = np.average(means * (1 - means), weights=weights)
            shift += (actual - np.average(means, weights=weights)) / max(slope, 1e-9)
        return float(shift)
