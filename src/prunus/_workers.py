"""Threads and a progress bar that live for one call.

A pool that outlived the call would hang a forked child.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from queue import SimpleQueue
from threading import Lock
from typing import Any, Generic, Self, TypeVar

from joblib import effective_n_jobs, parallel_config

Item = TypeVar("Item")
Result = TypeVar("Result")

# A thread takes about as long to start as this many cells take to process.
_CELLS_A_THREAD = 50_000


class _Tasks(Generic[Item]):
    """Each thread takes its own next item, since waking a thread can take longer than a task.

    There is no lock, which Ctrl-C could leave held.
    """

    def __init__(self, function: Callable[[Item], list[Item]], items: list[Item]) -> None:
        self._function, self._ended = function, not items
        self._waiting: SimpleQueue[list[Item]] = SimpleQueue()
        self._unfinished: deque[None] = deque()  # a counter that threads can share
        self._add(items)

    def work(self) -> None:
        """Return once all items are done, or any thread has ended the work."""
        try:
            while not self._ended and (taken := self._waiting.get()):
                self._add(self._function(*taken))
                self._unfinished.pop()
                if not self._unfinished:
                    break
        finally:
            self.end()

    def end(self) -> None:
        """Wake one waiting thread, which wakes the next as it returns."""
        self._ended = True
        self._waiting.put([])

    def _add(self, items: list[Item]) -> None:
        for item in items:
            self._unfinished.append(None)
            self._waiting.put([item])


class Workers:
    """Works on up to ``n_jobs`` threads, the caller's among them, or fewer for few ``cells``."""

    def __init__(self, n_jobs: int | None = 1, cells: int = 0, verbose: int = 0) -> None:
        wanted = cells // _CELLS_A_THREAD
        self.count = 1
        if wanted > 1:
            with parallel_config("threading"):  # a daemon may start threads, but no processes
                self.count = min(effective_n_jobs(n_jobs), wanted)
        self.verbose = verbose
        self.cancelled = bytearray(1)  # the engine reads it without the GIL
        self._pool = ThreadPoolExecutor(self.count - 1) if self.count > 1 else None
        self._bar: Any = None
        self._bar_lock = Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        self.cancelled[0] = False  # the threads have ended, and a presort may be used again
        if self._bar is not None:
            self._bar.close()

    def _stop(self) -> None:
        self.cancelled[0] = True
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def alone(self) -> Workers:
        """For work that already runs on one of these threads."""
        if self._pool is None:
            return self
        single = copy(self)
        single.count, single._pool = 1, None
        return single

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Apply a function to each item. Only with a single item may it use these threads too."""
        items = list(items)
        if self._pool is None or len(items) == 1:
            return list(map(function, items))
        results: dict[int, Result] = {}

        def apply(numbered: tuple[int, Item]) -> list[tuple[int, Item]]:
            results[numbered[0]] = function(numbered[1])
            return []

        self.drain(apply, list(enumerate(items)))
        return [results[i] for i in range(len(results))]

    def share(self, function: Callable[[int, int], object], count: int) -> None:
        """Call ``function(start, stop)`` on equal parts of ``range(count)``."""
        parts = self.count
        if parts == 1:
            function(0, count)
            return
        self.map(lambda i: function(count * i // parts, count * (i + 1) // parts), range(parts))

    def drain(self, function: Callable[[Item], list[Item]], items: list[Item]) -> None:
        """Apply a function to each item, and to the further items that it returns."""
        tasks = _Tasks(function, items)
        if self._pool is None:
            tasks.work()
            return
        try:
            others = [self._pool.submit(tasks.work) for _ in range(1, self.count)]
            tasks.work()
            for other in others:
                if not other.cancel():
                    other.result()
        except BaseException:
            tasks.end()
            self._stop()  # before the caller frees what other threads are reading
            raise

    def expect(self, rows: int, task: str = "Growing") -> None:
        """Start or lengthen a bar of rows. Growth counts them as they reach their leaves."""
        if self._bar is not None:
            self._bar.total += rows
        elif self.verbose:
            self._bar = _new_bar(total=rows, desc=task, unit=" rows", unit_scale=True)

    def advance(self, rows: int) -> None:
        """Move the bar."""
        if self._bar is not None:
            with self._bar_lock:
                self._bar.update(rows)


def run_steps(task: str, steps: Mapping[str, Callable[[], Any]], verbose: int) -> dict[str, Any]:
    """The result of each step by its name, which a bar shows while it runs if ``verbose``."""
    if not verbose:
        return {name: step() for name, step in steps.items()}
    results = {}
    with _new_bar(total=len(steps), desc=task, unit=" steps") as bar:
        for name, step in steps.items():
            bar.set_postfix_str(name.replace("_", " "))
            results[name] = step()
            bar.update()
        bar.set_postfix_str("")
    return results


def _new_bar(**options: Any) -> Any:
    from tqdm.auto import tqdm  # on first use, so that importing prunus stays quick

    return tqdm(**options)
