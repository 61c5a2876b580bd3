# How a monotone split divides the range of values that is open to the nodes below it.
#
# All of one subtree stays below a boundary and all of the other above it. So the order holds
# between any two nodes, however the tree is pruned, and the subtrees can grow apart. If a child's
# value lies outside its range, both children's estimates take only a share of their steps from the
# parent's, which keeps their total.

from prunus._engine.core.structs cimport Range


cdef inline double least_share() noexcept nogil:
    """Of its steps, that a split must have room for. From 1/4 to 1/2 ranks real risks best."""
    return 1 / 3.0


cdef inline double share_that_fits(
    Range whole, double parent, double left, double right
) noexcept nogil:
    cdef double low = min(left, right), high = max(left, right), share = 1
    if high > whole.highest:
        share = (whole.highest - parent) / (high - parent) if whole.highest > parent else 0
    if low < whole.lowest:
        share = min(share, (parent - whole.lowest) / (parent - low) if whole.lowest < parent else 0)
    return share


cdef inline Range range_below(
    Range whole, int direction, double parent, double left, double right, int side
) noexcept nogil:
    """The range of one side, moved by as much as that side's value differs from its estimate."""
    cdef double lost = 1 - share_that_fits(whole, parent, left, right)
    cdef double shift = lost * ((right if side else left) - parent), boundary
    if direction:
        boundary = left / 2 + right / 2
        boundary = min(max(boundary - lost * (boundary - parent), whole.lowest), whole.highest)
        if (direction > 0) == (side == 0):
            whole.highest = boundary
        else:
            whole.lowest = boundary
    return Range(whole.lowest + shift, whole.highest + shift)
