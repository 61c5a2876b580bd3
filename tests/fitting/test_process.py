"""Threads, forks, interrupts and memory."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from oracles import KINDS, ROOT, TASKS, flights, plain, random_table

from prunus import TreeClassifier

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")
unsanitized = pytest.mark.skipif(
    "ASAN_OPTIONS" in os.environ, reason="the sanitizer manages memory in its own way"
)


def assert_identical(a, b):
    for name, array in a.tree_.nodes.arrays().items():
        np.testing.assert_array_equal(array, b.tree_.nodes.arrays()[name], err_msg=name)


def run_script(body):
    start = "import os, signal, threading, numpy as np\nfrom prunus import *\n"
    command = [sys.executable, "-c", start + textwrap.dedent(body)]
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=120).stdout


@pytest.mark.parametrize("task", TASKS[1::3])
@pytest.mark.parametrize(
    "parameters",
    [
        {"min_samples_leaf": 10},
        {"max_leaf_nodes": 40},
        {"lookahead": 1, "max_depth": 3},
        {"correction": True, "significance": "auto", "pruning": "cost_complexity"},
    ],
    ids=str,
)
def test_threads_never_change_the_tree(task, parameters):
    X, y = random_table(0, 30_000, KINDS, task[1], missing=0.05)
    X["many"] = (np.arange(30_000) % 400).astype(str).astype(object) + "x"
    w = np.random.default_rng(0).lognormal(size=30_000) if task[1] else None
    alone = plain(task[0], **parameters).fit(X, y, w)
    for n_jobs in (2, 3):
        assert_identical(plain(task[0], n_jobs=n_jobs, **parameters).fit(X, y, w), alone)


def test_many_threads_predict_from_one_model():
    X, y = flights()
    expected = TreeClassifier().fit(X, y).predict_proba(X)
    model, large = TreeClassifier(n_jobs=2).fit(X, y), X.iloc[np.tile(np.arange(len(X)), 3)]
    with ThreadPoolExecutor(8) as pool:
        for found in pool.map(model.predict_proba, [large] * 8):
            np.testing.assert_array_equal(found, np.tile(expected, (3, 1)))


def test_verbose_shows_a_bar_that_finishes(capsys):
    X, y = flights()
    quiet = TreeClassifier().fit(X, y)
    assert capsys.readouterr().err == ""
    assert_identical(TreeClassifier(verbose=1).fit(X, y), quiet)
    assert "100%" in capsys.readouterr().err


@posix_only
def test_a_forked_child_fits_on_threads_again():
    script = """
        X = np.random.default_rng(0).random((60_000, 5))
        fit = lambda: TreeClassifier(n_jobs=2).fit(X, X[:, 0] > 0.5).get_n_leaves()
        fit()
        if os.fork() == 0:
            os._exit(fit())
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert run_script(script).strip() == "2"


@posix_only
def test_ctrl_c_stops_a_fit_that_would_take_hours():
    script = """
        signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
        x = np.arange(3_000_000)
        for n_jobs in (1, 2):
            model = TreeClassifier(significance=None, min_samples_leaf=1, n_jobs=n_jobs)
            threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
            try:
                model.fit(x[:, None], x % 2)
            except KeyboardInterrupt:
                print(hasattr(model, "tree_"), end=" ")
    """
    assert run_script(script).split() == ["False", "False"]


@unsanitized
@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on address space")
def test_running_out_of_memory_raises_memory_error():
    script = """
        import psutil, resource
        rng = np.random.default_rng(0)
        X, y = rng.random((200_000, 4)), rng.random(200_000)
        model = TreeRegressor(significance=None, correction=False, min_samples_leaf=1, pruning=None)
        for megabytes in [*range(0, 64, 4), 1000]:
            limit = psutil.Process().memory_info().vms + (megabytes << 20)
            resource.setrlimit(resource.RLIMIT_AS, (limit, resource.RLIM_INFINITY))
            try:
                outcome = model.fit(X, y).get_n_leaves()
            except MemoryError:
                outcome = "MemoryError"
            resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
            print(outcome)
    """
    assert set(run_script(script).split()) == {"MemoryError", "200000"}


@unsanitized
def test_a_thousand_fits_leak_nothing():
    """In a process of its own, where no earlier test has left freed memory to be paged in again."""
    script = f"""
        import gc, sys, psutil
        sys.path.insert(0, {str(ROOT / "tests")!r})
        from oracles import KINDS, plain, random_table
        X, y = random_table(0, 400, KINDS, 3, missing=0.1)
        ahead = TreeRegressor(lookahead=1, pruning=None, max_leaf_nodes=4)
        for rounds in (60, 334):
            for model in [TreeClassifier(), plain(), ahead] * rounds:
                model.fit(X, y).predict(X)
            sys._clear_type_cache()  # which holds on to hundreds of names
            gc.collect()
            print(psutil.Process().memory_info().rss, sys.getallocatedblocks())
    """
    before, after = np.array(run_script(script).split(), int).reshape(2, 2)
    assert after[0] - before[0] < 1 << 20
    assert after[1] - before[1] < 500
