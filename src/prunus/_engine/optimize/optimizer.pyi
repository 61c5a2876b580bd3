from typing import Any

from numpy.typing import NDArray

from prunus._engine.optimize.plans import PlannedTree
from prunus._engine.prepare.sample import Sample

class Optimizer:
    def __init__(
        self,
        sample: Sample,
        max_leaves: int,
        loss: str,
        costs: NDArray[Any] | None,
        significance: float | None,
        workers: Any,
    ) -> None: ...
    def search(self, greedy: PlannedTree, effort: float, patience: float) -> PlannedTree: ...
    def is_clearly_better(self) -> bool: ...
