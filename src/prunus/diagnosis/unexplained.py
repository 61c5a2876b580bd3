"""Missing attributes: large leaves that stay mixed whatever column is tried."""

import numpy as np

from prunus.diagnosis.refits import Forest, as_target, grow, source_of
from prunus.diagnosis.repeats import keys_of
from prunus.diagnosis.study import Study, leaves_of
from prunus.diagnosis.words import Finding, Paragraph, percent
from prunus.export.show.summary import counted
from prunus.tree.nodes import Floats, Integers, Mask
from prunus.tree.table import Table

_LARGE = 30
# A leaf is mixed if its loss a row is this share of that of all rows, or else if it stands out
# from the other leaves and is not negligible.
_MIXED, _STANDS_OUT, _NEGLIGIBLE = 0.25, 1.25, 0.01
_HELPED = 0.15  # the share of a leaf's loss that refitted trees must remove
_STAKE = 0.01  # nearly every real table has such leaves, so other faults come first
_SEARCHED = 10
_MOST = 0.6  # the share of a leaf's loss that its worst part must hold


def find_unexplained(study: Study, forest: Forest) -> Finding:
    """The leaves in which refitted trees do little better than the leaf's own best guess."""
    nodes, leaves = study.tree.nodes, study.leaves
    rows = np.bincount(leaves, minlength=len(nodes))
    own = study.losses_within(leaves)
    loss = np.bincount(leaves, study.weights * own, len(nodes))
    refitted = study.target.kind.scoring.row_losses(forest.estimates, study.target.values)
    gain = np.bincount(leaves, study.weights * (own - refitted), len(nodes))
    mean = loss / np.where(rows > 0, np.bincount(leaves, study.weights, len(nodes)), 1)
    is_mixed = (mean > _MIXED * study.base_loss) | (
        (mean > _STANDS_OUT * loss.sum() / study.n_rows) & (mean > _NEGLIGIBLE * study.base_loss)
    )
    is_mixed &= (rows >= _LARGE) & (study.base_loss > 0)
    found = np.flatnonzero(is_mixed & (gain < _HELPED * loss))
    found = found[np.argsort(-loss[found], kind="stable")]
    conflicts = study.sizes * _conflicts(study)
    parts = [_worst_part(study, leaf, own) for leaf in found[:_SEARCHED]]
    table = Table(
        {
            "leaf": nodes.number[found].astype(np.intp),
            "rows": np.bincount(leaves, study.sizes, len(nodes))[found].astype(np.intp),
            "share_of_loss": loss[found] / loss.sum(),
            "conflicting_rows": np.bincount(leaves, conflicts, len(nodes))[found].astype(np.intp),
            "worst_part": parts + [None] * (len(found) - len(parts)),
        },
        "conflicting_rows have the same columns as another row, and a different target. "
        f"worst_part is where most of the leaf's loss is, sought in the first {_SEARCHED} leaves.",
    )
    words = _words(study, table, found, int(conflicts.sum()))
    if n_helped := int(is_mixed.sum()) - len(found):
        words += f" A larger tree would improve {counted(n_helped, 'mixed leaf', 'mixed leaves')}."
    if rows[rows < _LARGE].sum() > study.n_rows / 2:
        words += f" Most rows are in leaves of fewer than {_LARGE}, which cannot be judged."
    return Finding(table, [Paragraph(words, _STAKE * table["share_of_loss"].sum())])


def _worst_part(study: Study, leaf: int, losses: Floats) -> str | None:
    """A missing column can widen the spread of some rows and leave their mean as it is.

    No tree splits for that, so look for the split here.
    """
    if study.target.kind.terms.relative:  # the mean of a share or a rate fixes the spread
        return None
    rows = np.flatnonzero(study.leaves == leaf)
    target = as_target(np.sqrt(losses[rows]), study.target.take(rows).weights)
    source = source_of(
        study.features.take(rows),
        target,
        study.groups_of(rows),
        level=0.01,
        min_leaf=10,
        max_depth=1,
    )
    stump = grow(source)
    if len(stump) == 1:
        return None
    worse = 1 + int(stump.nodes.value[1:, 0].argmax())
    is_worse = leaves_of(stump, source.features) == worse
    share = np.average(is_worse, weights=(study.weights * losses)[rows])
    return study.rule(worse, stump) if share > _MOST else None


def _conflicts(study: Study) -> Mask:
    """Which rows have the same columns as a row with another target."""
    _, first, group = np.unique(keys_of(study), return_index=True, return_inverse=True)
    targets = study.target.values
    return np.asarray(np.bincount(group, targets != targets[first][group])[group] > 0)


def _words(study: Study, table: Table, found: Integers, n_conflicts: int) -> str:
    twins = f"{n_conflicts:,} rows have an identical row with a different target."
    caveat = "A missing attribute cannot be told from random labels"
    if len(found) == 0:
        words = "Unexplained leaves: no large mixed leaf is beyond the help of the columns."
        return f"{words} But {twins} {caveat}." if n_conflicts else words
    leaves = counted(len(found), "large leaf", "large leaves")
    return (
        f"Missing attributes: no column helps in {leaves},"
        f" with {percent(table['share_of_loss'].sum())} of the loss. Leaf {table['leaf'][0]} has "
        f"the most, {percent(table['share_of_loss'][0])}: {study.rule(int(found[0]))}. "
        + (f"Its spread is widest where {part}. " if (part := table["worst_part"][0]) else "")
        + (f"{twins} " if n_conflicts else "")
        + f"{caveat}, so ask both what else could be measured on these rows and how they were "
        "labelled."
    )
