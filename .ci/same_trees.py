"""Fits the same tables on two platforms, and compares the trees. .ci/emulate runs it.

requirements   list the packages that the other platform needs, at this one's versions
write FILE     store the tables and this platform's trees
check FILE     fit the stored tables, and fail if a tree differs
"""

import pickle
import platform
import re
import sys
import tomllib
import warnings
from importlib import metadata
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import clone, datasets

from prunus import SurvivalTree, TreeClassifier, TreeRegressor, UpliftTree

SPLITS = ("feature", "cut", "missing_left", "level_count", "levels", "rows")
PLAIN = {"significance": None, "correction": False, "pruning": None}
VARIANTS = {
    "default": {},
    "plain": PLAIN | {"min_samples_leaf": 1},
    "cross-validated": {"cv": 3},
    "best of 8 leaves": {"max_leaf_nodes": 8},
    "lookahead": {"lookahead": 1, "max_depth": 4},
}
FOR_TESTS = ("pytest", "hypothesis", "mpmath", "pandas", "polars", "pyarrow")


def requirements():
    project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
    names = [*(re.match(r"[\w-]+", line)[0] for line in project["dependencies"]), *FOR_TESTS]
    # pip reads the conditions of dependencies as if for this machine, and so omits colorama.
    print(*(f"{name}=={metadata.version(name)}" for name in names), "colorama", sep="\n")


def mixed_table(n_rows):
    """Every form of column that the engine has, and a score that depends on them all."""
    rng = np.random.default_rng(0)
    level, code = rng.integers(12, size=n_rows), rng.integers(300, size=n_rows)
    hours = rng.integers(20_000, size=n_rows)
    X = pd.DataFrame(
        {
            "continuous": rng.normal(size=n_rows),
            "gaps": np.where(rng.random(n_rows) < 0.2, np.nan, rng.random(n_rows)).astype("f4"),
            "mostly zero": rng.exponential(size=n_rows) * (rng.random(n_rows) < 0.1),
            "signed byte": rng.integers(-100, 100, n_rows, np.int8),
            "flag": rng.random(n_rows) < 0.5,
            "level": [f"é{i}" for i in level],
            "code": pd.Categorical(code),
            "time": np.datetime64("2020-01-01", "s") + 3600 * hours,
        }
    )
    score = X.iloc[:, :5].fillna(2).to_numpy(float) @ [1, 1, 1, 0.01, 1]
    score += rng.normal(size=12)[level] + rng.normal(size=300)[code] / 2 + (hours % 24 < 6)
    return X, score + rng.normal(size=n_rows)


def fits():
    """Each fit's name, its model, and the arguments of ``fit``."""
    rng, (X, score) = np.random.default_rng(1), mixed_table(5000)
    amount, weights = np.exp(score / 3), rng.lognormal(size=len(X))
    tables = {
        "mixed, two classes": (TreeClassifier, X, score > 1.5),
        "mixed, five classes": (TreeClassifier, X, score.round().clip(0, 4)),
        "mixed, a number": (TreeRegressor, X, score),
        "breast cancer": (TreeClassifier, *datasets.load_breast_cancer(return_X_y=True)),
        "digits": (TreeClassifier, *datasets.load_digits(return_X_y=True)),
        "diabetes": (TreeRegressor, *datasets.load_diabetes(return_X_y=True)),
    }
    for table, (estimator, columns, y) in tables.items():
        for variant, parameters in VARIANTS.items():
            yield f"{table}, {variant}", estimator(**parameters), {"X": columns, "y": y}
        for name, given in ("sample_weight", weights), ("groups", np.arange(len(X)) // 4):
            yield f"{table}, {name}", estimator(), {"X": columns, "y": y, name: given[: len(y)]}
    yield "gini", TreeClassifier(criterion="gini"), {"X": X, "y": score > 1.5}
    yield "poisson", TreeRegressor(criterion="poisson"), {"X": X, "y": rng.poisson(amount)}
    for criterion in "gamma", "tweedie", "quantile":
        yield criterion, TreeRegressor(criterion=criterion), {"X": X, "y": amount}
    treated = rng.random(len(X)) < 0.5
    yield "uplift", UpliftTree(), {"X": X, "y": score * (1 + treated), "treatment": treated}
    followed = pd.DataFrame({"event": treated, "time": amount})
    yield "survival", SurvivalTree(), {"X": X, "y": followed}
    X, score = mixed_table(60_000)
    yield "two threads", TreeClassifier(n_jobs=2), {"X": X, "y": score > 1.5}


def outcome(model, given):
    """What must be equal, and what may differ by the rounding of a platform's logarithms."""
    fitted = clone(model).fit(**given)
    nodes = fitted.tree_.nodes
    exact = {name: getattr(nodes, name) for name in SPLITS} | {"leaves": fitted.apply(given["X"])}
    return exact, {"estimates": fitted.tree_.estimate, "log p-values": nodes.log_p}


def write(path):
    stored = [(name, model, given, outcome(model, given)) for name, model, given in fits()]
    Path(path).write_bytes(pickle.dumps(stored))


def check(path):
    stored, failed = pickle.loads(Path(path).read_bytes()), 0
    for name, model, given, (exact, close) in stored:
        own, own_close = outcome(model, given)
        differ = [key for key in exact if not np.array_equal(own[key], exact[key], equal_nan=True)]
        differ = differ or [
            key for key in close if not np.allclose(own_close[key], close[key], 1e-9, 1e-9, True)
        ]
        if differ:
            print(f"{name}: differs in {', '.join(differ)}")
            failed += 1
    where = f"{platform.system()} {platform.machine()}"
    print(f"{len(stored) - failed} of {len(stored)} trees are the same on {where}.")
    sys.exit(failed > 0)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    {"requirements": requirements, "write": write, "check": check}[sys.argv[1]](*sys.argv[2:])
