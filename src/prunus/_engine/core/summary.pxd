from prunus._engine.core.structs cimport Node, Scale, Stop


cdef struct Extent:  # what must be known of the rows before a scale is chosen
    double weight, lowest, highest, mean


cdef struct Moments:  # sums over rows, with integer weights w and r = (y - mean) / reach
    double weight_squares
    double squares  # of w r^2
    double weighted_squares  # of (w r)^2
    double fourth_powers, high_fourth_powers  # of w r^4; then only where r > 0
    double deviance  # of w times the deviance of y / reach from mean / reach
    double* class_squares  # of w^2 in each class


cdef void summarise(Node* node, const Scale* inherited, double* class_squares) noexcept nogil
cdef Extent survey(const Node* node) noexcept nogil
cdef Scale choose_scale(const Node* node, const Extent* extent) noexcept nogil
cdef bint is_too_coarse(const Scale* old, const Scale* own, const Extent* extent) noexcept nogil
cdef void encode(Node* node, Moments* moments) noexcept nogil
cdef void settle(Node* node, const Extent* extent, const Moments* moments) noexcept nogil
cdef Stop reason_to_stop(const Node* node) noexcept nogil
