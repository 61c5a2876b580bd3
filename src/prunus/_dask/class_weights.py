"""Applies ``class_weight`` to partitions as they are read."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from prunus._dask.partitions import Cluster, Future, Partitions
from prunus._dask.sums import added_counts
from prunus._data.class_weights import class_factors, count_classes, read_classes
from prunus._planning.plan import Plan
from prunus.tree.target import TargetKind


class WeighingCluster(Cluster):
    """Gives all work on partitions a ``sample_weight`` that includes the weight of the class."""

    def __init__(self, plan: Plan, partitions: Partitions) -> None:
        super().__init__()
        count = partial(_count, plan.kind, plan.frequency_weights)
        counts = self.total(added_counts, super().on_partitions(count, partitions))
        self._kind, self._factors = plan.kind, {}
        if counts:
            factors = class_factors(plan.class_weight, list(counts), np.array([*counts.values()]))
            self._factors = dict(zip(counts, factors, strict=True))

    def on_partitions(self, function: Callable[..., Any], partitions: Partitions) -> list[Future]:
        weighed = partial(_weighed, function, self._kind, self._factors)
        return super().on_partitions(weighed, partitions)


def _count(kind: TargetKind, frequency_weights: bool, *pieces: Any) -> dict[Any, float]:
    *_, y, sample_weight = pieces
    target, weights = read_classes(y, sample_weight, kind)
    counts = count_classes(target, weights, frequency_weights)
    return dict(zip(target.kind.labels, counts.tolist(), strict=True))


def _weighed(
    function: Callable[..., Any], kind: TargetKind, factors: dict[Any, float], *pieces: Any
) -> Any:
    number, X, y, sample_weight = pieces
    target, weights = read_classes(y, sample_weight, kind)
    by_class = np.array([factors[label] for label in target.kind.labels])
    return function(number, X, y, weights * by_class[target.values])
