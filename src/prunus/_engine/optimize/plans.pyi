from typing import Any

class PlannedTree:
    @staticmethod
    def of(nodes: Any) -> PlannedTree: ...
