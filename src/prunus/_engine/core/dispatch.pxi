# The one place that turns the kind of target into its compile-time tag.
#
# It is included, not cimported, because Cython cannot pass a fused function as an argument. The
# including module defines a struct `Request` and a function `run(target* t, const Request*)`.

from prunus._engine.core.scoring cimport Many, Mean, Two, WeightedMany, WeightedMean, WeightedTwo
from prunus._engine.core.structs cimport GrowthParams


cdef inline int dispatch(const GrowthParams* params, const Request* request) except -1 nogil:
    if params.n_classes == 0:
        if params.weighted:
            return run(<WeightedMean*>NULL, request)
        return run(<Mean*>NULL, request)
    if params.n_classes <= 2:
        if params.weighted:
            return run(<WeightedTwo*>NULL, request)
        return run(<Two*>NULL, request)
    if params.weighted:
        return run(<WeightedMany*>NULL, request)
    return run(<Many*>NULL, request)
