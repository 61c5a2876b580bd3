from typing import Any

from numpy.typing import NDArray

def fill_nulls(column: Any, n_rows: int) -> NDArray[Any]: ...
