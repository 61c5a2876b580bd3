import multiprocessing

import pytest

from prunus._fitting.workers import Workers


@pytest.mark.filterwarnings("error")
def test_a_daemon_process_gets_the_threads_that_it_asks_for(monkeypatch):
    monkeypatch.setitem(multiprocessing.current_process()._config, "daemon", True)
    with Workers(2, 10**6) as workers:
        assert workers.count == 2
