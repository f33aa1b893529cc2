"""The generators against their closed forms."""

import datetime as dt
import itertools

import numpy as np
import pytest
from river import datasets, dummy, evaluate, metrics
from scipy import special, stats

from river_extra_drift import progressive_predictions, schedules, synth

STREAMS = {
    "gaussians": lambda **k: synth.RotatingGaussians(speed=0.5, n_classes=5, n_features=3, **k),
    "blocks": lambda **k: synth.RotatingGaussians(speed=2, block_size=15, **k),
    "hyperplane": lambda **k: synth.RotatingHyperplane(noise=0.1, n_features=3, **k),
    "prior": lambda **k: synth.PriorDrift(schedules.Periodic(0.9, 300), n_features=5, **k),
    "variances": lambda **k: synth.PriorDrift(0.3, 6, lambda a: 1 + a / 999, (0.3, 0.8), **k),
    "diffusion": lambda **k: synth.PriorDrift(n_features=6, delta=0.3, **k),
    "class": synth.ClassDrift,
    "covariate": synth.CovariateDrift,
}
every_stream = pytest.mark.parametrize("make", STREAMS.values(), ids=STREAMS)


@pytest.mark.parametrize(
    "make", [*STREAMS.values(), synth.Transactions], ids=[*STREAMS, "transactions"]
)
def test_iterators_are_seeded_and_independent(make):
    stream = make(seed=1)
    pairs = list(itertools.islice(zip(stream, stream, strict=True), 50))
    assert [a for a, _ in pairs] == [b for _, b in pairs] == list(make(seed=1).take(50))
    assert pairs[0][0] != next(iter(make(seed=2)))
    assert isinstance(stream, datasets.base.SyntheticDataset) and "seed" in repr(stream)


@every_stream
@pytest.mark.parametrize("backend", ["pandas", "polars"])
def test_a_frame_holds_the_rows_of_the_iterator(make, backend):
    stream = make(seed=3, time="t", n_samples=5000)
    X, y = stream.to_frame(backend=backend)
    rows = X.to_dict("records") if backend == "pandas" else X.to_dicts()
    assert list(zip(rows, y.to_list(), strict=True)) == list(stream)


@every_stream
def test_the_true_probabilities_are_calibrated_and_reach_the_bayes_error(make):
    stream, n = make(seed=4), 6000
    truths = [(stream.probabilities(x, i), y) for i, (x, y) in enumerate(stream.take(n))]
    bayes = np.mean([stream.bayes_error(i) for i in range(0, n, 20)])
    margin = 4 * (bayes * (1 - bayes) / n) ** 0.5
    assert np.mean([max(p, key=p.get) != y for p, y in truths]) == pytest.approx(bayes, abs=margin)
    assert np.mean([1 - max(p.values()) for p, _ in truths]) == pytest.approx(bayes, abs=margin)


def test_the_published_blocks():
    stream = synth.RotatingGaussians.published(seed=0, time="t")
    X, y = stream.to_frame()
    assert X["t"].tolist() == np.repeat(np.arange(0, 361, 30), 15).tolist()
    assert set((y == "a").groupby(X["t"]).sum()) == {7, 8}
    assert stream.bayes_error() == pytest.approx(stats.norm.cdf(-(0.2**-0.5)))


def test_gaussians_turn_clockwise_from_the_second_axis():
    X, y, _ = synth.RotatingGaussians(speed=90 / 5000, block_size=5000, seed=0).to_arrays(10_000)
    assert X[:5000][y[:5000] == "a"].mean(axis=0) == pytest.approx([0, 1], abs=0.04)
    assert X[5000:][y[5000:] == "a"].mean(axis=0) == pytest.approx([1, 0], abs=0.04)
    assert X[5000:][y[5000:] == "b"].var(axis=0) == pytest.approx([0.2, 0.2], abs=0.02)


