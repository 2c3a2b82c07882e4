import contextvars
import threading
import time

from bayesrun.inference.core import blocks


def test_nested_work_keeps_to_the_limit_on_threads():
    def inner(_):
        time.sleep(0.002)
        return threading.current_thread()

    def outer():
        blocks.threads.set(2)
        nested = blocks.in_parallel(lambda _: set(blocks.in_parallel(inner, range(8))), range(8))
        return set().union(*nested)

    assert len(contextvars.copy_context().run(outer)) <= 2


def test_results_do_not_pile_up_behind_a_slow_reader():
    def read_one():
        blocks.threads.set(2)
        begun = []
        results = blocks.in_parallel(begun.append, range(5000))
        next(results)
        time.sleep(0.05)
        return len(begun)

    assert contextvars.copy_context().run(read_one) < 100
