"""The methods that hand a model's results to other tools."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from prunus._data.frames import open_frame
from prunus._fitting.fit import Fit
from prunus.estimators.fitted import Fitted, FittedModel, State
from prunus.estimators.saved_fit import save_model
from prunus.export.attribution import decision_path, shap_values
from prunus.export.files import FilePath, write_atomically
from prunus.export.ship.onnx_inputs import onnx_inputs
from prunus.export.ship.sql import tree_sql


class Shipping(Fitted[State]):
    """SHAP values, ONNX, SQL and saved files."""

    n_jobs: int | None
    verbose: int

    def shap_values(self, X: Any) -> Any:
        """How much each column moves each row's prediction: exact, path-dependent SHAP values.

        Parameters
        ----------
        X : data frame, array or sparse matrix of shape (rows, columns)

        Returns
        -------
        array of shape (rows, columns), or (rows, columns, classes) for a classifier
            Columns are those of ``X``, in its order. A row's values add up to its
            ``predict_proba``, or a regressor's ``predict``, less the mean of that over the training
            rows. A sum's add up to its ``contributions`` less the baseline, which for classes are
            log odds. For a sparse ``X`` of over 10,000 columns, it is a SciPy ``coo_array``.
        """
        return shap_values(self._model, self._read(X), open_frame(X), self.n_jobs, self.verbose)

    def to_onnx(self, path: FilePath, prefix: str = "") -> None:
        """Write the model as an ONNX file that agrees with ``predict``. Needs the onnx extra.

        It has one input, of doubles or strings, for each column that the model uses. Its
        outputs are a tree's ``leaf``, ``prediction`` and, for classes, ``probabilities``.

        Parameters
        ----------
        path : str or path
        prefix : str
            Put before the name of each output.
        """
        from prunus.export.ship.onnx import to_onnx

        write_atomically(path, to_onnx(self._model, prefix))

    def onnx_inputs(self, X: Any) -> dict[str, NDArray[Any]]:
        """The rows as onnxruntime's ``run`` takes them for this model's ``to_onnx`` file.

        Parameters
        ----------
        X : data frame, array or sparse matrix of shape (rows, columns)
            Read as ``predict`` reads it.

        Returns
        -------
        dict
            An array of doubles or strings for each input of the file, by name.
        """
        return onnx_inputs(self._model, self._read(X))

    def to_sql(self, table: str | Sequence[str], dialect: str = "duckdb", prefix: str = "") -> str:
        """Write the model as one ``SELECT`` that agrees with ``predict``. Needs the sql extra.

        Parameters
        ----------
        table : str or tuple of str
            A name such as ``"sales.orders"``, or its parts if they hold dots. Names are quoted.
        dialect : {"duckdb", "sqlite", "postgres", "mysql", "spark", "bigquery", "snowflake"}
        prefix : str
            Put before the name of each new column.

        Returns
        -------
        str
            A query for the table's columns, a tree's ``leaf``, ``prediction`` and each
            ``probability_<class>``.
        """
        return tree_sql(self._model, table, dialect, prefix)

    def save(self, path: FilePath) -> None:
        """Write the model as JSON, atomically, for ``prunus.load``.

        Branches that were pruned away are left out, as their tiny leaves can expose single rows.

        Parameters
        ----------
        path : str or path
        """
        save_model(self, self._fit, path)


class Exchanging(FittedModel, Shipping[Fit]):
    """With what only a single tree has."""

    def decision_path(self, X: Any) -> Any:
        """The nodes that each row passes through.

        Parameters
        ----------
        X : data frame, array or sparse matrix of shape (rows, columns)

        Returns
        -------
        SciPy CSR matrix of shape (rows, highest node number + 1)
            1 where the row reaches the node of that number. scikit-learn's ``sparse_interface``
            setting can make it a sparse array.
        """
        tree, features = self.tree_, self._read(X)
        return decision_path(tree.nodes, tree.router.leaves(features.values, features.n_rows))
