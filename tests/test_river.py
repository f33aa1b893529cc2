"""Every classifier among River's own checks, pipelines, wrappers and ensembles."""

import pandas as pd
import pytest
from river import (
    checks,
    compose,
    datasets,
    drift,
    ensemble,
    evaluate,
    metrics,
    model_selection,
    preprocessing,
)

import river_extra_drift as red

from .helpers import CLASSIFIERS, every_classifier

CHECKED = [
    *(kind() for kind in CLASSIFIERS),
    red.NBCD(window=20, forecast="both", auto_window=True, drift_detector=drift.ADWIN()),
    red.LVQ1(n_prototypes=2, noise=0.01, init="random", rule="lfm"),
    red.Frozen(red.NaiveBayes(), 500),
    red.PerKey(red.NBCD(), "device"),
]
WRAPPERS = {
    "alone": lambda model: model,
    "pipeline": lambda model: (
        (compose.Discard("t") | preprocessing.StandardScaler()) + compose.Select("t") | model
    ),
    "adwin": lambda model: drift.DriftRetrainingClassifier(model, drift.ADWIN(), False),
    "ddm": lambda model: drift.DriftRetrainingClassifier(model, drift.binary.DDM()),
    "bagging": lambda model: ensemble.BaggingClassifier(model, n_models=3, seed=0),
    "voting": lambda model: ensemble.VotingClassifier([model, model.clone(), red.LVQ1(time="t")]),
    "selector": lambda model: model_selection.SuccessiveHalvingClassifier(
        [model, model.clone()], metrics.Accuracy(), budget=500
    ),
}


@pytest.mark.parametrize("model", CHECKED, ids=str)
def test_rivers_checks(model):
    assert not model._unit_test_skips()
    checks.check_estimator(model)


@every_classifier
@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
@pytest.mark.parametrize("delay", [None, 20])
def test_progressive_validation(make, wrap, delay):
    stream = red.synth.RotatingGaussians(speed=0.05, variance=0.05, seed=0, time="t").take(600)
    model = wrap(make(time="t"))
    assert (
        evaluate.progressive_val_score(stream, model, metrics.Accuracy(), delay=delay).get() > 0.85
    )


@every_classifier
def test_a_real_stream_scores_by_its_probabilities(make):
    assert (
        evaluate.progressive_val_score(datasets.Phishing(), make(), metrics.ROCAUC()).get() > 0.75
    )


@every_classifier
def test_a_pipeline_passes_on_time_batches_and_explanations(make):
    rows = list(red.synth.RotatingGaussians(seed=0).take(200))
    X, y = pd.DataFrame([x for x, _ in rows]), pd.Series([y for _, y in rows])
    alone, piped = make(), compose.Select("x1", "x2") | make()
    for model in (alone, piped):
        model.learn_many(X, y)
        model.learn_one(*rows[0], t=500)
    assert piped.predict_proba_one(rows[1][0], t=600) == alone.predict_proba_one(rows[1][0], t=600)
    assert piped.predict_many(X).equals(alone.predict_many(X))
    assert alone.debug_one(rows[1][0]) in piped.debug_one(rows[1][0])
