from collections.abc import Container, Sequence
from typing import Any

from numpy.typing import NDArray

THIN_ROWS: int
MOST_NARROW_LEVELS: int

class Presort:
    missing_shares: tuple[float, ...]
    """Of the rows in each column; NaN for one that is set aside."""
    def __init__(
        self,
        values: Any,
        n_rows: int,
        kinds: Sequence[str],
        level_counts: Sequence[int],
        set_aside: Container[int],
        class_bits: NDArray[Any] | None,
        wide_numbers: bool,
        workers: Any,
    ) -> None: ...
