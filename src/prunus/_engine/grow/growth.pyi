from collections.abc import Callable
from typing import Any

from prunus._engine.grow.records import Records
from prunus._engine.optimize.plans import PlannedTree
from prunus._engine.prepare.sample import Sample

class Branch:
    rows: int

class Grower:
    records: Records
    def __init__(
        self,
        sample: Sample,
        max_leaves: int | None = None,
        n_shares: int = 1,
        run_all: Callable[..., Any] | None = None,
        planned: PlannedTree | None = None,
    ) -> None: ...
    def grow(self, branch: Branch | None, fewest: int, most: int) -> list[Branch]: ...
