from typing import Any

from numpy.typing import NDArray

_Array = NDArray[Any]

def partial_likelihood(
    group: _Array, time: _Array, event: _Array, weight: _Array, ratio: _Array, cases: float
) -> tuple[float, _Array, _Array]: ...
