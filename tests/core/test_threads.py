import threading
from functools import partial

import pytest

from somcli.core.threads import Threads


@pytest.mark.parametrize("count", [1, 2, 5])
def test_works_beside_are_each_done_once_and_come_back_in_order(count):
    done = []

    def work(number):
        done.append(number)
        return number * number

    results = Threads(count).beside(*(partial(work, number) for number in range(40)))

    assert results() == [number * number for number in range(40)]
    assert sorted(done) == list(range(40))


def test_the_caller_does_the_last_works_rather_than_wait():
    begun, last_is_done = threading.Event(), threading.Event()

    def first():
        begun.set()
        return last_is_done.wait(30)

    results = Threads(2).beside(first, lambda: last_is_done.set() or threading.get_ident())
    begun.wait(30)

    assert results() == [True, threading.get_ident()]


def test_one_thread_does_everything_itself():
    assert (
        Threads(1).beside(threading.get_ident, threading.get_ident)() == [threading.get_ident()] * 2
    )


@pytest.mark.parametrize("place", range(3))
def test_a_failure_in_any_work_is_raised(place):
    works = [int, int]
    works.insert(place, partial(int, "no number"))

    with pytest.raises(ValueError, match="no number"):
        Threads(2).beside(*works)()