@pytest.mark.parametrize("degrees, label", [(500, "a"), (-135, "b"), (45, "a")])
def test_the_hyperplane_is_right_at_any_angle(degrees, label):
    assert synth.RotatingHyperplane(speed=degrees).probabilities({"x1": 1, "x2": 0}, 1)[label] == 1


def test_the_prior_follows_its_schedule():
    _, y, _ = synth.PriorDrift(schedules.Sudden(0.75, 1000), n_features=10, seed=0).to_arrays(
        20_000
    )
    assert (y == 1).reshape(2, -1).mean(axis=1) == pytest.approx([0.75, 0.25], abs=0.02)


def test_diffusing_centres_stay_orthonormal_and_forget_their_past():
    stream = synth.PriorDrift(n_features=1000, delta=0.5, seed=0)
    late, start = stream.centres(2000), stream.centres(0)
    assert late @ late.T == pytest.approx(np.eye(2), abs=1e-10)
    assert np.diag(late @ start.T) == pytest.approx(np.exp([-1, -1]), abs=0.1)


def test_class_drift_changes_only_the_labels():
    X, y, _ = synth.ClassDrift(at=5000, seed=0).to_arrays(10_000)
    assert (y == "b").reshape(2, -1).mean(axis=1) == pytest.approx([0.5, 0.25], abs=0.03)
    assert stats.kstest(X[5000:].ravel(), stats.uniform(-1, 2).cdf).pvalue > 0.01


@pytest.fixture(scope="module")
def payments():
    stream = synth.Transactions(seed=5)
    return stream, *stream.to_frame(50_000, label_time="known")


@pytest.mark.parametrize("backend", ["pandas", "polars"])
def test_payments_are_the_same_however_they_are_asked_for(backend):
    stream = synth.Transactions(n_samples=5000, seed=3, time="at", id="key")
    X, y = synth.Transactions(seed=3, time="at", id="key").to_frame(9000, backend, "known")
    if backend == "pandas":
        rows = X.astype(object).where(X.notna(), None).to_dict("records")
    else:
        rows = X.to_dicts()
    delays = [row.pop("known") - row["at"] for row in rows]
    pairs = list(stream)
    assert pairs == list(zip(rows, y.to_list(), strict=True))[:5000]
    assert [stream.delay(*pair) for pair in pairs[:300]] == delays[:300]
    fraud = [stream.probabilities(x)["fraud"] for x, _ in pairs[:300]]
    assert fraud == pytest.approx(stream.fraud_probabilities(X)[:300])
    assert stream.to_frame(0, backend)[0].shape == (0, 9)


def test_payments_look_like_a_raw_table(payments):
    _, X, _ = payments
    assert X["time"].is_monotonic_increasing and X["id"].is_unique
    assert (X["time"].max() - X["time"].min()).days == 199
    assert X[["category", "distance"]].isna().mean().tolist() == pytest.approx([0.05] * 2, abs=0.01)
    fuel = np.log(X["amount"][X["category"] == "fuel"])
    assert stats.kstest(fuel, stats.norm(np.log(40)).cdf).pvalue > 0.01
    assert X["merchant"].nunique() > 3000 and X["merchant"].value_counts().iloc[0] > 500
    assert (~X["merchant"].duplicated())[-5000:].sum() > 100
    assert "id" not in next(iter(synth.Transactions(id=None)))[0]


def test_the_probabilities_of_fraud_are_calibrated(payments):
    stream, X, y = payments
    p = stream.fraud_probabilities(X)
    for rows in np.array_split(p.argsort(), 10):
        deviation = (p[rows] * (1 - p[rows])).sum() ** 0.5
        assert (y[rows] == "fraud").sum() == pytest.approx(p[rows].sum(), abs=4 * deviation)


@pytest.mark.parametrize("share", [0.002, 0.03, 0.5])
def test_frauds_have_their_share_in_the_long_run(share):
    streams = [synth.Transactions(share, seed=seed) for seed in range(20)]
    means = [stream.fraud_probabilities(stream.to_frame(3500)[0]).mean() for stream in streams]
    assert np.mean(means) == pytest.approx(share, rel=0.12)


