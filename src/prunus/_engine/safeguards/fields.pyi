from typing import Any

from numpy.typing import NDArray

from prunus._engine.prepare.presort import Presort

def count_tied_pairs(presort: Presort, n_columns: int) -> NDArray[Any]: ...
def code_fields(
    presort: Presort,
    chosen: NDArray[Any],
    n_alone: int,
    fields: NDArray[Any],
    n_fields: int,
    shift: int = 0,
) -> None: ...
def code_numbers(values: NDArray[Any], codes: NDArray[Any], is_whole_table: bool) -> None: ...
