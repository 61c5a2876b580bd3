"""The figures of a tree's nodes: what was counted in them, apart from what is estimated."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from prunus.tree.nodes import Floats, Integers
from prunus.tree.tally import Tally
from prunus.tree.tree import Tree


class Figures:
    """One item for each of ``positions``. Counts are of the training rows, or of ``new`` ones."""

    def __init__(self, tree: Tree, positions: Integers, new: Tally | None = None) -> None:
        self.tree, self.positions, self.new = tree, positions, new
        self.output = tree.reported[positions]
        rows, weight, observed = tree.nodes.rows, tree.weights, tree.observed
        if new is not None:
            rows, weight = new.rows, new.weight
            observed = tree.target.scoring.observed(tree.estimates, new)
        self.rows, self.weight = rows[positions], weight[positions]
        self.is_weighted = not np.allclose(self.rows, self.weight, rtol=1e-9, atol=0)
        self.observed, self.overall = observed[positions, self.output], observed[0, self.output]
        self.events = np.nan_to_num(self.observed) * self.weight
        self.estimate = tree.estimate[positions, self.output]
        self.lift = ratio(self.estimate, tree.estimate[0, self.output])
        self.own = {
            name: column.take(positions)
            for name, column in tree.target.model.counted_columns(tree.estimates, new).items()
        }

    @property
    def limits(self) -> dict[str, Floats]:
        """The 95% interval of ``estimate``."""
        low, high = (limit[self.positions, 0] for limit in self.tree.interval)
        return {"low": low, "high": high}

    def counts(self) -> dict[str, NDArray[Any]]:
        """The columns that a GROUP BY on the leaf would give."""
        kind, weight = self.tree.target, whole(self.weight)
        columns = {"rows": whole(self.rows), "weight": weight, kind.terms.weight: weight}
        if kind.classes is not None:
            columns["label"] = kind.classes[self.output]
        if kind.terms.events:
            columns["events"] = whole(self.events)
        for name, own in self.own.items():
            columns[name] = whole(own.values) if own.is_count else own.values
        return columns | {"observed": self.observed}


def ratio(part: Floats, total: Floats | float) -> Floats:
    """NaN where the total is zero."""
    return np.asarray(part / np.where(total == 0, np.nan, total))


def whole(amounts: Floats) -> NDArray[Any]:
    """As integers, if only rounding error keeps them from being so."""
    rounded = np.rint(amounts)
    is_whole = np.allclose(amounts, rounded, rtol=1e-9, atol=0) and np.all(abs(rounded) < 2.0**63)
    return rounded.astype(np.int64) if is_whole else amounts
