"""Leaks: columns that give the target away, because they were made from it or recorded after it.

Strength alone does not tell a leak from a good predictor, so two signs of a leak are sought:

- a copy or recoding predicts the target almost exactly, and its errors are unrelated to the other
  columns, whereas a strong measurement varies with them among rows of the same target;
- a column that is filled in afterwards is missing, or at its default, in nearly all the rows of
  some outcomes, and not in the others.

Skill is the share of the loss that a tree removes.
"""

from __future__ import annotations

from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import singledispatch

import numpy as np

from prunus._data import Features, Target
from prunus._data.raw import Array
from prunus._targets import Classes
from prunus.diagnosis.refits import as_target, grow, out_of_fold, source_of
from prunus.diagnosis.study import Study, leaves_of, unit_ranks
from prunus.diagnosis.words import percent, rounded
from prunus.export.show.advice import ROWS_FOR_A_LEAK
from prunus.tree.nodes import Floats, Integers, Mask
from prunus.tree.schema import Column, Schema
from prunus.tree.target import TargetKind
from prunus.tree.wording import first_few, label_text, plain, value_text

_MOST_ROWS = 10_000
_LEVEL = 0.001
# A tree's skill is the share of the root's loss that it removes. This much alone proves a leak.
_EXACT = 0.99
# The target has this skill for its copy. For a uniform cause that is cut in two, it has 0.75.
_NEAR_IN_REVERSE = 0.8
_RELATED, _CLEAR_Z = 0.03, 2.6  # the other columns' skill for a measurement's errors, and its z
_FEW_VALUES = 10  # a column with no more is a flag, and one with more is an amount
_USUAL = 0.1  # the least share of the rows that a default holds
# A flag that is not complete tells nothing new if, for its rows, the other columns leave no more
# than this share of the doubt about the outcome.
_COMPLETE, _KNOWN = 0.95, 0.2
_SMALL_OUTCOME = 0.05  # a tail or a class with less of the rows may well have a trait of its own
_FEW_SIGNS, _SHARE_WITH_SIGNS = 3, 0.2


@dataclass(frozen=True)
class SignRule:
    """A sign must be in this ``share`` of some outcomes' rows, and ``ratio`` times rarer elsewhere.

    It is counted in some ``extra`` rows elsewhere, so that a small table proves nothing.
    """

    share: float
    ratio: float
    extra: float

    def are_met(self, rows: Mask, inside: Mask) -> bool:
        """Whether the ``rows`` are so nearly all ``inside`` the outcomes."""
        elsewhere = (rows[~inside].sum() + self.extra) / (~inside).sum()
        return bool(rows[inside].mean() >= max(self.share, self.ratio * elsewhere))


# Real signs, such as a word in spam or a vote along party lines, can be nearly as one-sided as a
# leak. Missing values seldom are.
_MISSING, _AMOUNT, _FLAG = SignRule(0.1, 15, 1), SignRule(0.35, 100, 0.2), SignRule(0.35, 100, 2)


@dataclass(frozen=True)
class Outcome:
    """The target of some rows, in the forms that the search for leaks needs."""

    column: Features
    views: list[Target]
    """What a copy predicts."""
    near: float
    least_share: float
    """Of the rows, for the outcomes that go with a sign."""
    words: Callable[[Mask], str]
    has_symptoms: bool = False
    """Where many columns each mark some of many classes, they are symptoms, as of diseases."""


@dataclass(frozen=True)
class Sign:
    """Some ``rows`` of a column that stand out, and are nearly all ``inside`` some outcomes."""

    rows: Mask
    inside: Mask
    words: str
    of_flag: bool

    @property
    def share(self) -> float:
        """How many of those outcomes' rows have the sign."""
        return float(self.rows[self.inside].mean())


