# Rules out, from sums alone, the cuts that monotone constraints forbid.
#
# Such cuts never raise the floor, so without this a scan would have to try every one of them.
# The tests here are a little lenient; `admissible` has the last word.

from libc.math cimport fabs
from libc.stdint cimport int64_t

from prunus._engine.core.monotone cimport least_share
from prunus._engine.core.scoring cimport Sums, balance, excess, mean_of, target, two
from prunus._engine.core.structs cimport Node


cdef struct Room:  # how far the rate of each side may rise above the node's, or fall below it
    double left_up, left_down, right_up, right_down


cdef inline Room room_of(const Node* node, int direction) noexcept nogil:
    cdef double mean = mean_of(node, node.sum, node.weight), unit = node.scoring.value_unit
    cdef double slack = 1e-13 * ((fabs(mean) + node.scale.reach) / unit + fabs(node.scoring.rate))
    cdef double up = (max(node.range.highest - mean, 0.0) / unit + slack) / least_share()
    cdef double down = (max(mean - node.range.lowest, 0.0) / unit + slack) / least_share()
    return Room(slack if direction > 0 else up, slack if direction < 0 else down, up, down)


cdef inline double most_excess(
    const Node* node, const Room* room, int64_t least_left, int64_t most_left
) noexcept nogil:
    return min(room.left_up * most_left, room.right_down * (node.weight - least_left))


cdef inline double least_excess(
    const Node* node, const Room* room, int64_t least_left, int64_t most_left
) noexcept nogil:
    return -min(room.left_down * most_left, room.right_up * (node.weight - least_left))


cdef inline bint has_room(const Node* node, const Room* room, const Sums* s) noexcept nogil:
    cdef double found = excess(node, s.sum, s.weight)
    return (found <= most_excess(node, room, s.weight, s.weight)) & (
        found >= least_excess(node, room, s.weight, s.weight)
    )


cdef inline bint has_room_between(
    target* t, const Node* node, const Room* room, const Sums* a, const Sums* b, double spread,
    double floor,
) noexcept nogil:
    """Whether a cut from `a` to `b` could both be allowed and exceed `floor`."""
    cdef double low, high
    if two(t):
        low = excess(node, a.sum, b.weight - b.sum + a.sum)
        high = excess(node, b.sum, a.weight + b.sum - a.sum)
    else:
        low = (excess(node, a.sum, a.weight) + excess(node, b.sum, b.weight) - spread) / 2
        high = low + spread
    low = max(low, least_excess(node, room, a.weight, b.weight))
    high = min(high, most_excess(node, room, a.weight, b.weight))
    return low <= high and node.scoring.curvature * max(low * low, high * high) >= floor * min(
        balance(node, a.weight), balance(node, b.weight)
    )
