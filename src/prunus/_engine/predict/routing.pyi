from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

class Router:
    def __init__(self, nodes: Any, features: Sequence[int], kinds: Sequence[str]) -> None: ...
    def leaves(self, values: Any, n_rows: int, rows: Any = None) -> NDArray[Any]: ...
