"""What the trees find, claim and cover where the truth is known."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import mean_tweedie_deviance

from bench.claims.portfolios import NOISE, POWERS, TARIFFS, policies, portfolio
from prunus import TreeRegressor

NOISE_ROWS = 5_000


def portfolios(trials: int) -> Iterator[dict]:
    """The default fit's share of the attainable deviance, its total, and its intervals."""
    cases = [(tariff, criterion) for tariff in TARIFFS for criterion in ("poisson", "tweedie")]
    for tariff, criterion in [*cases, ("smooth", "gamma")]:
        test = portfolio(0, tariff, criterion, 200_000)

        def deviance(predicted, test=test, power=POWERS[criterion]):
            # From the true means, this is the expected excess over the best possible model.
            return mean_tweedie_deviance(
                test.mean, predicted, sample_weight=test.weight, power=power
            )

        flat = deviance(np.full(len(test.y), np.average(test.mean, weights=test.weight)))
        shares, totals, covered = [], [], []
        for seed in range(1, trials + 1):
            train = portfolio(seed, tariff, criterion)
            model = TreeRegressor(criterion=criterion).fit(train.X, train.y, train.weight)
            shares.append(1 - deviance(model.predict(test.X)) / flat)
            totals.append(model.predict(train.X) @ train.weight / (train.y @ train.weight))
            rules, leaves = model.rules(), model.apply(train.X)
            for leaf, low, high in zip(rules["leaf"], rules["low"], rules["high"], strict=True):
                rows = leaves == leaf
                truth = np.average(train.mean[rows], weights=train.weight[rows])
                covered.append(low <= truth <= high)
        yield {
            "section": "Simulated portfolios",
            "tariff": "two classes" if criterion == "gamma" else tariff,
            "criterion": criterion,
            "leaves": len(covered) / trials,
            "share of attainable deviance": np.mean(shares),
            "worst error of the total": np.abs(np.subtract(totals, 1)).max().round(9),
            "intervals that cover": np.mean(covered),
        }


def false_splits(trials: int) -> Iterator[dict]:
    """How often forward pruning at the 1% level splits a target that depends on no column."""
    for name, (criterion, draw) in NOISE.items():
        rng, splits = np.random.default_rng(0), 0
        model = TreeRegressor(criterion=criterion, pruning=None, significance=0.01, max_depth=1)
        for trial in range(trials):
            if trial % 20 == 0:
                X, exposure = policies(rng, NOISE_ROWS)
            weight = None if criterion == "gamma" else exposure
            splits += model.fit(X, draw(rng, exposure), weight).get_n_leaves() > 1
        yield {
            "section": "No signal",
            "target": name,
            "criterion": criterion,
            "fits": trials,
            "share that split": splits / trials,
        }
