from typing import Any

from numpy.typing import NDArray

from prunus._engine.grow.records import Records
from prunus._engine.prepare.sample import Sample

def find_stumps(
    sample: Sample, n_unread: int
) -> tuple[list[Records], NDArray[Any], NDArray[Any], NDArray[Any]]: ...
