import numpy as np
import pandas as pd
import pytest
import sklearn
import statsmodels.api as sm
from planted import CRITERIA, PARTS, drawn, estimator, means, names, planted, untidy
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from prunus import TreeSumClassifier, TreeSumRegressor

FAMILIES = {
    "squared_error": sm.families.Gaussian(),
    "classes": sm.families.Binomial(),
    "poisson": sm.families.Poisson(),
    "gamma": sm.families.Gamma(sm.families.links.Log()),
    "tweedie": sm.families.Tweedie(var_power=1.5),
}


def expected_failures(estimator):
    if not (is_classifier(estimator) and sklearn.__version__.startswith("1.6.")):
        return {}
    reason = "scikit-learn 1.6 gives the two fits different classes, if there may be only two."
    return {
        f"check_sample_weight_equivalence_on_{form}_data": reason for form in ("dense", "sparse")
    }


@parametrize_with_checks(
    [TreeSumClassifier(), TreeSumRegressor()], expected_failed_checks=expected_failures
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_shuffled_targets_give_the_baseline_alone(criterion):
    X, y = untidy(0, criterion, 500)
    rng = np.random.default_rng(0)
    sizes = [estimator(criterion).fit(X, rng.permutation(y)).n_terms_ for _ in range(100)]
    assert np.mean(np.equal(sizes, 1)) >= 0.98


@pytest.mark.parametrize(
    ("criterion", "noise"), [*((each, 1) for each in CRITERIA), ("squared_error", 0.05)]
)
def test_planted_effects_come_back_as_just_those(criterion, noise):
    models = [
        estimator(criterion).fit(*planted(seed, criterion, 4000, noise)) for seed in range(20)
    ]
    assert sum(model.n_terms_ == 5 and names(model) == PARTS for model in models) >= 15


def test_intervals_cover_the_planted_effects():
    covered = []
    for seed in range(100):
        X, y = planted(seed, n_rows=1500)
        terms = TreeSumRegressor().fit(X, y).terms().to_pandas()
        for name, truth in (("slope of a", 0.5), ("b", np.mean(X.b <= 0.3))):
            line = terms[terms.name == name].iloc[-1]
            covered.append(line.low <= truth <= line.high)
    assert 0.9 <= np.mean(covered) <= 0.99


@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_order_of_rows_and_columns_has_no_say(criterion):
    X, y = untidy(1, criterion)
    order = np.random.default_rng(0).permutation(len(X))
    model, other = estimator(criterion).fit(X, y), estimator(criterion)
    other.fit(X.iloc[order, ::-1], y[order])
    assert list(model.terms()["rule"]) == list(other.terms()["rule"])
    np.testing.assert_allclose(means(model, X), means(other, X), rtol=1e-8, atol=1e-10)


def design(model, X):
    """A column for each slope, and one for each leaf but the first of its tree."""
    columns = [np.ones(len(X))]
    terms = model.terms().to_pandas()
    for part, added in list(enumerate(model.contributions(X).T))[1:]:
        lines = terms[terms.part == part]
        own = [added == effect for effect in lines.effect[1:]]
        assert [column.sum() for column in own] == list(lines.rows[1:])
        columns += own or [added / lines.effect.item()]
    return np.column_stack(columns)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_without_shrinkage_it_is_the_generalised_linear_model(criterion, is_weighted):
    X, y = untidy(2, criterion)
    weights = np.random.default_rng(0).uniform(1 - 0.8 * is_weighted, 1, len(X))
    model = estimator(criterion, smoothing=0).fit(X, y, weights)
    glm = sm.GLM(1.0 * y, design(model, X), FAMILIES[criterion], var_weights=weights)
    assert model.n_terms_ > 4
    np.testing.assert_allclose(means(model, X), glm.fit(tol=1e-13).mu, rtol=1e-6, atol=1e-8)


def test_the_interval_of_a_slope_allows_for_groups_as_statsmodels_does():
    rng = np.random.default_rng(0)
    groups = np.arange(4000) % 200
    X = pd.DataFrame({"a": rng.uniform(size=200)[groups]})
    y = 4 * X.a + rng.normal(size=200)[groups] + rng.normal(size=4000)
    model = TreeSumRegressor(smoothing=0, max_terms=2).fit(X, y, groups=groups)
    fit = sm.OLS(y, design(model, X)).fit(cov_type="cluster", cov_kwds={"groups": groups})
    low, high = (model.terms()[name][1] for name in ("low", "high"))
    assert high - low == pytest.approx(2 * 1.96 * fit.bse.iloc[1], rel=0.03)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_predictions_add_up_to_the_actual_total(criterion):
    X, y = untidy(3, criterion)
    weights = np.random.default_rng(0).lognormal(size=len(X))
    predicted = means(estimator(criterion).fit(X, y, weights), X)
    assert predicted @ weights == pytest.approx(y @ weights, rel=1e-9)


def test_an_extreme_target_moves_the_baseline_alone():
    X, y = planted(0)
    clean = TreeSumRegressor().fit(X, y).terms()
    y[7] = 1e7
    with pytest.warns(UserWarning, match="extreme"):
        model = TreeSumRegressor().fit(X, y)
    np.testing.assert_allclose(model.terms()["effect"][1:], clean["effect"][1:], atol=0.02)
    assert model.predict(X).sum() == pytest.approx(y.sum())


@pytest.mark.parametrize("cause", ["groups", "copies", "days"])
def test_shared_noise_is_no_evidence(cause):
    sizes = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        unit = np.arange(3000) // 15
        X, y = pd.DataFrame(rng.normal(size=(200, 4))[unit]), rng.normal(size=200)[unit]
        if cause == "days":
            X = X.iloc[:, :0].assign(day=np.datetime64("2020-01-01") + unit)
        y = y + (cause != "copies") * rng.normal(size=3000)
        sizes.append(TreeSumRegressor().fit(X, y, groups=unit if cause == "groups" else None))
    assert sum(model.n_terms_ == 1 for model in sizes) >= 8


def test_copies_keep_their_rows_and_leave_the_intervals_as_they_were():
    X, y = planted(0, n_rows=800)
    once = TreeSumRegressor().fit(X, y).terms()
    often = TreeSumRegressor().fit(pd.concat([X] * 4), np.tile(y, 4)).terms()
    np.testing.assert_array_equal(often["rows"], 4 * once["rows"])
    np.testing.assert_allclose(often["high"] - often["low"], once["high"] - once["low"], rtol=0.15)


def test_the_limits_hold():
    X, y = planted(0)
    assert [TreeSumRegressor(max_terms=k).fit(X, y).n_terms_ for k in (1, 2, 4)] == [1, 2, 4]
    model = TreeSumRegressor(max_depth=1, slopes=False, min_samples_leaf=200).fit(X, y)
    terms = model.terms().to_pandas()
    assert set(terms.name) == {"baseline", "a", "b", "c", "k"}
    assert terms.groupby("name").part.nunique().max() == 1  # a column's steps are one set of bands
    assert (terms.name == "a").sum() > 3
    assert terms.rows.min() >= 200
    assert model.n_terms_ == 1 + len(terms) - terms.part.nunique()


def test_a_skewed_column_enters_by_its_doublings():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"income": rng.lognormal(10, 1, 2000)})
    terms = TreeSumRegressor().fit(X, 3 * np.log2(X.income) + rng.normal(size=2000)).terms()
    assert "doubling" in terms["rule"][1]
    assert terms["effect"][1] == pytest.approx(3, abs=0.05)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_hard_tables_give_a_sound_model(criterion):
    rng = np.random.default_rng(0)
    a = rng.normal(size=600)
    X, y = np.c_[a, a, 2 * a + 1, np.ones(600), np.full(600, np.nan)], drawn(rng, criterion, a)
    assert estimator(criterion).fit(X, y).n_terms_ == 2
    assert estimator(criterion).fit(np.eye(5), np.append(y[:3], [y.min(), y.max()])).n_terms_ == 1
    for scale in (1e-200, 1e200):
        model = estimator(criterion).fit(X[:, :1] * scale, y)
        usual = estimator(criterion).fit(X[:, :1], y)
        np.testing.assert_allclose(means(model, X[:, :1] * scale), means(usual, X[:, :1]))
        assert "nan" not in str(model)


