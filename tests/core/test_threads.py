"""The thread budget, and living beside other threads and processes."""

import multiprocessing
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest
import threadpoolctl

import recsys_core
from recsys_core import Predictor, RecsysError, serial_blas, side_by_side, thread_count

POOLS = """
from recsys_core import Predictor, hookimpl, thread_count

class Pools(Predictor):
    name = "pools"
    def fit(self, train):
        return None
    def summary(self, state):
        import lightgbm, numba, pyarrow, scipy.linalg, threadpoolctl
        sizes = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
        sizes += [numba.get_num_threads(), pyarrow.cpu_count(), thread_count()]
        return {"largest": max(sizes)}

@hookimpl
def recsys_predictors():
    return [Pools]
"""


@pytest.mark.parametrize(("flags", "omp"), [(["--threads", 1], "2"), ([], "1")])
def test_one_budget_governs_every_pool(spawn, write, flags, omp):
    arguments = "build", "--plugin", write("pools.py", POOLS), "-p", "pools", "--json", *flags
    run = spawn(*arguments, env=os.environ | {"OMP_NUM_THREADS": omp})
    assert b'"largest": 1' in run.communicate(timeout=60)[0]


@pytest.mark.parametrize("spec", ["knn", "pairs", "bayes:sweeps=12", "ease"])
def test_callers_on_several_threads_get_the_answers_of_one_alone(frame, spec):
    def work(_):
        model = recsys_core.fit(frame, spec)
        return np.append(model.predict(frame.user, frame.item), model.recommend("u1").score)

    with ThreadPoolExecutor(4) as callers:
        np.testing.assert_array_equal(list(callers.map(work, range(4))), [work(0)] * 4)


def test_blas_is_restored_only_when_its_last_user_leaves():
    def sizes():
        return {
            p["num_threads"] for p in threadpoolctl.threadpool_info() if p["user_api"] == "blas"
        }

    before, first, second = sizes(), serial_blas(), serial_blas()
    first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
    assert sizes() == {1}
    second.__exit__(None, None, None)
    assert sizes() == before


class Constant(Predictor):
    name = "constant"

    def fit(self, train):
        return None

    def predict(self, state, pairs):
        return np.full(len(pairs), 3.0)


class SafeConstant(Constant):
    thread_safe = True


class Undeclared(SafeConstant):
    pass


@contextmanager
def endless_fit(frame):
    """Another thread is in a plugin's fit, which also keeps every thread of its pool busy."""
    started, finish = threading.Event(), threading.Event()

    class Endless(Constant):
        def fit(self, train):
            with serial_blas():
                list(side_by_side(*[lambda: started.set() or finish.wait(100)] * thread_count()))

    fitting = threading.Thread(target=recsys_core.fit, args=(frame, Endless))
    fitting.start()
    try:
        assert started.wait(60)
        yield finish
    finally:
        finish.set()
        fitting.join()


@pytest.mark.parametrize("predictor", ["als", "knn", "blend:members=effects+knn", SafeConstant])
def test_a_thread_safe_prediction_runs_beside_a_fit(frame, predictor):
    model, many = recsys_core.fit(frame, predictor), frame.sample(60_000, replace=True)
    alone = model.predict(many.user, many.item)
    with ThreadPoolExecutor(1) as caller, endless_fit(frame):
        beside = caller.submit(model.predict, many.user, many.item).result(60)
    np.testing.assert_array_equal(beside, alone)


@pytest.mark.parametrize("predictor", [Constant, Undeclared])
def test_other_plugins_take_turns(frame, predictor):
    model = recsys_core.fit(frame, predictor)
    with ThreadPoolExecutor(1) as caller, endless_fit(frame) as finish:
        waiting = caller.submit(model.predict, "u1", "i1")
        with pytest.raises(TimeoutError):
            waiting.result(0.2)
        finish.set()
        assert waiting.result(60) == 3


def test_a_plugin_may_fit_other_plugins_side_by_side(frame):
    class Wrapper(Constant):
        def fit(self, train):
            return list(side_by_side(*[partial(recsys_core.fit_model, Constant(), train)] * 2))

    assert len(recsys_core.fit(frame, Wrapper).state) == 2


@pytest.fixture
def fork():
    if "fork" not in multiprocessing.get_all_start_methods():
        pytest.skip("needs fork")
    return multiprocessing.get_context("fork")


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("predictor", ["knn", Constant])
def test_a_child_forked_during_a_fit_can_fit(frame, fork, predictor):
    def work():
        os._exit(recsys_core.fit(frame, predictor).predict("u1", "i1") != wanted)

    wanted = recsys_core.fit(frame, predictor).predict("u1", "i1")
    with endless_fit(frame):
        child = fork.Process(target=work, daemon=True)
        child.start()
        child.join(60)
    assert child.exitcode == 0


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_forked_while_options_are_first_checked_can_fit(frame, fork):
    checking = threading.Event()

    class Slow(Constant):
        @classmethod
        def __get_pydantic_core_schema__(cls, source, handler):
            checking.set()
            time.sleep(0.2)
            return handler(source)

    class Unchecked(Constant):
        pass

    with ThreadPoolExecutor(1) as caller:
        caller.submit(Slow)
        assert checking.wait(60)
        child = fork.Process(target=recsys_core.fit, args=(frame, Unchecked), daemon=True)
        child.start()
        child.join(60)
    assert child.exitcode == 0


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_bad_value_in_a_pools_worker_reaches_the_caller(frame, fork):
    model = recsys_core.fit(frame, "mean")
    with fork.Pool(1) as pool, pytest.raises(RecsysError, match="'soon' is not a time"):
        pool.apply_async(model.predict, ("u1", "i1", "soon")).get(60)


FORK_AT_ONCE = """
import os, sys, threading, time
import recsys_core

def fit():
    return recsys_core.fit(None, "ease").predict(2046, 1)

threading.Thread(target=fit).start()
time.sleep(float(sys.argv[1]))
if not os.fork():
    print(fit(), flush=True)
    os._exit(0)
os.wait()
"""


@pytest.mark.parametrize("delay", [0.02, 0.2, 0.5])
def test_a_child_forked_during_the_first_fits_imports_can_fit(spawn, write, fork, delay):
    write("forks.py", FORK_AT_ONCE)
    assert 1 <= float(spawn(delay, module="forks").communicate(timeout=60)[0]) <= 5
