# The loss that the pruner will judge a tree by, in the user's units of weight and target.

from libc.math cimport INFINITY, log, pow
from libc.stdint cimport int64_t

from prunus._engine.core.scoring cimport x_log_x
from prunus._engine.core.structs cimport Node, Split


cdef enum LossKind:
    NUMERIC  # squared error or a deviance, as the criterion is
    BRIER
    LOG_LOSS
    ERRORS


cdef struct Loss:
    LossKind kind
    double power  # of a deviance; 0 for squared error
    const double* costs  # actual x predicted classes; NULL if every error costs 1
    double brier_share  # added to errors, which alone are equal for most splits
    double* weights  # working memory: one number a class


cdef inline double leaf_loss(const Loss* loss, const Node* node) noexcept nogil:
    cdef int k
    if loss.kind == NUMERIC:
        return 0 if node.stats.pure else node.scoring.impurity * node.scoring.gain_unit
    for k in range(node.params.n_classes):
        loss.weights[k] = node.total[k] / node.scale.weight
    return class_loss(loss, loss.weights, node.params.n_classes)


cdef inline double split_loss(
    const Loss* loss, const Node* node, const Split* split
) noexcept nogil:
    """Of the two leaves that a split would make."""
    cdef double total = 0
    cdef int64_t weight
    cdef int i, k, side
    if loss.kind == NUMERIC:
        return (node.scoring.impurity - split.gain) * node.scoring.gain_unit
    for side in range(2):
        for k in range(node.params.n_classes):
            loss.weights[k] = 0
        for i in range(node.n_present):
            k = node.present[i]
            weight = node.total[k] - split.left[k] if side else split.left[k]
            loss.weights[k] = weight / node.scale.weight
        total += class_loss(loss, loss.weights, node.params.n_classes)
    return total


cdef inline double class_loss(const Loss* loss, const double* weights, int count) noexcept nogil:
    cdef double weight = 0, terms = 0
    cdef int k
    for k in range(count):
        weight += weights[k]
    if loss.kind == LOG_LOSS:
        for k in range(count):
            terms += x_log_x(weights[k])
        return x_log_x(weight) - terms
    for k in range(count):
        terms += weights[k] * (1 - weights[k] / weight)
    if loss.kind == BRIER:
        return terms
    return cost_of(loss, weights, count, decide(loss, weights, count)) + loss.brier_share * terms


cdef inline double cost_of(
    const Loss* loss, const double* weights, int count, int predicted
) noexcept nogil:
    cdef double total = 0
    cdef int k
    for k in range(count):
        total += weights[k] * error_cost(loss, count, k, predicted)
    return total


cdef inline double error_cost(
    const Loss* loss, int count, int actual, int predicted
) noexcept nogil:
    return loss.costs[actual * count + predicted] if loss.costs else actual != predicted


cdef inline int decide(const Loss* loss, const double* weights, int count) noexcept nogil:
    """The class of least cost."""
    cdef double least = INFINITY, cost
    cdef int k, best = 0
    for k in range(count):
        cost = cost_of(loss, weights, count, k) if loss.costs else -weights[k]
        if cost < least:
            least, best = cost, k
    return best


cdef inline double _integral(double x, double exponent) noexcept nogil:
    """Of x to the power of `exponent` - 1."""
    return pow(x, exponent) / exponent if exponent else log(x)


cdef inline void fit_leaf(const Loss* loss, double* sums, int count) noexcept nogil:
    """Turn a leaf's sums into the loss that it gives a row, up to a term of the row alone.

    For classes, each one's weight becomes its loss. For numbers, the weight and the weighted sum
    of targets become the intercept and the slope of the loss as a line in the target.
    """
    cdef double weight = 0, squares = 0, mean, brier
    cdef int k, predicted = 0
    if loss.kind == NUMERIC:
        mean = sums[1] / (sums[0] or 1)
        if loss.power:
            mean = max(mean, 1e-9)  # a deviance has no line at 0
        sums[0], sums[1] = _integral(mean, 2 - loss.power), -_integral(mean, 1 - loss.power)
        return
    for k in range(count):
        weight += sums[k]
    if weight == 0:
        return
    for k in range(count):
        squares += (sums[k] / weight) ** 2
    if loss.kind == ERRORS:
        predicted = decide(loss, sums, count)
    for k in range(count):
        brier = squares - 2 * sums[k] / weight
        if loss.kind == LOG_LOSS:
            sums[k] = -log(max(sums[k] / weight, 1e-3))  # a class that the leaf lacks may yet join
        elif loss.kind == ERRORS:
            sums[k] = error_cost(loss, count, k, predicted) + loss.brier_share * brier
        else:
            sums[k] = brier
