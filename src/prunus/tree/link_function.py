"""How the score of a sum becomes an estimate. ``prunus._targets`` has the log and the logit."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from prunus.tree.nodes import Floats


class LinkFunction:
    """The identity. The *response* is the target as one number, whose mean the score models."""

    effect, outcome, output = "effect", "the {estimate} of {subject}", "prediction"
    """What a part's figure, the total, and a row's estimate are called."""
    multiplies = False
    """Whether the score is a logarithm."""
    is_logistic = False
    """Which of its likelihoods the engine takes."""
    formula, operator = "{}", "Identity"
    """The estimate of a number from its score, in SQL and in ONNX."""
    reported = 0
    """The output that the score is of."""
    signs: Any = 1.0
    """What turns the score into that of each class."""

    def estimate(self, scores: Floats) -> Floats:
        """As ``Tree.estimate``, for rows with these scores."""
        return scores[:, None]

    def response(self, values: NDArray[Any]) -> Floats:
        """Of a target's values."""
        return values

    def values(self, response: Floats) -> NDArray[Any]:
        """The reverse."""
        return response

    def standardised(self, y: Floats, weights: Floats) -> tuple[Floats, float, float]:
        """The response in standard units, and the offset and the unit of its scores."""
        mean = exact_mean(y, weights)
        unit = float((y - mean) ** 2 @ weights / weights.sum()) ** 0.5
        return (y - mean) / (unit or 1), mean, unit

    def start(self, y: Floats, weights: Floats) -> tuple[float, float]:
        """The baseline for a standardised response, and the least dispersion that it can have."""
        return 0.0, 1e-24

    def test_weights(self, weights: Any, curvature: Floats) -> Any:
        """Those that a split's test goes by. Here they are the rows' own, which may be None."""
        return weights

    def balancing(self, scores: Floats, y: Floats, weights: Floats | None, shrunk: bool) -> float:
        """What the baseline must gain for the estimates to add up to the actual total."""
        return float(np.average(y, weights=weights) - np.average(scores, weights=weights))


def exact_mean(y: Floats, weights: Floats) -> float:
    """Rounding does not move that of a constant."""
    return float(y[0] if y.min() == y.max() else y @ weights / weights.sum())
