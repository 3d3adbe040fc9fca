import threading

import numpy as np

import recsys_core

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


def test_one_budget_governs_every_pool(spawn, write):
    run = spawn(
        "build", "--plugin", write("pools.py", POOLS), "-p", "pools", "--threads", 1, "--json"
    )
    assert b'"largest": 1' in run.communicate(timeout=60)[0]


def test_callers_on_several_threads_get_the_same_answers(frame):
    def work():
        answers.append(recsys_core.fit(frame, "knn").predict(frame.user, frame.item))

    answers = []
    callers = [threading.Thread(target=work) for _ in range(4)]
    for caller in callers:
        caller.start()
    for caller in callers:
        caller.join()
    assert len(answers) == 4
    np.testing.assert_array_equal(answers, [answers[0]] * 4)
