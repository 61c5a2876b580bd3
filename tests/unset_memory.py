"""Prints a digest of many results, after filling each new buffer with the byte in its argument."""

import hashlib
import pickle
import sys
import warnings

import numpy as np
import pandas as pd
from kinds import EVERY_KIND, of_kind, patients
from scipy import sparse

import prunus

OPTIONS = (
    {},
    {"cv": 3, "n_jobs": 2},
    {"max_leaf_nodes": 6},
    {"lookahead": 1, "max_depth": 3},
    {"pruning": "reduced_error", "frequency_weights": True},
    {"pruning": None, "correction": False, "monotonic_cst": {"age": 1}},
)


def spoil_new_arrays(byte):
    """NumPy recycles small buffers itself, so the C library's MALLOC_PERTURB_ would miss them."""

    def spoiling(make):
        def spoilt(*arguments, **options):
            array = make(*arguments, **options)
            if not array.dtype.hasobject and array.size:
                array.ravel("K").view(np.uint8)[:] = byte
            return array

        return spoilt

    np.empty, np.empty_like = spoiling(np.empty), spoiling(np.empty_like)


def cases():
    """Each model with the arguments of its fit, on every form of column and of dependent rows."""
    for seed, (kind, options) in enumerate((k, o) for k in EVERY_KIND for o in OPTIONS):
        rng = np.random.default_rng(seed)
        X, score = patients(n := rng.choice([40, 400, 1200]), seed)
        unit = rng.integers(n // 4, size=n)
        X = X.assign(
            store=unit % 30,
            owner=np.char.add("u", unit.astype(str)),
            income=rng.normal(size=n)[unit],
            rare=rng.exponential(size=n) * (rng.random(n) < 0.1),
            grade=pd.Categorical(rng.integers(5, size=n), ordered=True),
            at=pd.date_range("2020", periods=n, freq="19h", tz="Europe/Paris"),
        )
        score += rng.normal(size=n)[unit] + 30 * (kind == "mean") * (X.index == 7)
        if kind == "three classes":
            options = options | {"monotonic_cst": None}
        model, given = of_kind(kind, score, **options)
        rows = rng.integers(n, size=2 * n) if rng.random() < 0.4 else np.arange(n)
        given = {name: data.take(rows, axis=0) for name, data in (given | {"X": X}).items()}
        given |= rng.choice([{}, {"groups": unit[rows]}, {"sample_weight": 1 + unit[rows] % 3}])
        yield model, given | ({"propensity": 0.5} if kind == "uplift" else {})
    X = sparse.random_array((300, 20), density=0.2, rng=np.random.default_rng(0))
    yield prunus.TreeRegressor(), {"X": X.tocsr(), "y": X.toarray()[:, :3].sum(axis=1)}


def results(model, given):
    X = given["X"]
    yield model.fit(**given).tree_.nodes.arrays()
    yield model.to_text(), model.predict(X), model.shap_values(X), model.decision_path(X).indices
    yield model.pruning_path_, model.candidates(0, **given), model.stability(**given, n_resamples=3)
    yield model.validate(**{name: given[name] for name in given.keys() - {"groups"}})
    yield model.prune(n_leaves=2).grow(0, **given).refit(**given).nodes()
    if model.get_params().get("criterion") in ("entropy", "squared_error") and len(given) == 2:
        yield prunus.diagnose(model, **given).tables()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    spoil_new_arrays(int(sys.argv[1]))
    for model, given in cases():
        digests = (
            hashlib.sha1(pickle.dumps(result)).hexdigest()[:8] for result in results(model, given)
        )
        print(*digests, model.get_n_leaves())
