"""The largest inputs that a fit accepts."""

MAX_ROWS = 1_000_000_000
MAX_COLUMNS = 2**20
"""The default width of scikit-learn's hashed features."""
MAX_CLASSES = 10_000
MAX_TARGET = 1e150
"""Beyond this, squared errors overflow float64."""
MAX_WEIGHT = 1e150
"""Beyond this, totals of weight times target overflow float64."""


def check_training_shape(n_rows: int, n_columns: int) -> None:
    """Refuse an empty or oversized table, before any of it is read."""
    if n_rows == 0 or n_columns == 0:
        lacking = "sample(s)" if n_rows == 0 else "feature(s)"
        raise ValueError(
            f"X has 0 {lacking} (shape={(n_rows, n_columns)}) while a minimum of 1 is required."
        )
    if n_rows > MAX_ROWS:
        raise ValueError(f"X has {n_rows:,} rows; the limit is {MAX_ROWS:,}.")
    if n_columns > MAX_COLUMNS:
        raise ValueError(f"X has {n_columns:,} columns; the limit is {MAX_COLUMNS:,}.")


def check_classes(n_classes: int) -> None:
    """Refuse too many classes."""
    if n_classes > MAX_CLASSES:
        raise ValueError(
            f"y has {n_classes:,} classes; the limit is {MAX_CLASSES:,}. "
            "To predict a number, use TreeRegressor."
        )