@pytest.mark.parametrize("criterion", sorted({*CRITERIA} - {"classes"}))
def test_a_constant_target_is_predicted(criterion):
    X, _ = planted(0, n_rows=200)
    model = estimator(criterion).fit(X, np.full(200, 0.1))
    np.testing.assert_allclose(model.predict(X), 0.1, rtol=1e-14)
    assert "nan" not in str(model)


@pytest.mark.parametrize("n_rows", [12, 40, 3000])
def test_an_exact_line_is_not_shrunk(n_rows):
    X = np.arange(n_rows)[:, None]
    np.testing.assert_allclose(
        TreeSumRegressor().fit(X, 2 * X[:, 0]).predict(X), 2 * X[:, 0], atol=1e-6
    )


def test_an_effect_within_days_outlives_their_shocks():
    for seed in range(5):
        rng, day = np.random.default_rng(seed), np.arange(3000) // 10
        X = pd.DataFrame({"day": np.datetime64("2020-01-01") + day, "x": rng.normal(size=3000)})
        y = 2 * rng.normal(size=300)[day] + 0.5 * (X.x > 0) + rng.normal(size=3000)
        assert TreeSumRegressor().fit(X, y).feature_importances_[1] > 0


@pytest.mark.parametrize("rule", ["a > 0.5", "k == 'p'"])
@pytest.mark.parametrize("seed", range(4))
def test_a_split_that_separates_the_classes_is_the_only_term(rule, seed):
    X, _ = planted(seed)
    model = TreeSumClassifier().fit(X, y := X.eval(rule))
    assert model.n_terms_ == 2
    assert model.score(X, y) == 1
    assert 0 < model.predict_proba(X).min() < 0.01


