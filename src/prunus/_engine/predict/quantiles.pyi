from prunus.tree.nodes import Floats, Integers

def mid_ranks(order: Integers, y: Floats, weights: Floats | None) -> Floats: ...
def values_at(
    parent: Integers, leaves: Integers, y: Floats, weights: Floats, marks: Floats
) -> Floats: ...
def sum_pinball(
    parent: Integers,
    leaves: Integers,
    y: Floats,
    weights: Floats,
    estimate: Floats,
    quantile: float,
    scale: float = 0,
) -> Floats: ...
