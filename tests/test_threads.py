import random
import subprocess
import sys
import threading
import time

import pytest

from streambow.threads import helpers_for, map_in_order


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_each_item_is_worked_on_once_and_results_keep_their_order(threads):
    rng, calls, before = random.Random(threads), [], threading.active_count()

    def work(item):
        calls.append(item)
        time.sleep(rng.choice([0, 0, 0.001]))
        return -item

    assert list(map_in_order(work, range(300), threads)) == [-item for item in range(300)]
    assert sorted(calls) == list(range(300))
    assert threading.active_count() == before


@pytest.mark.parametrize("failing", ["items", "work"])
def test_results_before_a_failure_still_come(failing):
    items = (item // (item != 20 or failing == "work") for item in range(50))
    results = []
    with pytest.raises(ZeroDivisionError):
        results.extend(map_in_order(lambda item: item // (item != 20), items, 2))
    assert results == list(range(20))


def test_the_caller_does_what_a_busy_helper_cannot():
    begun, release, order = threading.Event(), threading.Event(), []
    with helpers_for(2) as helpers:
        helpers.start(lambda: (begun.set(), release.wait()))
        begun.wait()
        helpers.start(lambda: order.append("usual"))
        helpers.start(lambda: order.append("abandoned")).abandon()
        workers = set(map_in_order(lambda _: threading.get_ident(), range(30), 2))
        release.set()
    assert workers == {threading.get_ident()}
    assert order == ["usual"]


def test_a_caller_that_waits_for_a_helper_takes_the_tasks_behind():
    begun, behind = threading.Event(), threading.Event()
    with helpers_for(2) as helpers:
        slow = helpers.start(lambda: begun.set() or behind.wait(30))
        begun.wait()
        helpers.start(behind.set)
        assert helpers.help_until(slow)


def test_a_helper_may_close_the_map_that_it_works_for():
    """As the garbage collector does, in whichever thread it happens to run."""
    script = """if True:
        import threading
        from streambow.threads import helpers_for, map_in_order
        paused, closed = threading.Event(), threading.Event()
        def work(item):
            if item == 1:
                paused.wait()
                results.close()
                closed.set()
        with helpers_for(2):
            next(results := map_in_order(work, range(9), 2))
            paused.set()
            closed.wait()
    """
    subprocess.run([sys.executable, "-c", script], check=True, timeout=20)
