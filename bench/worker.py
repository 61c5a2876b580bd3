"""An object in a fresh process of its own, so that it can be measured alone and stopped."""

import multiprocessing
import os
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Self

import psutil

THREAD_POOLS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS")


class WorkerError(Exception):
    """The worker raised or died."""


def prepare_workers(*modules: str) -> None:
    """Hold libraries to one thread, and import ``modules`` once for all later workers."""
    os.environ.update(dict.fromkeys(THREAD_POOLS, "1"))
    multiprocessing.set_forkserver_preload([*modules, "prunus"])


class Worker:
    """Builds ``factory(*args)`` in a new process and calls its methods by name."""

    def __init__(self, factory: Callable[..., object], *args: object) -> None:
        context = multiprocessing.get_context("forkserver")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end, factory, args))
        self._process.start()
        far_end.close()

    def __enter__(self) -> Self:
        self.result()  # Setting up counts against no time limit.
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(self._process.pid).children(recursive=True):
                child.kill()
        self._process.kill()
        self._process.join()

    def submit(self, method: str, *args: object) -> None:
        self._pipe.send((method, args))

    def result(self, limit: float | None = None) -> Any:
        if not self._pipe.poll(limit):
            raise TimeoutError
        try:
            answer = self._pipe.recv()
        except EOFError:
            raise WorkerError("the process died") from None
        if isinstance(answer, WorkerError):
            raise answer
        return answer

    def call(self, method: str, *args: object, limit: float | None = None) -> Any:
        self.submit(method, *args)
        return self.result(limit)


def _serve(pipe: Connection, factory: Callable[..., object], args: tuple) -> None:
    try:
        served = factory(*args)
        pipe.send(None)
        while True:
            method, arguments = pipe.recv()
            pipe.send(getattr(served, method)(*arguments))
    except EOFError:
        return
    except Exception:
        pipe.send(WorkerError(traceback.format_exc()))
