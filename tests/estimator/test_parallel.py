import os

import joblib
import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline
from sklearn.random_projection import GaussianRandomProjection
from sklearn.tree import ExtraTreeClassifier

from companion import SwitchingClassifier


def results(method, n_jobs):
    class Traced(ExtraTreeClassifier):
        def fit(self, X, y, sample_weight=None):
            self.worker_ = os.getpid()
            return super().fit(X, y, sample_weight)

    X, y = load_iris(return_X_y=True)
    base = make_pipeline(GaussianRandomProjection(3), Traced(min_samples_leaf=3))
    options = {"method": method, "grid": [0.2, 0.8], "cv": 2, "resamples": 2, "random_state": 0}
    model = SwitchingClassifier(base, n_jobs=n_jobs, **options).fit(X, y)
    pair = model._route.folds[0].models[0]
    worker = (pair if method == "threshold" else pair[0])[-1].worker_
    return np.r_[model.predict_proba(X).ravel(), model.estimate_prevalence(X).estimate], worker


@pytest.fixture(scope="module", params=["loky", "dask"])
def backend(request):
    if request.param == "loky":
        yield "loky"
        return
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster),
    ):
        yield "dask"


@pytest.mark.parametrize("method", ["threshold", "refit"])
def test_other_processes_do_the_work_and_give_the_serial_result(backend, method):
    expected, here = results(method, None)
    with joblib.parallel_config(backend=backend):
        found, there = results(method, 2)
    assert here == os.getpid() != there
    assert np.array_equal(found, expected)
