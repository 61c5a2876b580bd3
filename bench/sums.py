"""Sums of trees beside imodels' FIGS, interpret's EBM, linear models, one tree and LightGBM.

Skill is 1 less the held-out squared error (the Brier score for classes) over that of the training
mean, on the real sets of a number or of two classes. A size counts a model's numbers. FIGS, the
linear models and LightGBM get a table that was coded beforehand, and everyone gets one thread.
This writes bench/results/sums.json.
"""

import warnings
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd
from imodels import FIGSRegressor
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import is_classifier
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from bench import datasets, protocol, results
from bench.timing import in_turns, one_turn, timed
from prunus import TreeClassifier, TreeRegressor, TreeSumClassifier, TreeSumRegressor

SIZES, MOST_ROWS, FOLDS = (4, 8, 16), 4000, 2
LARGE_ROWS = (100_000, 1_000_000)


def learners(is_number: bool) -> dict[str, tuple[object, str]]:
    """Each model, and the form of the table that it gets."""
    sums = TreeSumRegressor if is_number else TreeSumClassifier
    tree = TreeRegressor if is_number else TreeClassifier
    ebm = ExplainableBoostingRegressor if is_number else ExplainableBoostingClassifier
    found = {}
    for size in SIZES:
        found[f"sum, {size} terms"] = sums(max_terms=size, n_jobs=1), "raw"
        found[f"one tree, {size} leaves"] = tree(max_leaf_nodes=size, n_jobs=1), "raw"
        # Its classifier passes fitted shares through a softmax, which spoils the Brier score.
        found[f"FIGS, {size - 1} splits"] = FIGSRegressor(max_rules=size - 1), "coded"
    return found | {
        "sum": (sums(n_jobs=1), "raw"),
        "one tree": (tree(n_jobs=1), "raw"),
        "linear": (RidgeCV() if is_number else LogisticRegression(max_iter=1000), "coded"),
        "EBM, one bag, no pairs": (ebm(outer_bags=1, interactions=0, n_jobs=1), "raw"),
        "LightGBM": (booster(is_number), "categories"),
    }


def booster(is_number: bool):
    return (LGBMRegressor if is_number else LGBMClassifier)(n_jobs=1, verbose=-1)


def forms(X: pd.DataFrame, is_training: np.ndarray) -> dict:
    text = datasets.text_columns(X)
    coder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", max_categories=30, sparse_output=False), text),
        remainder=make_pipeline(SimpleImputer(), StandardScaler()),
    )
    plain = datasets.with_categories(X).set_axis([f"x{j}" for j in range(X.shape[1])], axis=1)
    return {"raw": X, "coded": coder.fit(X[is_training]).transform(X), "categories": plain}


def size_of(model) -> float:
    if hasattr(model, "n_terms_"):
        return model.n_terms_
    if hasattr(model, "coef_"):
        return model.coef_.size + 1
    if hasattr(model, "term_scores_"):
        return sum(scores.size for scores in model.term_scores_)
    if hasattr(model, "booster_"):
        return sum(tree["num_leaves"] for tree in model.booster_.dump_model()["tree_info"])
    return model.complexity_ + 1 if hasattr(model, "complexity_") else model.get_n_leaves()


def real_sets(options):
    """With 0 and 1 for two classes."""
    names = datasets.names(options.data) + ([] if options.data else list(datasets.UNSEEN))
    for name in options.only or names:
        X, y = protocol.sample(datasets.load(name, options.data))
        if (is_number := datasets.is_regression(y)) or y.nunique() == 2:
            y = y.to_numpy() if is_number else pd.factorize(y)[0]
            yield name, X[:MOST_ROWS], y[:MOST_ROWS], is_number