@pytest.mark.parametrize(
    "change, added",
    [
        ({"amount": 10 * np.e}, 0.6),
        ({"channel": "online"}, 0),
        ({"region": "abroad"}, 0),
        ({"channel": "online", "region": "abroad"}, 2),
        ({"card_age": 5}, 1),
        ({"time": dt.datetime(2024, 1, 5, 3)}, 1.2),
        ({"time": dt.datetime(2024, 1, 6, 12)}, 0.6),
    ],
)
def test_each_cause_adds_to_the_log_odds_of_fraud(payments, change, added):
    stream, X, _ = payments
    friday_noon = dt.datetime(2024, 1, 5, 12)
    plain = X[:100].assign(time=friday_noon, amount=10, channel="chip", region="home", card_age=99)
    before, after = map(stream.fraud_probabilities, (plain, plain.assign(**change)))
    assert np.median(special.logit(after) - special.logit(before)) == pytest.approx(added)


def test_the_compromised_merchants_change(payments):
    stream, X, _ = payments
    plain = X.drop_duplicates("merchant").assign(amount=10, channel="chip", card_age=99)
    first, next_day, much_later = (
        (p := stream.fraud_probabilities(plain.assign(time=dt.datetime(2024, *day)))) > 2 * p.min()
        for day in [(1, 1), (1, 2), (3, 1)]
    )
    assert [first.mean(), much_later.mean()] == pytest.approx([0.03, 0.03], abs=0.01)
    assert next_day[first].mean() > 0.9 and much_later[first].mean() < 0.1


def test_chargebacks_come_before_the_wait_is_over(payments):
    _, X, y = payments
    days = (X["known"] - X["time"]) / dt.timedelta(days=1)
    assert set(days[y == "ok"]) == {30}
    assert stats.kstest(days[y == "fraud"], stats.beta(2, 4, scale=30).cdf).pvalue > 0.01


@pytest.mark.parametrize("backend", ["pandas", "polars"])
def test_river_and_label_times_give_one_order_of_events(backend):
    stream = synth.Transactions(0.3, wait=1, n_samples=800, seed=0)
    steps = evaluate.iter_progressive_val_score(
        stream,
        dummy.NoChangeClassifier(),
        metrics.Accuracy(),
        moment="time",
        delay=stream.delay,
        yield_predictions=True,
    )
    X, y = stream.to_frame(backend=backend, label_time="known")
    found = progressive_predictions(
        dummy.NoChangeClassifier(), X, y, moment="time", label_time="known"
    ).to_list()
    found = [label if isinstance(label, str) else None for label in found]
    as_answered = np.argsort(X["known"].to_numpy(), kind="stable")
    assert [step["Prediction"] for step in steps] == [found[i] for i in as_answered]


@pytest.mark.parametrize(
    "make, cause",
    [
        (lambda: synth.RotatingGaussians(n_classes=1), "n_classes"),
        (lambda: synth.PriorDrift(1.5), "prior"),
        (lambda: synth.PriorDrift(n_features=3, delta=1), "at least 4"),
        (lambda: synth.PriorDrift(variance=lambda a: 1 - a).to_arrays(500), "variance at alpha"),
        (lambda: synth.ClassDrift().to_frame(), "n_rows"),
        (lambda: synth.Transactions(fraud_share=0), "fraud_share"),
        (lambda: synth.Transactions(wait=-1), "wait"),
        (lambda: synth.Transactions(time=None), "time must name"),
        (lambda: synth.Transactions(id="time"), "id='time' is already"),
        (lambda: synth.Transactions().to_frame(), "n_rows"),
        (lambda: synth.Transactions().to_frame(5, label_time="amount"), "label_time='amount'"),
        (lambda: synth.Transactions().delay({}, True), "'fraud', 'ok'"),
        (lambda: schedules.Linear(0.8, 20, 20), "end"),
    ],
)
def test_bad_settings_are_named(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