def test_a_sparse_matrix_gives_the_same_model():
    X, y = planted(0)
    X = X.iloc[:, :5].to_numpy().clip(0)
    dense, other = (TreeSumRegressor().fit(each, y) for each in (X, sparse.csr_array(X)))
    np.testing.assert_allclose(other.predict(sparse.csr_array(X)), dense.predict(X))


def test_refit_estimates_the_same_terms_from_other_rows():
    (X, y), (new, _) = planted(0), planted(1)
    model = TreeSumRegressor().fit(X, y)
    np.testing.assert_allclose(model.refit(X, y).predict(X), model.predict(X), atol=1e-4)
    target = 2 * model.predict(new) + 1
    refitted = model.refit(new, target)
    np.testing.assert_allclose(refitted.predict(new), target, atol=0.01)
    few = new[new.b > 1]  # which leave a leaf empty
    assert model.refit(few, few.a).terms()["rows"].min() == 0


def test_what_a_sum_cannot_do_is_refused_by_name():
    import dask.array as da

    X, y = planted(0, n_rows=300)
    for model, data, error in (
        (TreeSumClassifier(), {"y": np.arange(300) % 3}, "TreeClassifier"),
        (TreeSumClassifier(), {"y": np.ones(300)}, "one class"),
        (TreeSumRegressor(criterion="quantile"), {}, "TreeRegressor"),
        (TreeSumRegressor(criterion="poisson"), {"y": 0 * y}, "all are zero"),
        (TreeSumRegressor(), {"y": np.c_[y > 0, y**2]}, "SurvivalTree"),
        (TreeSumRegressor(), {"treatment": y > 0}, "UpliftTree"),
        (TreeSumRegressor(), {"X": da.ones((300, 2))}, "TreeRegressor"),
        (TreeSumRegressor(power=1.2), {}, "power"),
        (TreeSumRegressor(max_terms=0), {}, "max_terms"),
    ):
        with pytest.raises((ValueError, TypeError), match=error):
            model.fit(**{"X": X, "y": y} | data)


@pytest.mark.parametrize("criterion", ["poisson", "gamma", "tweedie"])
def test_one_large_claim_does_not_hide_the_terms(criterion):
    X, y = planted(0, criterion)
    y = np.where(np.arange(len(y)) == 3, 1000 * y.mean(), y)
    model = estimator(criterion).fit(X, y)
    assert names(model) >= PARTS
    assert "without 1 extreme target" in str(model)
    assert model.predict(X).sum() == pytest.approx(y.sum())


def test_a_slope_goes_through_a_long_tail_that_lies_on_it():
    rng = np.random.default_rng(0)
    X = rng.lognormal(0, 2, (500, 1))
    model = TreeSumRegressor(robust=False).fit(X, 1.5 * X[:, 0] + rng.normal(size=500))
    assert model.n_terms_ == 2
    assert model.terms()["effect"][1] == pytest.approx(1.5, abs=0.01)


@pytest.mark.parametrize("code", [-999, 99, 9999])
def test_a_few_codes_in_a_column_do_not_tilt_its_slope(code):
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    X = np.where(np.arange(2000) < 5, code, x)[:, None]
    model = TreeSumRegressor().fit(X, 2 * x + rng.normal(size=2000))
    assert model.terms()["effect"][1] == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("n_groups", [2, 3, 4])
def test_a_slope_within_a_few_groups_is_found(n_groups):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=2000)})
    y = 2 * X.a + rng.normal(size=2000)
    model = TreeSumRegressor().fit(X, y, groups=np.arange(2000) % n_groups)
    assert names(model) == {"baseline", "slope of a"}


def test_an_unseen_level_takes_the_larger_branch():
    rng = np.random.default_rng(0)
    shop = np.append(rng.integers(20, size=1998), [20, 21])  # the rare ones are like the dear few
    X, y = pd.DataFrame({"shop": shop.astype(str)}), 5 * (shop > 16) + rng.normal(size=2000)
    predicted = TreeSumRegressor().fit(X, y).predict(pd.DataFrame({"shop": ["new", "19"]}))
    np.testing.assert_allclose(predicted, [0, 5], atol=0.3)


@pytest.mark.parametrize("value", [0.3, 1, 2.5])
def test_refit_gives_no_slope_to_a_column_that_has_become_constant(value):
    X, y = planted(0)
    model = TreeSumRegressor().fit(X, y).refit(constant := X.assign(a=value), y)
    np.testing.assert_allclose(model.predict(X), model.predict(constant), atol=1e-6)


def test_a_small_effect_keeps_its_digits_beside_a_large_one():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=4000), "k": np.resize(["p", "q"], 4000)})
    y = 1e4 * X.a + 0.5 * (X.k == "p") + rng.normal(0, 0.01, 4000)
    assert "+0.250" in str(TreeSumRegressor().fit(X, y))
