from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

class Router:
    def __init__(self, nodes: Any, columns: Sequence[Any]) -> None: ...
    def leaves(self, values: Any, n_rows: int, rows: Any = None) -> NDArray[Any]: ...
