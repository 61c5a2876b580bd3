"""The cluster and the data that the measurements share."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

WORKERS = 2
COLUMNS = 20


@dataclass(frozen=True)
class Shape:
    """A table of float64 columns, with a target of two classes or of numbers."""

    rows: int
    classify: bool = True
    few_valued: bool = False


@contextmanager
def local_cluster(memory_limit: int, imports: tuple[str, ...] = ("prunus",)) -> Iterator[Client]:
    """Single-threaded worker processes on loopback, with their imports done."""
    with (
        LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            memory_limit=memory_limit,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # for its HTTP routes
            silence_logs=logging.ERROR,
        ) as cluster,
        Client(cluster) as client,
    ):
        client.run(_import, ("dask.dataframe", *imports))
        yield client


def _import(names: tuple[str, ...]) -> None:
    for name in names:
        import_module(name)


def partition(number: int, shape: Shape) -> pd.DataFrame:
    """Normal columns, of which eight drive a noisy target in the same way in every partition."""
    rng = np.random.default_rng(number)
    X = rng.standard_normal((COLUMNS, shape.rows))
    if shape.few_valued:
        X = np.rint(2 * X).clip(-5, 5) / 2
    score = np.linspace(0.6, 0.1, 8) @ X[:8] + 0.5 * X[0] * X[1] + rng.normal(0, 0.5, shape.rows)
    frame = pd.DataFrame(X.T, copy=False).add_prefix("x")
    return frame.assign(target=(score > 0).astype(int) if shape.classify else score)


def lazy_table(shape: Shape, partitions: int) -> dd.DataFrame:
    each = replace(shape, rows=shape.rows // partitions)
    meta = partition(0, replace(shape, rows=0))
    return dd.from_map(lambda number: partition(number, each), range(partitions), meta=meta)
