"""Default fits on Parquet files that are larger than all the workers' memory."""

import resource
import sys
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory

import dask.dataframe as dd

from bench.cluster.setting import COLUMNS, WORKERS, Shape, lazy_table, local_cluster, partition
from bench.results import progress
from bench.timing import status_bytes, timed
from prunus import TreeClassifier

WORKER_LIMIT = 600 * 10**6
PARTITION_ROWS = 100_000
TIMES_THE_LIMIT = 3


def measure(shares: tuple[float, ...]) -> list[dict]:
    """Fit on rising shares of a set whose files are three times the total memory limit."""
    whole = ceil(TIMES_THE_LIMIT * WORKERS * WORKER_LIMIT / (8 * COLUMNS * PARTITION_ROWS))
    counts = [ceil(share * whole) for share in shares]
    with TemporaryDirectory() as folder:
        with local_cluster(WORKER_LIMIT, imports=()):
            table = lazy_table(Shape(counts[-1] * PARTITION_ROWS), counts[-1])
            table.to_parquet(folder, write_index=False, compression=None, use_dictionary=False)
        files = [Path(folder, f"part.{number}.parquet") for number in range(counts[-1])]
        return [_fit(files[:count]) for count in counts]


def _fit(files: list[Path]) -> dict:
    progress(f"Fitting on {len(files)} files")
    with local_cluster(WORKER_LIMIT) as client:
        idle = client.run(_peak_bytes)
        table = dd.read_parquet(files)
        X, y = table.drop(columns="target"), table["target"]
        seconds, model = timed(lambda: TreeClassifier().fit(X, y))
        peaks = client.run(_peak_bytes)
    test = partition(10**6, Shape(PARTITION_ROWS))
    return {
        "part": "memory",
        "rows": len(files) * PARTITION_ROWS,
        "file_bytes": sum(file.stat().st_size for file in files),
        "worker_limit": WORKER_LIMIT,
        "seconds": seconds,
        "worker_idle": max(idle.values()),
        "worker_peak": max(peaks.values()),
        "workers_lost": len(idle.keys() - peaks.keys()),
        "client_peak": _peak_bytes(),
        "leaves": model.get_n_leaves(),
        "accuracy": model.score(test.drop(columns="target"), test["target"]),
    }


def _peak_bytes() -> int:
    """The most resident memory that this process has had."""
    if sys.platform == "linux":  # where getrusage starts from the parent's peak
        return status_bytes("VmHWM")
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
