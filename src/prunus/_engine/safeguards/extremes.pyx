"""Gaps in the tail of a target, and the limit at which it is winsorised.

`values` rise. Each stands for its `counts` of rows, or for one if those are None. Distances are
from the median.
"""

from libc.math cimport fabs, log, log1p, sqrt

from prunus._engine.core.memory cimport Arena

# Extremes are few: at most so many times the root of the rows. As many below judge their gap.
cdef double MOST_EXTREMES = 2
# However light a tail looks, it may have this Pareto tail index, as costs and incomes do.
cdef double LEAST_TAIL_INDEX = 0.25


cdef struct Ring:  # the rows at one distance
    double distance
    double rows  # this far out or further
    double low, high  # the range of the rows that are no further out


cdef class Tail:
    cdef const double[::1] values
    cdef const double[::1] counts
    cdef readonly double median
    cdef double n_off  # the rows that are not at the median

    def __cinit__(self, const double[::1] values, const double[::1] counts):
        self.values, self.counts = values, counts
        cdef Py_ssize_t i, size = len(values), middle = size // 2
        cdef double total = 0, passed = 0
        if counts is not None:
            for i in range(size):
                total += counts[i]
            middle = 0
            while middle < size - 1 and passed + counts[middle] <= total / 2:
                passed, middle = passed + counts[middle], middle + 1
        self.median = values[middle]
        for i in range(size):
            self.n_off += self.rows_at(i) * (values[i] != self.median)

    cdef inline double rows_at(self, Py_ssize_t i) noexcept:
        return 1 if self.counts is None else self.counts[i]

    def gaps(self, double level):
        """For each gap that no honest tail gives, the range of the rows inside it.

        The outermost comes first. In a Pareto tail, k times the log ratio of the distances k and
        k + 1 is exponential. Gap k gets 1 / (k (k + 1)) of the `level`.
        """
        cdef double most = MOST_EXTREMES * sqrt(self.n_off), k, span, index, gap, ratio
        cdef Arena arena = Arena()
        cdef Py_ssize_t room = <Py_ssize_t>min(len(self.values), 2 * most + 3)
        cdef Ring* rings = <Ring*>arena.take_zeroed(room + 2, sizeof(Ring))
        cdef Py_ssize_t count = self.list_rings(rings, room), i, below
        found = []
        for i in range(count - 1):
            k, span = max(rings[i].rows, 1.0), min(most, (self.n_off - rings[i].rows) / 2)
            if k > most or span < 1:
                break
            # Rounded values leave gaps of one step, such as the next one down.
            gap = k * log(rings[i].distance / (2 * rings[i + 1].distance - rings[i + 2].distance))
            if gap < -LEAST_TAIL_INDEX * log(level):
                continue
            index, below = 0, i + 1
            while below + 1 < count and rings[below].rows <= rings[i].rows + span:
                ratio = rings[below].distance / rings[below + 1].distance
                index, below = index + rings[below].rows * log(ratio), below + 1
            index = max(index / span, LEAST_TAIL_INDEX)
            if span * log1p(gap / index / span) > log(k * (k + 1) / level):  # an F-test
                found.append((rings[i + 1].low, rings[i + 1].high))
        return found

    cdef Py_ssize_t list_rings(self, Ring* rings, Py_ssize_t room) noexcept:
        cdef Py_ssize_t first = 0, last = len(self.values) - 1, count = 0, i
        cdef double low, high, distance, rows = 0
        while first <= last:
            low, high = self.values[first], self.values[last]
            i = first if self.median - low > high - self.median else last
            distance = fabs(self.values[i] - self.median)
            if not count or distance != rings[count - 1].distance:
                if count == room or not distance:
                    break
                rings[count], count = Ring(distance, 0, low, high), count + 1
            rows += self.rows_at(i)
            rings[count - 1].rows = rows
            first, last = first + (i == first), last - (i != first)
        return count

    def limits(self, double low, double high, double most_dominant, double least_deviations):
        """Narrow a range until no row holds over one part in `most_dominant` of the squares.

        No row is moved within `least_deviations` of the median. None if the range will do.
        """
        cdef double parts = min(most_dominant, self.n_off / least_deviations ** 2)
        cdef Py_ssize_t i, size = len(self.values)
        cdef double reach = max(
            min(high, self.values[size - 1]) - self.median, self.median - max(low, self.values[0])
        )
        cdef double limit = reach, inside, outside, last = -1, distance
        while limit:
            inside = outside = 0
            for i in range(size):
                distance = fabs(min(max(self.values[i], low), high) - self.median) / limit
                inside += self.rows_at(i) * (distance * distance if distance < 1 else 0)
                outside += self.rows_at(i) * (distance >= 1)
            if outside == last or inside + outside >= parts:
                break
            limit, last = limit * sqrt(inside / (parts - outside)), outside
        if not 0 < limit < reach:
            return None
        return max(low, self.median - limit), min(high, self.median + limit)