def find_leaks(study: Study, candidates: list[int]) -> dict[int, str]:
    """Those of the ``candidates`` that give the target away, each with the reason."""
    rows = _sample(study)
    if len(rows) < ROWS_FOR_A_LEAK:
        return {}
    kind, features = study.target.kind, study.features.take(rows)
    outcome = _outcome(kind, study.target.values[rows])

    def without(columns: Container[int]) -> Features:
        return features.only_columns([k for k in range(study.n_columns) if k not in columns])

    def examine(j: int) -> tuple[str | None, Sign | None]:
        own, values = features.only_columns([j]), study.numbers(j)[rows]
        copied = _copied(own, values, lambda: without([j]), outcome, study.rng(11, j))
        return copied, _sign(own.schema.columns[0], values, outcome)

    found = dict(zip(candidates, study.workers.map(examine, candidates), strict=True))
    leaks = {j: copied for j, (copied, _) in found.items() if copied}
    signs = {j: sign for j, (_, sign) in found.items() if sign}
    if outcome.has_symptoms and len(signs) > max(_FEW_SIGNS, _SHARE_WITH_SIGNS * study.n_columns):
        return leaks
    others = without(leaks | signs)
    for j, sign in signs.items():
        # A near-copy is a leak already, but a complete sign explains it more clearly.
        is_clearer = j in leaks and sign.share >= _COMPLETE
        if is_clearer or (j not in leaks and _is_telling(sign, others, outcome, study.rng(9, j))):
            leaks[j] = (
                f"it {sign.words} for {percent(sign.share)} of the rows where {plain(kind.name)} "
                f"is {outcome.words(sign.inside)}, and for "
                f"{percent(sign.rows[~sign.inside].mean())} of the others"
            )
    return leaks


def _sample(study: Study) -> Integers:
    """Some rows, among which a rare class keeps all of its own."""
    strata = study.target.kind.strata(study.target.values).astype(np.intp)
    sizes = np.bincount(strata)
    chance = _MOST_ROWS / np.count_nonzero(sizes) / sizes[strata]
    rows = np.flatnonzero(study.rng(8).random(study.n_rows) < chance)
    if study.groups is None:
        return rows
    # A column that is constant in each group would let a tree learn the groups by heart.
    firsts = np.unique(study.groups[rows], return_index=True)[1]
    return np.sort(rows[firsts]) if len(firsts) >= ROWS_FOR_A_LEAK else rows


@singledispatch
def _outcome(kind: TargetKind, y: Array) -> Outcome:
    """Ranks show a copy on another scale, such as a logarithm, or one beside outliers."""

    def words(rows: Mask) -> str:
        low, high = rounded(y[rows].min()), rounded(y[rows].max())
        if low != high and rows[y.argmin()] and rows[y.argmax()]:
            return f"not {words(~rows)}"
        return low if low == high else f"{low} to {high}"

    column = Features(Schema((Column("y"),), named=False), len(y), [y])
    views = [as_target(y), as_target(unit_ranks(y))]
    return Outcome(column, views, kind.terms.leak_share, _SMALL_OUTCOME, words)


@_outcome.register
def _(kind: Classes, y: Array) -> Outcome:
    """Classes weigh the same, or a few errors in a common class would hide a copy of a rare one."""
    schema = Schema((Column("y", "category", tuple(range(kind.n_classes))),), named=False)
    are_many = kind.n_classes > 2
    return Outcome(
        Features(schema, len(y), [y.astype(np.int32)]),
        [Target(kind, y, 1 / np.bincount(y)[y])],
        kind.terms.leak_share,
        min(_SMALL_OUTCOME, 0.5 / kind.n_classes) if are_many else 0,
        lambda rows: first_few([label_text(label) for label in kind.classes[np.unique(y[rows])]]),
        are_many,
    )


