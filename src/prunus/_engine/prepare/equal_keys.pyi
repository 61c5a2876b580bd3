from typing import Any

from numpy.typing import NDArray

def group_keys(keys: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]: ...
