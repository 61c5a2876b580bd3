from typing import Any

from numpy.typing import NDArray

def code_text(column: Any, n_rows: int) -> tuple[NDArray[Any], list[str]] | None: ...
