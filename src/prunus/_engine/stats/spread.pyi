from prunus.tree.nodes import Floats, Nodes

def allow_for_spread(
    nodes: Nodes, design_effects: Floats | None
) -> tuple[Floats, Floats, Floats]: ...
