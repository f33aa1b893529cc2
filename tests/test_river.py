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
    forest,
    metrics,
    model_selection,
    multiclass,
    naive_bayes,
    preprocessing,
    tree,
)

import river_extra_drift as red

from .helpers import CLASSIFIERS, every_classifier

CHECKED = [
    *(kind() for kind in CLASSIFIERS),
    red.NBCD(window=20, forecast="both", auto_window=True, drift_detector=drift.ADWIN()),
    red.LVQ1(n_prototypes=2, noise=0.01, init="random", rule="lfm"),
    red.Frozen(red.NaiveBayes(), 500),
    red.PerKey(red.NBCD(), "device"),
    red.Decider(red.NBCD(), costs={True: 5}),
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


def test_rivers_checks_of_an_alert_rate():
    model = red.Decider(red.NBCD(), alert=(True, 0.1))
    assert model._unit_test_skips() == {"check_predict_many_matches_predict_one"}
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


def _tree():
    return tree.HoeffdingTreeClassifier(grace_period=20)


def _bagged(model):
    return ensemble.BaggingClassifier(model, n_models=2, seed=0)


# Each of River's models, and the keywords that can reach it.
ROUTED = {
    "GaussianNB": (naive_bayes.GaussianNB, ""),
    "tree": (_tree, "w"),
    "bagged trees": (lambda: _bagged(_tree()), "w"),
    "bagged GaussianNB": (lambda: _bagged(naive_bayes.GaussianNB()), ""),
    "bagged NBCD": (lambda: _bagged(red.NBCD(window=20)), "tw"),
    "scaled bagged trees": (lambda: preprocessing.StandardScaler() | _bagged(_tree()), "w"),
    "scaled GaussianNB": (lambda: preprocessing.StandardScaler() | naive_bayes.GaussianNB(), ""),
    "scaled NBCD": (lambda: preprocessing.StandardScaler() | red.NBCD(window=20), "tw"),
    "forest": (lambda: forest.ARFClassifier(n_models=2, seed=0), ""),
    "boosted trees": (lambda: ensemble.AdaBoostClassifier(_tree(), 2, seed=0), "w"),
    "retrained": (lambda: drift.DriftRetrainingClassifier(naive_bayes.GaussianNB()), ""),
    "voting": (lambda: ensemble.VotingClassifier([_tree(), naive_bayes.GaussianNB()]), ""),
    "one against the rest": (lambda: multiclass.OneVsRestClassifier(_tree()), "w"),
}


@pytest.mark.parametrize("make, keywords", ROUTED.values(), ids=ROUTED)
def test_time_and_weight_reach_the_models_that_take_them(make, keywords):
    X, y = red.synth.RotatingGaussians(speed=0.5, variance=1.0, seed=0).to_frame(150)
    t, w = [i**2 for i in range(150)], [1.0 + i % 4 for i in range(150)]
    direct, wrappers = make(), [red.Frozen(make(), 999), red.PerKey(make(), "device")]
    expected = []
    for x, label, own_t, own_w in zip(X.to_dict("records"), y, t, w, strict=True):
        given = {name: {"t": own_t, "w": own_w}[name] for name in keywords}
        expected.append(direct.predict_one(x, **{k: v for k, v in given.items() if k == "t"}))
        direct.learn_one(x, label, **given)
        for wrapper in wrappers:
            assert wrapper.predict_one(x, t=own_t) == expected[-1]
            wrapper.learn_one(x, label, t=own_t, w=own_w)
    found = red.progressive_predictions(make(), X, y, t=t, w=w)
    assert found.tolist()[20:] == expected[20:]
