"""Too little data: whether held-out loss still falls as rows are added, and thin leaves."""

from dataclasses import dataclass, replace

import numpy as np

from prunus._growth.folds import Fold, count_folds
from prunus._growth.memory import MemorySource
from prunus.diagnosis.refits import SMOOTHING
from prunus.diagnosis.study import Study, leaves_of
from prunus.diagnosis.words import Finding, Paragraph, percent
from prunus.export.show.summary import counted
from prunus.pruning._path import Path
from prunus.tree.nodes import Floats, Integers
from prunus.tree.table import Table
from prunus.tree.tree import Tree
from prunus.tree.wording import first_few

_FOLDS = 5
_POINTS = 6
_FEWEST_ROWS = 8
_ROWS_TO_JUDGE = 50
_ROWS_FOR_ONE_REPEAT = 2000
_MOST_REPEATS = 2
# A doubling of the rows is worthwhile if it gains this share of the loss of a constant guess. (A
# share of the current loss would never be small for a rule without noise, which halves forever.)
_WORTHWHILE_GAIN = 0.01
# Where the pattern is weak, this share of all that the columns have gained so far is enough.
_WORTHWHILE_PROGRESS = 0.05
# A leaf is thin if its 95% interval spans more of the target's scale than this.
_WIDEST_INTERVAL = 0.6
_SD_OF_A_SHARE = 0.5  # at most


@dataclass(frozen=True)
class Learning(Finding):
    """Also whether the curve is still falling, and the numbers of the thin leaves."""

    falling: bool
    thin_leaves: Integers


