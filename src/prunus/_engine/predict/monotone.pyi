from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

def in_order(nodes: Any, estimate: NDArray[Any], directions: Sequence[int]) -> NDArray[Any]: ...
