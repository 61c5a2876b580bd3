"""Seeded faults to plant in a table. Each function leaves its arguments unchanged."""

from string import ascii_lowercase

import numpy as np
import pandas as pd

from bench.datasets import is_regression, text_columns

GROSS = ("misspelling", "sentinel", "slip", "far value")
SUBTLE = ("tenfold", "hundredth", "out of place")
NOISE_LEVELS = (2, 10, 50, 500)


def corrupt_cells(X, kinds, count, rng) -> tuple[pd.DataFrame, dict[tuple[int, str], str]]:
    """Spoil one cell in each of ``count`` rows, and say which fault is in which cell."""
    numbers = [name for name in X.select_dtypes("number") if X[name].nunique() > 10]
    columns = dict.fromkeys(kinds, numbers) | {"misspelling": text_columns(X)}
    if "out of place" in kinds:
        twins = (X[numbers].corr("spearman").abs() > 0.95).sum() > 1
        columns["out of place"] = list(twins.index[twins])
    kinds = [kind for kind in kinds if columns[kind]]
    spoilt, planted = X.copy(), {}
    for row in rng.permutation(len(X))[:count].tolist() if kinds else ():
        kind = kinds[len(planted) % len(kinds)]
        for name in rng.permutation(columns[kind]).tolist():
            value = None if pd.isna(X.at[row, name]) else _wrong_value(kind, X[name], row, rng)
            if value is not None:
                spoilt.at[row, name], planted[row, name] = value, kind
                break
    return spoilt, planted


def _wrong_value(kind: str, column: pd.Series, row: int, rng):
    """None if this cell cannot take the fault. A gross number lies outside the column's range."""
    value = column[row]
    if kind == "misspelling":
        is_common = len(value) > 2 and (column == value).sum() >= max(30, len(column) / 100)
        typed = _mistyped(value, rng) if is_common else value
        return None if (column == typed).any() else typed
    low, high = column.min(), column.max()
    if kind == "out of place":
        bottom, lower, upper, top = column.quantile([0.05, 0.25, 0.75, 0.95])
        return top if value <= lower else bottom if value >= upper else None
    if kind in SUBTLE:
        return value * (10 if kind == "tenfold" else 0.01) or None
    wrong = {
        "sentinel": rng.choice([-999.0, -9999.0, 9999.0, 999999.0]),
        "slip": value * rng.choice([100, 1000]),
        "far value": high + (high - low) * rng.uniform(3, 10),
    }[kind]
    return wrong if wrong < low or wrong > 2 * high > 0 else None


def _mistyped(text: str, rng) -> str:
    at = rng.integers(len(text) - 1)
    head, this, following, tail = text[:at], text[at], text[at + 1], text[at + 2 :]
    other = ascii_lowercase[rng.integers(26)]
    middles = [following, this * 2 + following, following + this, other + following]
    choices = [*(head + middle + tail for middle in middles), text.swapcase(), text + " "]
    return choices[rng.integers(len(choices))]


def flip_labels(y: pd.Series, chosen: np.ndarray, rng) -> pd.Series:
    """Give the chosen rows another class."""
    classes, codes = np.unique(y, return_inverse=True)
    others = classes[(codes + rng.integers(1, len(classes), len(y))) % len(classes)]
    return y.mask(chosen, others)


def shift_outcome(y: pd.Series, chosen: np.ndarray, rng) -> pd.Series:
    """Raise the chosen numbers by a standard deviation, or give 60% of them their rarest class."""
    if is_regression(y):
        return y + y.std() * chosen
    rarest = y[chosen].value_counts().reindex(y.unique(), fill_value=0).idxmin()
    return y.mask(chosen & (rng.random(len(y)) < 0.6), rarest)