def learning_curve(study: Study, source: MemorySource) -> Learning:
    """The cross-validated loss of pruned trees, as their rows are halved again and again."""
    rng = study.rng(1)
    repeats = min(-(-_ROWS_FOR_ONE_REPEAT // study.n_rows), _MOST_REPEATS)
    folds = [
        f
        for _ in range(repeats)
        for f in count_folds(_FOLDS, study.target, False, rng, clusters=study.groups)
    ]
    folds = [replace(fold, train=_shuffled(study, fold.train, rng)) for fold in folds]
    most = min((len(fold.train) for fold in folds), default=0)
    sizes = [most >> k for k in reversed(range(_POINTS)) if most >> k >= (_FEWEST_ROWS if k else 1)]
    # The verdict rests on the last points, so only they get the repeats.
    once = folds[: len(folds) // repeats]
    by_size = [_losses(study, source, folds if n in sizes[-3:] else once, n) for n in sizes]
    losses = np.reshape(by_size, (len(sizes), study.n_rows))
    means, errors = np.reshape([_mean_and_error(study, row) for row in losses], (-1, 2)).T
    unit = study.target.kind.terms.loss
    table = Table(
        {"rows": np.array(sizes, int), "loss": means, "se": errors},
        f"loss is the mean held-out {unit}, for pruned trees grown on so many rows.",
    )
    gain, words = _trend(study, losses, means)
    nodes, (low, high) = study.tree.nodes, study.tree.interval
    thin = np.flatnonzero(
        nodes.is_leaf & ((high - low).max(axis=1) > _WIDEST_INTERVAL * _scale(study.tree))
    )
    numbers = np.sort(nodes.number[thin]).astype(np.intp)
    if len(thin):
        share = nodes.rows[thin].sum() / nodes.rows[0]
        words += (
            f" Too thin to trust: {len(thin):,} of {counted(study.tree.n_leaves, 'leaf', 'leaves')}"
            f" ({first_few(numbers.tolist())}), with {percent(share)} of the training rows. Prune "
            "them, or raise min_samples_leaf."
        )
    headline = "too few rows" if study.n_rows < _ROWS_TO_JUDGE else ""
    return Learning(table, [Paragraph(words, gain, headline)], bool(gain), numbers)


def _shuffled(study: Study, rows: Integers, rng: np.random.Generator) -> Integers:
    """Groups stay together, so that fewer rows mean fewer groups, as they would in practice."""
    groups = study.groups_of(rows)
    if groups is None:
        return rng.permutation(rows)
    return rows[np.argsort(rng.permutation(groups.max() + 1)[groups], kind="stable")]


def _scale(tree: Tree) -> Floats | float:
    """What the width of a leaf's interval is compared with."""
    if tree.target.terms.is_share:
        return _SD_OF_A_SHARE
    if tree.target.terms.relative:  # rates are read as multiples
        return np.asarray(np.maximum(tree.estimate[:, 0], tree.estimate[0, 0]))
    return float(tree.nodes.stats["variance"][0] ** 0.5)


def _losses(study: Study, source: MemorySource, folds: list[Fold], size: int) -> Floats:
    """Each row's mean loss in the folds that hold it out, at the best strength of pruning."""
    cut = [replace(fold, train=np.sort(fold.train[:size])) for fold in folds]
    trials = study.workers.map(lambda fold: source.try_fold(fold, source.workers), cut)
    kind, loss = study.target.kind, study.target.kind.scoring.losses[0]
    paths = [Path.of(Tree(study.tree.schema, kind, t.nodes, SMOOTHING), loss) for t in trials]
    alphas = np.unique(np.concatenate([path.alphas for path in paths]))
    by_alpha = np.zeros(len(alphas))
    for path, trial in zip(paths, trials, strict=True):
        by_node = kind.scoring.held_out_loss(trial.nodes, path.tree.estimate, trial.held_out, loss)
        by_alpha += path.over_leaves(by_node)[path.step_at(alphas)]
    total, times = np.zeros((2, study.n_rows))
    for path, fold in zip(paths, folds, strict=True):
        tree = path.tree_at(int(path.step_at(alphas[by_alpha.argmin()])))
        estimates = tree.estimate[leaves_of(tree, study.features, fold.test)]
        total[fold.test] += kind.scoring.row_losses(estimates, study.target.values[fold.test])
        times[fold.test] += 1
    return np.asarray(total / times)


def _mean_and_error(study: Study, values: Floats) -> tuple[float, float]:
    mean = float(study.weights @ values) / study.n_rows
    return mean, study.error_of_sum(values - mean) / study.n_rows


def _trend(study: Study, losses: Floats, means: Floats) -> tuple[float, str]:
    """The share of the loss that twice the rows would remove, if that is clear, and the words."""
    if study.base_loss == 0:
        return 0, "Amount of data: every row has the same target, so there is nothing to learn."
    if study.n_rows < _ROWS_TO_JUDGE or len(means) < 3:
        return 1, (
            f"Too little data: with {counted(study.n_rows, 'row')}, these checks can show very "
            "little. Collect more data."
        )
    if means[-1] > (1 - _WORTHWHILE_GAIN) * study.base_loss:
        return 0, (
            "Amount of data: at no size do the trees do much better than a constant guess, so any "
            "pattern is too weak to see in these rows."
        )
    # The last doubling alone is noisy, so the last two must agree with it.
    last = means[-2] - means[-1]
    last_two, error = _mean_and_error(study, (losses[-3] - losses[-1]) / 2)
    worthwhile = min(
        _WORTHWHILE_GAIN * study.base_loss,
        _WORTHWHILE_PROGRESS * (study.base_loss - means[-1]),
    )
    if last_two > 2 * error and min(last, last_two) >= worthwhile:
        return last / means[-2], (
            "Too little data: the learning curve is still falling. The last doubling of the rows "
            f"cut the held-out loss by {percent(last / means[-2])}, so more data "
            "would help."
        )
    if (last_two + 2 * error) / study.base_loss > 3 * _WORTHWHILE_GAIN:
        return 0, "Amount of data: the learning curve is too noisy to show where it is going."
    return 0, "Enough data: the learning curve has levelled off."
