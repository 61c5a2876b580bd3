"""The error and the time of UpliftTree beside causalml's tree, on effects planted in real sets.

The outcome is a set's own target, standardised, plus the effect for the treated. causalml's
CausalTreeRegressor gets columns that were coded beforehand. It is tuned in two ways: by its own
cross-validation (ccp_alpha="cv"), and by a grid on a held-out third, whose last fit alone is timed.
This writes bench/results/uplift.json.
"""

from functools import partial

import numpy as np
import pandas as pd

from bench import datasets, results
from bench.timing import in_turns, one_turn
from prunus import TreeRegressor, UpliftTree

FEWEST_ROWS, MOST_ROWS, MOST_LEVELS = 2500, 12_000, 20
# The form of the effect, and the share that is treated.
DESIGNS = ("steps", 0.5), ("steps", 0.8), ("smooth", 0.5), ("constant", 0.5)
GRID = [
    {"max_depth": depth} | setting
    for depth in (1, 2, 3, 4)
    for setting in (
        {"honesty": False},
        {"honesty": True},
        {"honesty": False, "criterion": "t_test"},
    )
]


def planted(X: pd.DataFrame, form: str, rng: np.random.Generator) -> np.ndarray:
    """In standard deviations of the target. It rests on two numeric columns, drawn at random."""
    numbers = X.select_dtypes("number")
    ranks = numbers.loc[:, numbers.nunique() > 5].rank(pct=True).fillna(0.5)
    ranks = ranks.loc[:, ranks.std() > 0.2].to_numpy()
    a, b = ranks[:, rng.choice(ranks.shape[1], 2, replace=False)].T
    forms = {"steps": np.where(a > 0.6, 0.5, -0.4 * (b > 0.5)), "smooth": a - 0.7 * b}
    return 0.1 + forms.get(form, np.zeros(len(X)))


def coded(X: pd.DataFrame) -> np.ndarray:
    """One-hot for the commonest levels, and medians for missing numbers."""
    text = datasets.text_columns(X)
    common = {c: X[c].where(X[c].isin(X[c].value_counts().index[:MOST_LEVELS])) for c in text}
    frame = pd.get_dummies(X.assign(**common), columns=text).astype("float32")
    return frame.fillna(frame.median()).to_numpy()


def fit_peer(setting: dict, X: np.ndarray, y: np.ndarray, treated: np.ndarray):
    from causalml.inference.tree import CausalTreeRegressor

    # Its default penalty on uneven arms triples its error here.
    model = CausalTreeRegressor(groups_penalty=0, random_state=0, **setting)
    return model.fit(X=X, treatment=treated * 1, y=y)


def tuned(X: np.ndarray, y: np.ndarray, treated: np.ndarray) -> dict:
    """The setting with the least squared error against the transformed outcome."""
    grown = np.arange(len(y)) % 3 > 0
    transformed = ((y - y.mean()) / (treated.mean() + treated - 1))[~grown]

    def loss(setting: dict) -> float:
        model = fit_peer(setting, X[grown], y[grown], treated[grown])
        return np.mean((model.predict(X[~grown]) - transformed) ** 2)

    return min(GRID, key=loss)


def measure(name: str, frame: pd.DataFrame, seed: int, form: str, share: float) -> dict:
    """Errors are of a fifth of the rows, which neither learner sees."""
    rng = np.random.default_rng([seed, len(frame)])
    frame = frame.sample(min(len(frame), MOST_ROWS), random_state=seed)
    X, target = frame.drop(columns="target"), frame["target"]
    base = target if datasets.is_regression(target) else target == target.mode()[0]
    effect, treated = planted(X, form, rng), rng.random(len(X)) < share
    y = ((base - base.mean()) / base.std()).to_numpy() + treated * effect
    n, array = len(X) * 4 // 5, coded(X)
    seen, y, treated = X[:n], y[:n], treated[:n]
    ours = partial(UpliftTree().fit, seen, y, treatment=treated)
    settings = {"cv": {"ccp_alpha": "cv"}, "grid": tuned(array[:n], y, treated)}
    peers = {key: partial(fit_peer, each, array[:n], y, treated) for key, each in settings.items()}
    predicted = {key: fit().predict(array[n:]) for key, fit in peers.items()}
    predicted["prunus"] = ours().predict(X[n:])
    errors = {f"{k}_error": np.mean((x - effect[n:]) ** 2) ** 0.5 for k, x in predicted.items()}
    calls = peers | {"prunus": ours, "regression": partial(TreeRegressor().fit, seen, y)}
    times = zip(calls, in_turns([partial(one_turn, call) for call in calls.values()]), strict=True)
    return {"set": name, "form": form, "share": share} | errors | dict(times)


def figures(rows: pd.DataFrame) -> dict[str, str]:
    found = {"RMSE": f"{rows['prunus_error'].mean():.3f}"}
    for peer in ("cv", "grid"):
        errors = rows[f"{peer}_error"]
        found[f"{peer}: RMSE"] = f"{errors.mean():.3f}"
        found[f"{peer}: higher in"] = f"{(errors > rows['prunus_error']).sum()} of {len(rows)}"
        found[f"{peer}: time"] = f"{results.geomean(rows[peer] / rows['prunus']):.1f}"
    return found | {
        "regression: time": f"{results.geomean(rows['regression'] / rows['prunus']):.2f}"
    }


def report(saved: dict) -> None:
    results.print_heading("Uplift", saved)
    rows = pd.DataFrame(saved["rows"])
    rows["design"] = rows["form"] + ", " + rows["share"].map("{:.0%} treated".format)
    for key in ("design", "set"):
        parts = *rows.groupby(key, sort=False), ("all", rows)
        table = [{key: name} | figures(part) for name, part in parts]
        note = "Errors are against the true effect. Times are multiples of UpliftTree's."
        results.print_table(f"Beside causalml's tree, by {key}", table, note)


def main() -> None:
    options = results.command_line(__doc__).parse_args()
    path = options.show
    if not path:
        rows = [
            measure(name, frame, seed, *design)
            for name, frame in datasets.load_all(options.data)
            if len(frame) >= FEWEST_ROWS
            for seed, design in enumerate(DESIGNS)
        ]
        path = results.save("uplift", rows, {results.OTHER_DATA: options.data}, options.output)
    report(results.load(path))


if __name__ == "__main__":
    main()
