# How a monotone split divides the range of values that is open to the nodes below it.
#
# All of one subtree stays below a boundary and all of the other above it. So the order holds
# between any two nodes, however the tree is pruned, and the subtrees can grow apart.

from prunus._engine.core.structs cimport Range


cdef inline Range range_below(
    Range whole, int direction, double left, double right, int side
) noexcept nogil:
    """The range of one side, given the values of both."""
    if direction == 0:
        return whole
    cdef double boundary = min(max(left / 2 + right / 2, whole.lowest), whole.highest)
    if (direction > 0) == (side == 0):
        return Range(whole.lowest, boundary)
    return Range(boundary, whole.highest)
