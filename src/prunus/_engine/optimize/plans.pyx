"""A tree as bare conditions, and the means to make ordinary growth follow it."""

import numpy as np

from libc.stdint cimport int32_t

from prunus._engine.core.memory cimport Arena
from prunus._engine.core.structs cimport NONE, NOT_SIGNIFICANT, Columns, Node, Split
from prunus._engine.divide.pending cimport PendingNode, set_split
from prunus._engine.optimize.conditions cimport (
    Condition, Step, child_step, condition_of, is_allowed, same_condition,
)
from prunus._engine.optimize.measuring cimport Measurer
from prunus._engine.optimize.recutting cimport Recutter
from prunus._engine.prepare.sample cimport Sample

# A gain, in the user's units, that puts a planned split before any other.
cdef double FIRST = 1e290


cdef class PlannedTree:
    """The `steps`, and any levels that they list, live in `arena`."""

    def __cinit__(self, Arena arena, Py_ssize_t n_steps):
        self.arena, self.steps = arena, <Step*>arena.take_zeroed(n_steps, sizeof(Step))

    @staticmethod
    def of(nodes):
        """The conditions of a grown tree."""
        cdef PlannedTree tree = PlannedTree(Arena(), len(nodes))
        cdef int32_t* levels = <int32_t*>tree.arena.hold(nodes.levels.astype(np.int32), np.int32)
        cdef Condition condition
        for i in range(len(nodes)):
            condition = Condition(
                nodes.feature[i], nodes.cut[i], nodes.missing_left[i], levels, nodes.level_count[i]
            )
            tree.steps[i] = Step(condition, nodes.end[i] - i)
            levels += condition.n_listed
        return tree


cdef class Follower:
    """Gives each node its planned split. Below the plan, nodes keep their greedy ones."""

    def __cinit__(self, Sample sample, PlannedTree tree):
        self.tree, self.arena = tree, Arena()
        self.measurer, self.recutter = Measurer(sample), Recutter(sample, 0)
        self.followed = <Followed*>self.arena.take_zeroed(tree.steps.size, sizeof(Followed))

    cdef int follow(
        self, PendingNode* pending, const PendingNode* parent, int side
    ) except -1 nogil:
        """Revise a node that has been searched. The root has no `parent`."""
        cdef int at = -1 if parent else 0
        if parent and parent.step >= 0:
            at = self.followed[parent.step].next_steps[side]
        if pending.split.column < 0:
            return 0
        if at >= 0 and self.tree.steps[at].size > 1:
            take_step(self, pending, at)
        if not is_allowed(&pending.split, pending.node.params.log_significance):
            pending.stop = NOT_SIGNIFICANT
        return 0


cdef int take_step(Follower self, PendingNode* pending, int at) except -1 nogil:
    cdef const Columns* columns = self.recutter.columns
    cdef const Node* node = &pending.node
    cdef const Step* step = &self.tree.steps[at]
    cdef Followed* followed = &self.followed[at]
    cdef Condition greedy = condition_of(columns, node, &pending.split), planned
    cdef bint swapped = False
    cdef Split* split
    if not same_condition(&step.condition, &greedy):
        if not self.recutter.reproduce(node, &step.condition, &split, &swapped):
            return 0
        if not self.measurer.measure(pending, split):
            return 0
        planned = condition_of(columns, node, split)
        if not same_condition(&planned, &greedy):
            set_split(pending, split)
    followed.next_steps[swapped] = child_step(step, False) - self.tree.steps
    followed.next_steps[not swapped] = child_step(step, True) - self.tree.steps
    pending.step, pending.stop = at, NONE
    pending.promise = FIRST / max(node.scoring.gain_unit, 1e-10)
    return 0
