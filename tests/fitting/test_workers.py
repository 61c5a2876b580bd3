import multiprocessing
import threading
import time

import pytest

from prunus._workers import Workers


@pytest.mark.filterwarnings("error")
def test_a_daemon_process_gets_the_threads_that_it_asks_for(monkeypatch):
    monkeypatch.setitem(multiprocessing.current_process()._config, "daemon", True)
    with Workers(2, 10**6) as workers:
        assert workers.count == 2


def test_results_keep_the_order_of_the_items():
    with Workers(2, 10**6) as workers:
        assert workers.map(lambda i: i * i, range(500)) == [i * i for i in range(500)]
        assert workers.map(abs, []) == []


def test_items_that_tasks_return_are_each_done_once():
    done = []

    def visit(node):
        done.append(node)
        return [2 * node, 2 * node + 1] if node < 256 else []

    with Workers(3, 10**6) as workers:
        workers.drain(visit, [1])
    assert sorted(done) == list(range(1, 512))


@pytest.mark.parametrize("in_caller", [True, False])
def test_an_error_on_any_thread_reaches_the_caller(in_caller):
    caller, both = threading.get_ident(), threading.Barrier(2, timeout=30)

    def task(_):
        both.wait()
        if (threading.get_ident() == caller) == in_caller:
            raise MemoryError

    with pytest.raises(MemoryError), Workers(2, 10**6) as workers:
        workers.map(task, range(2))


def test_other_threads_have_stopped_when_an_error_reaches_the_caller():
    caller, both, stopped = threading.get_ident(), threading.Barrier(2, timeout=30), []

    def task(_):
        both.wait()
        if threading.get_ident() == caller:
            raise KeyboardInterrupt
        while not workers.cancelled[0]:
            time.sleep(0.001)
        stopped.append(True)

    with Workers(2, 10**6) as workers:
        with pytest.raises(KeyboardInterrupt):
            workers.map(task, range(2))
        assert stopped


def test_a_single_item_leaves_the_other_threads_free_for_its_own_work():
    both = threading.Barrier(2, timeout=30)
    with Workers(2, 10**6) as workers:
        (places,) = workers.map(lambda _: workers.map(lambda _: both.wait(), range(2)), [0])
    assert sorted(places) == [0, 1]
