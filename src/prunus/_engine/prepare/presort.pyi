from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

THIN_ROWS: int

class Presort:
    def __init__(
        self,
        values: Any,
        n_rows: int,
        kinds: Sequence[str],
        level_counts: Sequence[int],
        class_bits: NDArray[Any] | None,
        cancelled: bytearray,
    ) -> None: ...
    @property
    def n_sorted(self) -> int: ...
    def find_layouts(self, first: int, last: int) -> None: ...
    def place(self, pools: bool) -> None: ...
    def gather_codes(self, first: int, last: int) -> None: ...
    def reserve_entries(self) -> None: ...
    def sort(self, first: int, last: int) -> None: ...
