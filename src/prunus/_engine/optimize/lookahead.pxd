from prunus._engine.divide.dividing cimport Divider
from prunus._engine.divide.pending cimport PendingNode
from prunus._engine.optimize.copies cimport NodeCopier
from prunus._engine.optimize.losses cimport Loss
from prunus._engine.optimize.measuring cimport Measurer
from prunus._engine.optimize.pairs cimport Pairs
from prunus._engine.optimize.recutting cimport Recutter


cdef struct Outlook:  # how good a split is, with the best split in each of its children
    double gain  # of all three, in the node's units
    double evidence  # minus the sum of their log p-values
    double log_trials  # what the search for the root's column and cut is worth
    double statistic
    double log_p  # of the children's splits, allowing for the search of the root


cdef class Lookahead:
    cdef Divider divider
    cdef NodeCopier copier
    cdef Measurer measurer
    cdef Pairs pairs
    cdef Recutter recutter
    cdef Loss loss
    cdef PendingNode* trial
    cdef PendingNode* children[2]

    cdef int improve(self, PendingNode* pending) except -1 nogil
    cdef void end_trial(self) noexcept nogil
