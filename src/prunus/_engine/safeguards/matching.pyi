from typing import Any

from numpy.typing import NDArray

class Matcher:
    def __init__(self, fields: NDArray[Any], n_columns: int) -> None: ...
    def keys(self, shared: int) -> NDArray[Any]: ...
