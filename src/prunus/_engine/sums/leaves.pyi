from typing import Any

import numpy as np
from numpy.typing import NDArray

from prunus._engine.grow.records import Records
from prunus._engine.prepare.sample import Sample

Floats = NDArray[np.float64]

def log_lost(statistic: float, most: float, reliability: float) -> float: ...

class LeafSearch:
    def __init__(self, sample: Sample) -> None: ...
    def search(
        self,
        rows: NDArray[Any],
        columns: NDArray[Any],
        gradient: Floats,
        curvature: Floats,
        weights: Floats,
        least_dispersion: float,
    ) -> tuple[Floats, Floats, Records]: ...