def noise_columns(n_rows: int, rng) -> pd.DataFrame:
    numbers = {
        "normal": rng.normal(size=n_rows),
        "skewed": rng.lognormal(sigma=2, size=n_rows),
        "sparse": rng.exponential(size=n_rows) * (rng.random(n_rows) < 0.05),
        "incomplete": np.where(rng.random(n_rows) < 0.3, np.nan, rng.random(n_rows)),
    }
    codes = {f"{count}_levels": rng.integers(count, size=n_rows) for count in NOISE_LEVELS}
    codes["id"] = rng.permutation(n_rows)
    text = {name: np.char.add("v", values.astype(str)) for name, values in codes.items()}
    return pd.DataFrame(numbers | text).add_prefix("noise_")


def real_columns(y: pd.Series, rng) -> pd.DataFrame:
    """A noisy measure of the target, a near twin of it, and a category that leans with it."""
    signal = y.rank().to_numpy() if is_regression(y) else (y == y.mode()[0]).to_numpy()
    signal = (signal - signal.mean()) / signal.std()
    number, leaning = 0.5 * signal + rng.normal(size=(2, len(y)))
    levels = np.char.add("v", rng.permutation(8)[pd.qcut(leaning, 8, labels=False)].astype(str))
    twin = number + 0.05 * rng.normal(size=len(y))
    return pd.DataFrame({"number": number, "twin": twin, "category": levels}).add_prefix("real_")


def leaks(y: pd.Series, rng) -> dict[str, np.ndarray]:
    """Columns made from the target, or filled in for some rows of a common outcome."""
    n_rows = len(y)
    if is_regression(y):
        recoded, near = 1.2 * y + 7, y + 0.1 * y.std() * rng.normal(size=n_rows)
        happened = y > y.quantile(rng.uniform(0.5, 0.8))
    else:
        near = flip_labels(y, rng.random(n_rows) < 0.02, rng)
        recoded, near = (np.char.add("v", pd.factorize(c)[0].astype(str)) for c in (y, near))
        happened = y == rng.choice(y.value_counts().index[:2])
    filled = happened & (rng.random(n_rows) < rng.uniform(0.5, 1))
    amount = rng.lognormal(5, 1, n_rows).round(2)
    return {
        "recoded": np.asarray(recoded),
        "near-copy": np.asarray(near),
        "filled in": np.where(filled | (rng.random(n_rows) < 0.005), amount, np.nan),
        "else zero": np.where(filled, amount, 0.0),
    }


def strong_column(y: pd.Series, rng) -> np.ndarray:
    """An honest measurement, with an R² of 0.9 or an AUC of 0.96."""
    noise = rng.normal(size=len(y))
    if is_regression(y):
        return (y + y.std() / 3 * noise).to_numpy()
    return 2.5 * (y == y.mode()[0]).to_numpy() + noise


def measurements(X: pd.DataFrame) -> list[str]:
    """Columns in which zero is impossible: their least value is over a quarter of their median."""
    numbers = X.select_dtypes("number")
    return list(
        numbers.columns[(numbers.nunique() > 20) & (numbers.min() > numbers.median().abs() / 4)]
    )


def repeats(n_rows: int, rng) -> dict[str, np.ndarray]:
    """The rows of a table after some faulty steps, shuffled."""
    rows = np.arange(n_rows)
    repeated = {
        "twice": rows.repeat(2),
        "join": rows.repeat(rng.integers(1, 5, n_rows)),
        "a tenth again": np.append(rows, rng.permutation(rows)[: n_rows // 10]),
    }
    return {name: rng.permutation(rows) for name, rows in repeated.items()}


def segment(X: pd.DataFrame, rng) -> np.ndarray:
    """About a third of the rows: those high in one numeric column, or at one level."""
    for name in rng.permutation(X.columns):
        column = X[name]
        is_text = name in text_columns(X)
        inside = column == column.mode()[0] if is_text else column > column.quantile(2 / 3)
        if 0.2 <= inside.mean() <= 0.5:
            return inside.to_numpy(bool)
    raise ValueError("No column marks out a segment.")
