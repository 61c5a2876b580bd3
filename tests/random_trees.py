"""Trees built without the learner, with every kind of split, and rows that sit on their cuts."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from prunus import TreeClassifier, TreeRegressor
from prunus._fitting.fit import Fit
from prunus._targets import Classes, Numbers
from prunus.tree.nodes import Nodes, Stop
from prunus.tree.schema import Column, Schema
from prunus.tree.tree import Tree

PLAIN = {"significance": None, "correction": False, "pruning": None, "min_samples_leaf": 1}
DAY = 86_400e6
AWKWARD = ('R&D <"k">', "d'x", "in\\out", "$5 to $9", "a", "A", "a ", "", "missing", "é, ü", "%s?")
COLUMNS = (
    Column("size, [cm]"),
    Column('d\'x "q" `t`'),
    Column("select", "boolean"),
    Column("day", "date"),
    Column("seen at", "datetime"),
    Column("sent", "datetime", time_zone="America/New_York"),
    Column("wait", "duration"),
    Column("grade", "ordered", ("low", "Low", "mid", "high")),
    Column("R&D <b>", "category", AWKWARD),
    Column("zip", "category", (1, 2, 30, 400)),
)
CUTS = {
    "number": (-np.inf, -1e300, -2.5, 0.0, 1e-9, 0.1, 0.3, 0.1 + 0.2, 16777216.5, 1.7e18, np.inf),
    "boolean": (0.5, np.inf),
    "date": (-400 * DAY, 18_000 * DAY, 18_001.5 * DAY, np.inf),
    "datetime": (-1.0, 18_000 * DAY, 1.6e15 + 1, 1.6e15 + 500_000, np.inf),
    "duration": (-90e6, 0.0, 1500.0, 40.25 * DAY, np.inf),
    "ordered": (0.5, 1.0, 2.5, np.inf),
}


def build(splits, columns, classes=("no", "yes"), seed=0, name="y"):
    """A tree from its preorder: None for a leaf, else (feature, cut or codes, missing_left)."""
    rng, n = np.random.default_rng(seed), len(splits)
    outputs = 1 if classes is None else len(classes)
    feature, cut, missing_left = np.full(n, -1), np.full(n, np.nan), np.zeros(n, bool)
    level_count, levels = np.zeros(n, int), []
    rows = rng.integers(2, 400, n).astype(float)
    value = rng.normal(50, 20, (n, 1)) if classes is None else rng.dirichlet([0.4] * outputs, n)
    below = []
    for position in reversed(range(n)):
        if splits[position] is not None:
            feature[position], where, missing_left[position] = splits[position]
            if isinstance(where, list):
                level_count[position] = len(where)
                levels[:0] = sorted(where)
            else:
                cut[position] = where
            children = [below.pop(), below.pop()]
            rows[position] = rows[children].sum()
            value[position] = rows[children] @ value[children] / rows[position]
        below.append(position)
    nodes = Nodes(
        number=np.arange(n),
        feature=feature,
        cut=cut,
        missing_left=missing_left,
        level_count=level_count,
        forced=np.zeros(n, bool),
        statistic=np.where(feature < 0, np.nan, 20.0),
        log_p=np.where(feature < 0, np.nan, -rng.exponential(20, n)),
        stop=np.where(feature < 0, Stop.PRUNED, Stop.NONE),
        rows=rows,
        weight=rows.copy(),
        effective_rows=rows.copy(),
        value=value,
        stats={"variance": np.full(n, 100.0), "capped": np.zeros(n)} if classes is None else {},
        levels=np.array(levels, int),
    )
    kind = Numbers(name=name) if classes is None else Classes(name=name, classes=np.array(classes))
    return Tree(Schema(tuple(columns), named=True), kind, nodes, smoothing=3.0)


def random_tree(n_leaves, seed=0, columns=COLUMNS, classes=("no", "yes")):
    rng = np.random.default_rng(seed)
    splits, pending = [], [n_leaves]
    while pending:
        size = pending.pop()
        if size == 1:
            splits.append(None)
            continue
        feature = int(rng.integers(len(columns)))
        column = columns[feature]
        if column.kind == "category":
            count = len(column.levels)
            where = rng.permutation(count)[: rng.integers(count)].tolist()
        else:
            where = float(rng.choice(CUTS[column.kind]))
        missing_only = where in ([], np.inf)
        splits.append((feature, where, not missing_only and rng.random() < 0.5))
        left = int(rng.integers(1, size))
        pending += [size - left, left]
    return build(splits, columns, classes, seed)


def chain(depth, lean_left=False):
    """Each split peels one whole number off the column ``x``."""
    if lean_left:
        splits = [(0, depth - i - 0.5, i % 2 == 0) for i in range(depth)] + [None] * (depth + 1)
    else:
        splits = [part for i in range(depth) for part in ((0, i + 0.5, False), None)] + [None]
    return build(splits, [Column("x")], classes=None)


def as_model(tree):
    model = TreeRegressor() if tree.target.classes is None else TreeClassifier()
    model._state = Fit(model._plan(), tree, tree)
    return model


def random_rows(n_rows, seed=0, columns=COLUMNS):
    """Python values on, beside and far from every cut, with missing values and unseen labels."""
    rng = np.random.default_rng(seed)
    pools = {column.name: [None, *_values(column)] for column in columns}
    return {
        name: [pool[i] for i in rng.integers(len(pool), size=n_rows)]
        for name, pool in pools.items()
    }


def _values(column):
    if column.has_levels:
        return [
            *column.levels,
            *(("LOW", "a  ", "e, u") if str in column.index.types else (7, np.nan)),
        ]
    if column.kind == "boolean":
        return [False, True]
    cuts = np.array(CUTS[column.kind])
    if column.kind == "number":
        near = np.concatenate([cuts, np.nextafter(cuts, np.inf), np.nextafter(cuts, -np.inf)])
        return [*near[(near == 0) | (np.abs(near) > 1e-300)].tolist(), np.nan]
    step = DAY if column.kind == "date" else 1
    spans = [timedelta(microseconds=cut + side * step) for cut in cuts[:-1] for side in (-1, 0, 1)]
    if column.kind == "duration":
        return spans
    if column.time_zone:
        zone = ZoneInfo(column.time_zone)
        return [(datetime(1970, 1, 1, tzinfo=UTC) + span).astimezone(zone) for span in spans]
    moments = [datetime(1970, 1, 1) + span for span in spans]
    return [moment.date() for moment in moments] if column.kind == "date" else moments
