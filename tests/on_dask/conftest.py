from itertools import pairwise

import dask.dataframe as dd
import numpy as np
import pytest
from distributed import Client, LocalCluster


@pytest.fixture(scope="session")
def cluster():
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its HTTP routes start regardless
    ) as started:
        yield started


@pytest.fixture(scope="module")
def client(cluster):
    with Client(cluster) as connected:
        yield connected


@pytest.fixture
def spread(client):
    """Cut a pandas frame into partitions at some rows, or into a number of even ones."""

    def cut(frame, at=3):
        bounds = np.linspace(0, len(frame), at + 1) if isinstance(at, int) else [0, *at, len(frame)]
        pieces = [frame.iloc[int(a) : int(b)] for a, b in pairwise(bounds)]
        return dd.from_map(lambda piece: piece, pieces, meta=frame.iloc[:0], enforce_metadata=False)

    return cut
