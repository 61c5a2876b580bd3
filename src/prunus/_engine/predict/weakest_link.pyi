from typing import Any

from numpy.typing import NDArray

from prunus.tree.nodes import Floats, Integers

def find_steps(
    right: Integers, gain: Floats, relative_tie: float, absolute_tie: float
) -> tuple[Floats, Integers, Integers]: ...
def worth_collapsing(right: NDArray[Any], loss: NDArray[Any], tolerance: float) -> NDArray[Any]: ...
