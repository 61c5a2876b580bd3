"""Reads the rows of a diagnosis into a form in which every check can take them as they are."""

from dataclasses import replace
from typing import Any

import numpy as np

from prunus._checks import is_whole
from prunus._data import Target, extend_schema, read_features, read_groups, read_target
from prunus._data.features import relearn_changed
from prunus._data.frames import open_frame
from prunus._data.pairing import warn_if_reordered
from prunus._fitting.preparing import find_caps
from prunus._fitting.training import Given, Training
from prunus._planning.plan import Plan
from prunus._safeguards.caps import Caps
from prunus._targets import Classes
from prunus._workers import Workers
from prunus.diagnosis.study import Study
from prunus.diagnosis.words import Paragraph, rounded
from prunus.export.show.summary import counted
from prunus.tree.nodes import Floats, Integers
from prunus.tree.tree import Tree
from prunus.tree.wording import first_few

_MOST_CASES = 200_000  # frequency weights are spread over no more rows than this
# The checks hold several arrays of rows x classes. Past this size, rare classes are pooled.
_MOST_ESTIMATES, _CLASSES_ALWAYS_KEPT = 3_000_000, 100


def read_study(
    tree: Tree, plan: Plan, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
) -> Study:
    """The rows of X that have some weight."""
    if tree.target.working_kind is not tree.target:
        raise ValueError(
            f"diagnose does not support a tree of the {tree.target.terms.estimate}. The faults "
            "that it finds are in the data, so give it a default TreeClassifier or TreeRegressor."
        )
    frame = open_frame(X)
    n_rows, counts = frame.shape[0], plan.frequency_weights
    target = read_target(y, n_rows, tree.target, sample_weight, frequency_weights=counts)
    warn_if_reordered(X, y=y, sample_weight=sample_weight, groups=groups)
    schema = extend_schema(relearn_changed(tree.schema, X, set(tree.used_inputs)), X)
    tree, rows = replace(tree, schema=schema), np.arange(n_rows)
    study = Study(
        tree,
        frame,
        labels=target.kind.scoring.as_labels(target.values),
        stand_in=rows,
        origin=rows,
        features=read_features(X, tree.schema),
        target=target,
        groups=None if groups is None else read_groups(groups, n_rows),
        seed=int(plan.random_state) if is_whole(plan.random_state) else 0,
        workers=Workers(),
    )
    if target.weights is None:
        return study
    times = _cases(target.weights) if counts else (target.weights > 0).astype(np.intp)
    rows, first = rows.repeat(times), np.where(times > 0, np.cumsum(times) - times, -1)
    return study.rearranged(rows, first, target.weights[rows] / times[rows])


def _cases(weights: Floats) -> Integers:
    """How many rows to make of each, so that they count as the cases that it stands for."""
    most = max(_MOST_CASES, len(weights))
    return np.asarray(np.ceil(weights * min(1, most / weights.sum())), np.intp)


def with_caps(study: Study, plan: Plan) -> tuple[Study, list[Paragraph]]:
    """Cap extreme targets and weights as a default fit does, or they would hide every pattern."""
    default = replace(plan, robust=True, correction=True, frequency_weights=False)
    given = Given(None, None, None, study.target.kind, study.n_rows)
    caps = find_caps(default, Training(study.features, study.target, given))
    rows = study.origin[caps.are_extreme(study.target.values)].tolist()
    text = (
        f"Extreme targets: {counted(len(rows), 'row')} ({first_few(rows)}) "
        f"{'lies' if len(rows) == 1 else 'lie'} far outside the others, which run from "
        f"{rounded(caps.low)} to {rounded(caps.high)}. Check for a code or a wrong unit. The other "
        "checks cap them."
    )
    paragraphs = [Paragraph(text, 1, "extreme targets")] if rows else []
    # The checks must still see a long tail, and which targets lie at the ends.
    target = Caps(weight=caps.weight, n_weights=caps.n_weights).applied(study.target)
    if rows:
        target = replace(target, values=target.values.clip(caps.low, caps.high))
    return replace(study, target=target), paragraphs


def with_fewer_classes(study: Study) -> tuple[Study, list[Paragraph]]:
    """Pool the rarest classes, if there are too many to hold estimates for."""
    target = study.target
    kind, most = target.kind, max(_MOST_ESTIMATES // study.n_rows, _CLASSES_ALWAYS_KEPT)
    if kind.n_classes <= most:
        return study, []
    commonest = np.sort(np.argsort(-target.class_weights(), kind="stable")[:most])
    codes = np.full(kind.n_classes, most, np.uint16)
    codes[commonest] = np.arange(most)
    labels = np.array([*(kind.labels[k] for k in commonest), "(other)"], object)
    text = (
        f"Classes: only the {most:,} commonest of {kind.n_classes:,} are told apart. The rest "
        'count as one, "(other)", in all these findings.'
    )
    pooled = Target(
        Classes(kind.criterion, kind.name, labels), codes[target.values], target.weights
    )
    return replace(study, target=pooled), [Paragraph(text)]
