"""Lines up the partitions of Dask collections, and runs work on them."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from prunus._checks import is_dask
from prunus._dask.unused_memory import release_unused_memory
from prunus._extras import require

Future = Any
Partitions = tuple[Any, ...]
_FAN_IN = 4
_PATIENCE = "1s"
_USUAL_THREAD_MEMORY = 1 << 32
# Dask keeps results up to the first share of a worker's limit. It also spills once the whole
# process passes the second, but looks too seldom to save a small worker that is reading blocks.
_TARGET_SHARE, _SPILL_SHARE = 0.6, 0.7
_IMPORTED_BYTES = 300_000_000


def is_array(collection: Any) -> bool:
    """Whether a collection is an array rather than a frame or a series."""
    return hasattr(collection, "numblocks")


def as_table(X: Any, name: str) -> Any:
    """A frame, or an array whose chunks are whole rows."""
    if not hasattr(X, "npartitions") or getattr(X, "ndim", None) != 2:
        raise ValueError(f"{name} must be a Dask DataFrame or a 2-D Dask array.")
    return X.rechunk({1: -1}) if is_array(X) else X


def line_up(**given: Any) -> Partitions:
    """Collections with the same partitions, or None where absent. The first is the table."""
    (table_name, X), *rest = given.items()
    X = as_table(X, table_name)
    return X, *(None if data is None else _beside(X, table_name, data, name) for name, data in rest)


def _beside(X: Any, table_name: str, data: Any, name: str) -> Any:
    if not (is_dask(data) and hasattr(data, "npartitions") and hasattr(data, "ndim")):
        raise TypeError(
            f"{table_name} is a Dask collection, so {name} must be a Dask series or array with "
            f"the same partitions, not {type(data).__name__}."
        )
    if is_array(data) and is_array(X) and data.ndim and data.shape[0] == X.shape[0] > 0:
        data = data.rechunk({0: X.chunks[0]})
    if data.npartitions != X.npartitions:
        raise ValueError(
            f"{table_name} has {X.npartitions} partitions but {name} has {data.npartitions}; "
            "pass a frame and its own columns, or arrays of known length."
        )
    return data


def _tasks(function: Callable[..., Any], partitions: Partitions) -> list[Any]:
    delayed = require("dask", "dask").delayed
    (X, *others), shared = partitions, delayed(function, traverse=False)
    if not any(map(is_array, partitions)):
        # In one expression, a shuffle upstream orders X and y alike; and a partition is read in
        # the task that uses it, so it never waits in memory.
        options = {"meta": (None, object), "enforce_metadata": False, "align_dataframes": False}
        # Dask's tuning merges small files by the columns read, so partitions would vary by read.
        with require("dask", "dask").config.set({"optimization.tune.active": False}):
            return list(X.map_partitions(_on_partition, *others, shared, **options).to_delayed())
    pieces = [[None] * X.npartitions if data is None else _pieces(data) for data in partitions]
    return [
        delayed(_on_partition)(*together, shared, partition_info={"number": number})
        for number, together in enumerate(zip(*pieces, strict=True))
    ]


def _pieces(data: Any) -> list[Any]:
    # Optimising a frame on its own could join its partitions.
    return list(data.to_delayed().ravel() if is_array(data) else data.to_delayed(False))


def _on_partition(*arguments: Any, partition_info: dict[str, int]) -> Any:
    (*pieces, function), number = arguments, partition_info["number"]
    try:
        lengths = {len(piece) for piece in pieces if piece is not None}
        if len(lengths) > 1:
            raise ValueError(
                f"The collections have inconsistent numbers of samples: {sorted(lengths)}."
            )
        return function(number, *pieces) if len(pieces[0]) else None
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"In partition {number}: {error}") from error


def _merge_present(merge: Callable[[list[Any]], Any], *parts: Any) -> Any:
    present = [part for part in parts if part is not None]
    return merge(present) if present else None


def _itself(value: Any) -> Any:
    return value


@contextmanager
def _large_graphs_allowed() -> Iterator[None]:
    # Dask suggests scattering instead, but scattered data would die with its worker.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield


class Cluster:
    """The current ``distributed.Client``."""

    def __init__(self) -> None:
        try:
            self.client = require("distributed", "dask").get_client()
        except ValueError:
            raise ValueError(
                "Dask collections need a running dask.distributed.Client; without one, all rows "
                "would be gathered into this process."
            ) from None
        threads = self.client.nthreads()
        self.slots: list[str] = [name for name in sorted(threads) for _ in range(threads[name])]
        """A worker's address for each of its threads."""
        workers = self.client.scheduler_info(n_workers=-1)["workers"].values()
        limits = [(worker["memory_limit"] or 0) // worker["nthreads"] for worker in workers]
        self.thread_memory: int = min(filter(None, limits), default=_USUAL_THREAD_MEMORY)
        limit = min(filter(None, (worker["memory_limit"] for worker in workers)), default=1 << 40)
        room = max(_SPILL_SHARE * limit - _IMPORTED_BYTES, limit / 10)
        self.size_factor = max(_TARGET_SHARE * limit / room, 1.0)
        """By how much to overstate sizes, so that Dask spills in time to leave room for imports."""

    def share(self, value: Any) -> Future:
        """Send a value once, for many tasks to use."""
        with _large_graphs_allowed():
            return self.client.submit(_itself, value, pure=False)

    def on_partitions(self, function: Callable[..., Any], partitions: Partitions) -> list[Future]:
        """``function(number, *pieces)`` for each partition; None for one without rows."""
        with _large_graphs_allowed():
            return list(self.client.compute(_tasks(function, partitions), optimize_graph=False))

    def place(self, slot: int, function: Callable[..., Any], *arguments: Any) -> Future:
        """Run a task on the worker of a slot, if it is still there, ahead of those that feed it."""
        worker = [self.slots[slot % len(self.slots)]] if self.slots else None
        return self.client.submit(
            function,
            *arguments,
            workers=worker,
            allow_other_workers=bool(worker),
            priority=1,
            pure=False,
        )

    def total(self, merge: Callable[[list[Any]], Any], parts: list[Future]) -> Any:
        """Merge the results that are not None. The order is fixed, so rounding is too.

        ``parts`` is emptied, so that each can be freed as soon as it has been merged.
        """
        while len(parts) > _FAN_IN:
            groups = [parts[start : start + _FAN_IN] for start in range(0, len(parts), _FAN_IN)]
            submit = self.client.submit
            parts[:] = [submit(_merge_present, merge, *g, priority=1, pure=False) for g in groups]
            del groups
        return _merge_present(merge, *self.gather(parts))

    def gather(self, futures: list[Future]) -> list[Any]:
        """The results. A paused worker runs no task, so only a call from here can relieve it."""
        wait, pending = require("distributed", "dask").wait, futures
        while pending and not any(future.status == "error" for future in futures):
            try:
                pending = list(wait(pending, _PATIENCE, "FIRST_COMPLETED").not_done)
            except TimeoutError:
                self.client.run(release_unused_memory, on_error="ignore")
        return list(self.client.gather(futures))
