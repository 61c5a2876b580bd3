from collections.abc import Sequence
from typing import Any

class Sources:
    n_rows: int
    n_columns: int
    def __init__(
        self, values: Any, n_rows: int, features: Sequence[int], kinds: Sequence[str]
    ) -> None: ...
