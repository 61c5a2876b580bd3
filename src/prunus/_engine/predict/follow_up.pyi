from typing import Any

from numpy.typing import NDArray

_Array = NDArray[Any]

def cumulative_hazards(time: _Array, event: _Array, weight: _Array) -> _Array: ...

class Cohort:
    def __init__(
        self,
        leaves: _Array,
        time: _Array,
        event: _Array,
        weight: _Array,
        square: _Array,
        exposure: _Array,
        at_risk: _Array,
    ) -> None: ...
    def describe(
        self, right: _Array, ratio: _Array, marks: _Array, n_knots: int
    ) -> dict[str, _Array]: ...

def sum_pairs(
    time: _Array, event: _Array, weight: _Array, rank: _Array, n_ranks: int
) -> _Array: ...
