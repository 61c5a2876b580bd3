"""The empty columns of a wide sparse matrix cost nothing, and change nothing."""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import prunus
from prunus import TreeClassifier, TreeRegressor

WIDTH = 2**20


def hashed(width=WIDTH):
    """A narrow matrix, its columns' places in a wide one, that one, and a target."""
    rng = np.random.default_rng(0)
    narrow = sparse.csr_array(rng.poisson(0.2, (1000, 30)) * 1.0)
    places = np.sort(rng.choice(np.arange(1, width), 30, replace=False))
    wide = sparse.csr_array((narrow.data, places[narrow.indices], narrow.indptr), (1000, width))
    return narrow, places, wide, narrow[:, :4].sum(axis=1) + rng.normal(0, 0.3, 1000) > 0.5


@pytest.mark.parametrize("estimator", [TreeClassifier, TreeRegressor])
def test_a_wide_matrix_gives_the_results_of_its_filled_columns(estimator, tmp_path):
    narrow, places, wide, y = hashed()
    expected = estimator().fit(narrow, y)
    tracemalloc.start()
    estimator().fit(wide, y).save(tmp_path / "model.json")
    model = prunus.load(tmp_path / "model.json")
    values = model.shap_values(wide)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * WIDTH
    assert (tmp_path / "model.json").stat().st_size < 20_000
    assert (model.n_features_in_, model.get_n_leaves() > 3) == (WIDTH, True)
    assert_array_equal(model.predict(wide), expected.predict(narrow))
    assert_array_equal(
        pickle.loads(pickle.dumps(model)).apply(wide.tocsc()), expected.apply(narrow)
    )
    assert_array_equal(model.apply(wide[:2].toarray()), expected.apply(narrow[:2]))
    assert_allclose(model.feature_importances_[places], expected.feature_importances_)
    dense = expected.shap_values(narrow)
    assert values.shape == (1000, WIDTH, *dense.shape[2:])
    rows, columns, *outputs = values.coords
    assert_array_equal(values.data, dense[rows, places.searchsorted(columns), *outputs])
    assert values.nnz == np.count_nonzero(dense)
    with pytest.raises(ValueError, match=f"30 features.*{WIDTH} features"):
        model.predict(narrow)


def test_columns_keep_their_positions_in_parameters_and_edits():
    narrow, places, wide, y = hashed(20_000)
    ways = np.zeros(20_000, int)
    ways[places[0]] = -1
    expected = TreeClassifier(monotonic_cst={0: -1}, categorical_features=[1]).fit(narrow, y)
    for given in (ways, {int(places[0]): -1, 0: 1}):
        model = TreeClassifier(monotonic_cst=given, categorical_features=[places[1]]).fit(wide, y)
        assert_array_equal(model.predict_proba(wide), expected.predict_proba(narrow))
    edited = model.split(0, int(places[9]), wide, y).grow(0, wide, y)
    assert edited.tree_.root.feature == f"x{places[9]}"
    twin = expected.split(0, 9, narrow, y).grow(0, narrow, y)
    assert_array_equal(edited.predict_proba(wide), twin.predict_proba(narrow))
    assert_allclose(
        model.shap_values(wide[:3].toarray())[:, places], expected.shap_values(narrow[:3])
    )
    assert f"x{places[2]}" in prunus.diagnose(model, wide, y).features["feature"][:4]
