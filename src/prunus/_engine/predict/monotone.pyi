from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

def kept_in_order(nodes: Any, kept: NDArray[Any], directions: Sequence[int]) -> NDArray[Any]: ...
def value_range(nodes: Any, position: int, directions: Sequence[int]) -> tuple[float, float]: ...
