"""The drift report on streams whose truth is known, and the sample that it rests on."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

from river_extra_drift import NBCD, AdaptiveNBCD, NaiveBayes, limits, load, save, synth
from river_extra_drift._core import movement
from river_extra_drift._kernels import sample

from .helpers import ADAPTIVE, CLASSIFIERS, ROOT, messy_rows


def noise(n_rows, correlation=0.0, n_features=20, seed=0):
    shocks = np.random.default_rng(seed).normal(size=(n_rows, n_features))
    return signal.lfilter([math.sqrt(1 - correlation**2)], [1, -correlation], shocks, axis=0)


def coins(n_rows, share=0.5):
    return (np.random.default_rng(99).random(n_rows) < share).astype(int)


def report_on(X, y, make=NBCD, **options):
    model = make(**options)
    model.learn_many(X, y)
    return model.drift_report()


def count_alarms(model, X, y, start=0):
    alarms = 0
    for row in range(0, len(y), 1000):
        model.learn_many(X[row : row + 1000], y[row : row + 1000])
        alarms += row + 1000 >= start and bool(model.drift_report().drifting)
    return alarms


def sample_of(model):
    return sample.read(model._state.sample, model._n_rows, len(model.classes))


@pytest.mark.parametrize("correlation", [0, 0.8])
@pytest.mark.parametrize("kind", ["numbers", "skewed", "categories", "rare class"])
def test_steady_streams_name_nothing(kind, correlation):
    y = coins(30_000, 0.01 if kind == "rare class" else 0.5)
    X, categorical = noise(30_000, correlation) + y[:, None], None
    if kind == "skewed":
        X = np.exp(2 * X)
    elif kind == "categories":
        X, categorical = np.round(X), list(range(20))
    assert count_alarms(NBCD(categorical=categorical), X, y) <= 1


@pytest.mark.parametrize("day", [24, 288, 1440, 4000])
def test_a_cycle_is_no_drift_after_two_days(day):
    phase = np.arange(20_000) / day % 1
    wave, hour = np.sin(2 * np.pi * phase), np.floor(24 * phase)
    X, y = noise(20_000, n_features=6), coins(20_000)
    X[:, :4] += np.c_[wave, 5 * wave * y, 3 * (phase < 0.3), 0.5 * wave]
    X[:, 4] = X[:, 5] = hour
    assert count_alarms(NBCD(categorical=[5]), X, y, start=2 * day) == 0


def test_classes_that_trade_places_drift_unless_they_do_so_daily():
    X, y = synth.RotatingGaussians(speed=0.1, seed=0).to_frame(12_000)
    assert sorted(report_on(X, y).drifting) == ["x1", "x2"]
    X["t"] = pd.date_range("2026-01-01", periods=12_000, freq="24s")  # a turn takes a day
    assert report_on(X, y, time="t").drifting == []


def test_a_change_in_the_shares_of_the_classes_moves_no_feature():
    y = np.r_[coins(3000, 0.1), coins(500, 0.9)]
    assert report_on(noise(3500) + 3 * y[:, None], y).drifting == []


@pytest.mark.parametrize("make", [NBCD, *ADAPTIVE])
@pytest.mark.parametrize("n_rows", [1500, 6000])
def test_a_shift_of_one_deviation_is_named_within_500_rows(make, n_rows):
    X, y = noise(n_rows, seed=n_rows), np.arange(n_rows) % 2
    X[-500:, 7] -= 1
    report = report_on(X, y, make)
    assert report.drifting == [7]
    changes = [trend.change for trend in report.trends if trend.drifting]
    assert changes == pytest.approx([-1, -1], abs=0.35)


@pytest.mark.parametrize("size", [2, 1000])
def test_a_jump_stays_named_until_it_is_the_usual_level(size):
    X, y, model = noise(20_000, n_features=2), coins(20_000), NBCD()
    X[10_000:, 0] += size
    named = []
    for end in range(250, 20_001, 250):
        model.learn_many(X[end - 250 : end], y[end - 250 : end])
        named += [end - 10_000] if model.drift_report().drifting else []
    assert named[:16] == list(range(250, 4001, 250)) and named[-1] <= 8000


@pytest.mark.parametrize("n_rows", [3000, 40_000])
def test_a_steady_trend_is_named_however_long_it_lasts(n_rows):
    X = noise(n_rows, 0.5)
    X[:, 2] += np.arange(n_rows) / 1000
    assert report_on(X, coins(n_rows)).drifting == [2]


@pytest.mark.parametrize("make", [NBCD, AdaptiveNBCD])
def test_only_the_class_that_moves_is_named_even_if_it_is_rare(make):
    X, y = noise(20_000), coins(20_000, 0.01)
    X[-3000:, 4] += 2 * y[-3000:]
    moving = [trend for trend in report_on(X, y, make).trends if trend.drifting]
    assert [(trend.feature, trend.label) for trend in moving] == [(4, 1)]


def test_a_feature_that_tells_the_classes_apart_outranks_a_larger_idle_shift():
    X, y = noise(5000), coins(5000)
    X[:, 9] += 2 * y
    X[-600:, 9] += 1.2
    X[-600:, 3] += 4
    report = report_on(X, y)
    assert report.drifting == [9, 3]
    assert [line.split()[0] for line in str(report).splitlines()[3:7]] == ["9", "9", "3", "3"]


def test_units_wild_values_and_gaps_change_no_verdict():
    X, y = noise(5000), coins(5000)
    X[-1000:, 1] += 1.5
    X *= np.geomspace(1e-12, 1e12, 20)
    luck = np.random.default_rng(1).random(X.shape)
    X[luck < 0.2], X[luck > 0.998], X[:, 5] = np.nan, 1e30, 7.0
    assert report_on(X, y).drifting == [1]


@pytest.mark.parametrize("make", [NBCD, AdaptiveNBCD])
def test_categories_that_make_way_are_not_mistaken_for_their_heirs(make, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CATEGORIES", 8)
    shops = [f"rare {i}" if is_rare else "usual" for i, is_rare in enumerate(coins(3000))]
    model = make()
    model.learn_many(pd.DataFrame({"shop": shops}), np.zeros(3000, int))
    rows, names = sample_of(model), model._schema.slot_names()
    for age, [slot] in zip(rows.ages, rows.cells, strict=True):
        assert slot == sample.FORGOTTEN or names[int(slot)][1] == shops[-1 - age]
    assert model.drift_report().drifting == []


@pytest.mark.parametrize("n_rows", [64, 1000, 4200, 50_000])
def test_the_sample_holds_true_rows_and_a_quarter_of_the_newest(n_rows, tmp_path):
    model, numbers = NBCD(), np.arange(n_rows)
    model.learn_many(numbers[:, None], numbers % 2)
    save(model, tmp_path / "model.json")
    rows = sample_of(load(tmp_path / "model.json"))
    assert rows.cells[:, 0].tolist() == (n_rows - 1 - rows.ages).tolist()
    assert rows.labels.tolist() == (rows.cells[:, 0] % 2).tolist()
    assert len(rows.ages) == pytest.approx(min((n_rows - 64) / 4, 1024), abs=2)
    assert (rows.ages < 1400).sum() == pytest.approx(min(n_rows - 64, 1400) / 4, abs=1)
    assert rows.ages.max(initial=0) >= min(n_rows - 100, 16_000)
    assert model._state.sample.size == 0 or n_rows > 64


def test_the_curve_is_numpys_and_its_evidence_an_f_test():
    ages = np.arange(240)
    values = np.sin(ages / 90) + noise(24, n_features=1)[ages // 10, 0] / 4
    curve = movement._Curve(movement.Series(ages, values[:, None]).stretches(np.arange(25) * 10.0))
    means = values.reshape(24, 10).mean(axis=1)
    fitted = np.polyval(np.polyfit(range(24), means, 2), range(24)) - means.mean()
    assert curve.fitted[:, 0] == pytest.approx(fitted)
    f = (fitted**2).sum() / 2 / (((means - means.mean() - fitted) ** 2).sum() / 21)
    assert curve.evidence() == pytest.approx([stats.norm.isf(stats.f.sf(f, 2, 21) / 2)])


@pytest.mark.parametrize("make", [NBCD, NaiveBayes, AdaptiveNBCD])
def test_case_58_the_page_is_short_and_the_frame_is_whole(make):
    X = pd.DataFrame(noise(3000, n_features=50)).add_prefix("a long name\n" * 9)
    X["shop"] = [f"shop {i % 500}" for i in range(3000)]
    report = report_on(X, np.arange(3000) % 9, make)
    lines = str(report).splitlines()
    assert len(lines) < 40 and max(map(len, lines)) < 120
    assert len(report.to_frame()) == len(report.trends) == (50 + 500) * 9
    assert f"{len(report.trends) - 32:,} more" in lines[-1]
    assert ("not tested" in lines[1]) == (make is NaiveBayes)


@pytest.mark.parametrize("make", CLASSIFIERS)
def test_json_takes_a_report(make):
    model = make()
    assert json.dumps(model.drift_report().to_dict()) and str(model.drift_report())
    for i, (x, y, _, w) in enumerate(messy_rows(0, n=600)):
        model.learn_one(
            x, y and (y, 1), t=np.datetime64("2026-01-01") + np.timedelta64(i, "h"), w=w
        )
    report = model.drift_report()
    found = json.loads(json.dumps(report.to_dict(), allow_nan=False))
    assert found["time"] == report.time.isoformat() and found["drifting"] == report.drifting
    assert found["priors"]['["class 0", 1]'] == report.priors["class 0", 1]
    assert [own["feature"] for own in found["trends"]] == [own.feature for own in report.trends]


def test_a_sparse_model_says_that_it_lists_no_keys():
    model = AdaptiveNBCD()
    assert "keys" not in str(model.drift_report())
    for i in range(100):
        model.learn_one({f"word {i}": 1, f"word {i + 1}": 1}, i % 2)
    assert "keys, such as words, are not listed" in str(model.drift_report())


@pytest.mark.parametrize("name", ["NBCD", "AdaptiveNBCD"])
def test_a_model_of_format_1_reports_and_starts_its_sample(name):
    model = load(ROOT / "tests" / "saved" / "format_1" / f"{name}.json.gz")
    report = model.drift_report()
    assert report.trends and report.drifting == [] and "not tested" in str(report)
    for i in range(1000):
        model.learn_one({"new": i}, model.classes[i % 2])
    assert model.drift_report().drifting == ["new"]