def skill(options):
    for name, X, y, is_number in real_sets(options):
        results.progress(name)
        everyone = np.arange(len(y))
        for test in islice(np.array_split(everyone, protocol.FOLDS), FOLDS):
            train = ~np.isin(everyone, test)
            tables, null = forms(X, train), np.square(y[test] - y[train].mean()).sum()
            for learner, (model, form) in learners(is_number).items():
                seconds = timed(partial(model.fit, tables[form][train], y[train]))[0]
                new, has_classes = tables[form][~train], is_classifier(model)
                means = model.predict_proba(new)[:, 1] if has_classes else model.predict(new)
                errors = y[test] - (means if is_number else means.clip(0, 1))
                figures = {"skill": 1 - errors @ errors / null, "size": float(size_of(model))}
                yield {
                    "section": "skill",
                    "set": name,
                    "learner": learner,
                    "fit": seconds,
                } | figures


def race(name: str, X: pd.DataFrame, y: np.ndarray, is_number: bool) -> dict:
    """The default sum on the raw frame, and LightGBM's default."""
    coded = datasets.with_categories(X).set_axis([f"x{j}" for j in range(X.shape[1])], axis=1)
    ours, theirs = learners(is_number)["sum"][0], booster(is_number)
    calls = {"fit": partial(ours.fit, X, y), "their_fit": partial(theirs.fit, coded, y)}
    calls |= {"predict": partial(ours.predict, X), "their_predict": partial(theirs.predict, coded)}
    times = in_turns([partial(one_turn, call) for call in calls.values()])
    return {"section": "speed", "set": name, "rows": len(X)} | dict(zip(calls, times, strict=True))


def speed(options):
    yield from (race(*each) for each in real_sets(options))
    rng = np.random.default_rng(0)
    for n_rows in () if options.only else LARGE_ROWS:
        X = pd.DataFrame(rng.normal(size=(n_rows, 16))).add_prefix("x")
        X[list("abcd")] = pd.DataFrame(rng.integers(8, size=(n_rows, 4))).astype("category")
        y = X.x0 + np.sin(2 * X.x1) + (X.x2 > 0) * (X.x3 > 0.5) + X.a.cat.codes % 3 / 2
        yield race(f"simulated, {n_rows:,}", X, y.to_numpy() + rng.normal(size=n_rows), True)


def report(saved: dict) -> None:
    results.print_heading("Sums of trees", saved)
    rows = pd.DataFrame(saved["rows"])
    by_learner = rows[rows.section == "skill"].groupby("learner", sort=False)
    table = {
        "mean skill": by_learner["skill"].mean().map("{:.3f}".format),
        "median size": by_learner["size"].median().map("{:,.0f}".format),
        "fit (geometric mean)": by_learner["fit"].agg(results.geomean).map(results.duration),
    }
    title = f"Skill on {rows[rows.section == 'skill']['set'].nunique()} real sets"
    results.print_table(title, pd.DataFrame(table).reset_index().to_dict("records"))
    times = rows[rows.section == "speed"].set_index("set")
    ratios = pd.DataFrame({x: times[f"their_{x}"] / times[x] for x in ("fit", "predict")})
    ratios.loc["geometric mean"] = ratios.agg(results.geomean)
    large = times.fit[times.rows >= LARGE_ROWS[0]].tolist()
    note = f"Ten times the rows take {large[1] / large[0]:.1f} times as long." if large else ""
    table = ratios.map(results.figure).reset_index().to_dict("records")
    results.print_table("LightGBM's time over the default sum's", table, note)


def main() -> None:
    parser = results.command_line(__doc__)
    parser.add_argument("--only", nargs="+", metavar="SET", help="some of the real sets")
    options = parser.parse_args()
    path = options.show
    if not path:
        warnings.simplefilter("ignore")
        with threadpool_limits(1):
            rows = [*skill(options), *speed(options)]
        reasons = {"only some sets": options.only, results.OTHER_DATA: options.data}
        path = results.save("sums", rows, reasons, options.output)
    report(results.load(path))


if __name__ == "__main__":
    main()
