"""R's tree learners, driven over a pipe so that starting R and loading data are never timed."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd

from bench.protocol import INNER_FOLDS

SCRIPT = Path(__file__).with_suffix(".R")


def versions() -> dict[str, str]:
    """The versions of R and of those of its tree packages that are installed."""
    if shutil.which("Rscript") is None:
        return {}
    code = """cat("R", format(getRversion()), "\\n")
    for (p in c("rpart", "partykit"))
      if (nzchar(system.file(package = p))) cat(p, format(packageVersion(p)), "\\n")"""
    answer = subprocess.run(["Rscript", "-e", code], capture_output=True, text=True, check=True)
    return dict(line.split() for line in answer.stdout.splitlines())


class RSession:
    """One R process running ``r_peer.R``. Tables travel as raw doubles through ``folder``."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / "r.bin"
        self._process = subprocess.Popen(
            ["Rscript", SCRIPT, self._file],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, call: str) -> str:
        """Evaluate one line of R and return its value as text."""
        print(call, file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        if not answer:
            raise RuntimeError(f"R stopped at {call}")
        return answer

    def send(self, X: pd.DataFrame, y: np.ndarray, classes: int, weights=None) -> None:
        """Set R's table. Categories become factors; text stays text for the learner to encode."""
        kinds = []
        with self._file.open("wb") as file:
            for _, column in X.items():
                if pd.api.types.is_numeric_dtype(column):
                    kinds.append("n")
                    values = column.to_numpy(float)
                else:
                    kinds.append("f" if column.dtype == "category" else "t")
                    codes = pd.factorize(column)[0]
                    values = np.where(codes < 0, np.nan, codes)
                values.tofile(file)
            y.astype(float).tofile(file)
            if weights is not None:
                weights.astype(float).tofile(file)
        self.run(f'receive({len(X)}, "{"".join(kinds)}", {classes})')

    def set_folds(self, rows: int) -> None:
        """Give rpart the folds that the other peers validate on."""
        fold_of = np.empty(rows)
        for number, (_, test) in enumerate(INNER_FOLDS.split(fold_of), 1):
            fold_of[test] = number
        fold_of.tofile(self._file)
        self.run(f"receive_folds({rows})")

    def describe(self, model: str, table: str, classes: int) -> tuple[int, np.ndarray]:
        """The leaves of an R model, and its class shares or means for an R table."""
        leaves = int(self.run(f"describe({model}, {table})"))
        values = np.fromfile(self._file)
        return leaves, values.reshape(classes, -1).T if classes else values


def one_hot_above(X: pd.DataFrame, levels: int) -> pd.DataFrame:
    """Spread out many-level columns, where R would try every grouping and never finish."""
    wide = [name for name in X.select_dtypes(exclude="number") if X[name].nunique() > levels]
    if not wide:
        return X
    common = {name: X[name].value_counts().index[:100] for name in wide}
    X = X.assign(
        **{name: X[name].astype(object).where(X[name].isin(common[name])) for name in wide}
    )
    return pd.get_dummies(X, columns=wide, dtype=float)