def _fit(features: Features, target: Target, max_depth: int | None = None) -> tuple[Floats, float]:
    """The last output of each row under a tree of clear splits, and the tree's skill."""
    tree = grow(source_of(features, target, level=_LEVEL, max_depth=max_depth))
    scoring = tree.target.scoring
    loss = scoring.training_loss(tree.nodes, scoring.losses[0]) * tree.nodes.weight
    skill = 1 - loss[tree.nodes.is_leaf].sum() / loss[0] if loss[0] else 0.0
    return tree.nodes.value[leaves_of(tree, features), -1], skill


def _copied(
    own: Features,
    values: Floats,
    others: Callable[[], Features],
    outcome: Outcome,
    rng: np.random.Generator,
) -> str | None:
    skill = max(_fit(own, view)[1] for view in outcome.views)
    reason = f"alone, it explains {np.floor(1000 * skill) / 10:g}% of the target's variation"
    if not outcome.near <= skill < _EXACT:
        return reason if skill >= _EXACT else None
    ranks, finite = unit_ranks(values), np.where(np.isfinite(values), values, 0)
    weights = outcome.views[0].weights
    in_reverse = max(_fit(outcome.column, as_target(v, weights))[1] for v in (ranks, finite))
    if in_reverse < _NEAR_IN_REVERSE and not own.schema.columns[0].has_levels:
        return None
    return None if _varies_with(ranks, others(), outcome, rng) else reason


def _varies_with(
    values: Floats, others: Features, outcome: Outcome, rng: np.random.Generator
) -> bool:
    """Whether, at a given target, a column follows one other column, or all of them together."""

    def errors(values: Floats) -> Floats:
        return values - _fit(outcome.column, as_target(values))[0]

    if not others.schema.columns:
        return False
    own, expected = errors(values), errors(out_of_fold(others, values, rng))
    correlation = own @ expected / (np.linalg.norm(own) * np.linalg.norm(expected) or 1)
    least = max(_RELATED**0.5, _CLEAR_Z / len(own) ** 0.5)
    return bool(correlation > least or _fit(others, as_target(own), 1)[1] > _RELATED)


def _sign(column: Column, values: Floats, outcome: Outcome) -> Sign | None:
    missing = np.isnan(values)
    marks = (
        [(~missing, ("is filled in", "is missing"), (_MISSING, _MISSING))] if missing.any() else []
    )
    distinct, counts = np.unique(values[~missing], return_counts=True)
    if len(distinct) > 1 and counts.max() >= _USUAL * len(values):
        text = value_text(column, default := distinct[counts.argmax()])
        if column.has_levels or default in (0, distinct[0], distinct[-1]):
            differs = _AMOUNT if len(distinct) > _FEW_VALUES else _FLAG
            marks.append(
                (values != default, (f"differs from {text}", f"is {text}"), (differs, _FLAG))
            )
    for mark, wordings, both_limits in marks:
        side = _outcomes_with(mark, outcome)
        for rows, inside, words, limits in zip(
            (mark, ~mark), (side, ~side), wordings, both_limits, strict=True
        ):
            if 0 < inside.mean() < 1 and limits.are_met(rows, inside):
                return Sign(rows, inside, words, limits is _FLAG)
    return None


def _outcomes_with(mark: Mask, outcome: Outcome) -> Mask:
    """The rows whose outcome goes with a mark. A band in the middle of a number needs two cuts."""
    target = Target(Classes(classes=np.arange(2)), mark.astype(np.uint16), None)
    chance, skill = _fit(outcome.column, target, max_depth=2)
    if skill < _EXACT:
        chance = _fit(outcome.column, target, max_depth=1)[0]
    return np.asarray(chance > chance.mean())


def _is_telling(sign: Sign, others: Features, outcome: Outcome, rng: np.random.Generator) -> bool:
    if min(sign.inside.mean(), 1 - sign.inside.mean()) < outcome.least_share:
        return False
    if not sign.of_flag or sign.share >= _COMPLETE or not others.schema.columns:
        return True
    doubt = 1 - out_of_fold(others, sign.inside, rng)[sign.rows].mean()
    return bool(doubt > _KNOWN * (1 - sign.inside.mean()))
