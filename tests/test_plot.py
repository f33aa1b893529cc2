"""The plots draw the numbers that they claim to."""

import io

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from river import compose, evaluate, metrics, naive_bayes

from river_extra_drift import LVQ1, NBCD, AdaptiveNBCD, Decider, Live, PerKey, plot, synth, theory

from .helpers import snapshot, teach

matplotlib.use("Agg")
PUBLISHED = synth.RotatingGaussians.published(seed=0, time="t")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def labelled(ax, label):
    return next(artist for artist in ax.get_children() if artist.get_label() == label)


@pytest.mark.parametrize("make", [naive_bayes.GaussianNB, LVQ1])
def test_a_map_colours_tiles_by_prediction_and_rings_errors(make):
    rows = list(synth.RotatingGaussians(speed=0, variance=0.8, seed=0).take(200))
    model = teach(make(), rows)
    ax = plot.decision_map(model, rows, limits=((-1, 1), (-3, 3)), t=5)
    tiles = ax.collections[0].get_array()
    assert [matplotlib.colors.to_hex(tiles[i, 12]) for i in (-1, 0)] == ["#0072b2", "#e69f00"]
    assert tiles[12, 12, 3] < 0.3 * tiles[0, 12, 3]
    wrong = [[x["x1"], x["x2"]] for x, y in rows if model.predict_one(x) != y]
    assert labelled(ax, "error").get_offsets().tolist() == wrong
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x1", "x2")


def test_discrete_features_have_a_tile_each_and_text_stays_text():
    rows = [({r"$\bad$": c, "z": z}, f"_${c}^$") for c in "uvw" for z in (-1, 0, 1)]
    ax = plot.decision_map(teach(NBCD(cuts={"z": [0.5]}), rows), rows)
    assert ax.collections[0].get_array().shape[:2] == (2, 3)
    assert len(ax.get_legend().get_texts()) == 4
    ax.figure.savefig(io.BytesIO())


def test_panels_and_frames_show_the_model_before_each_block(tmp_path):
    model, rows = NBCD(window=15, time="t"), list(PUBLISHED)
    before = snapshot(model)
    axes = plot.decision_panels(model, PUBLISHED, 15, n_tiles=4)
    errors = sum(
        teach(model.clone(), rows[: i - i % 15]).predict_one(x) != y
        for i, (x, y) in enumerate(rows)
        if i >= 15
    )
    assert sum(len(labelled(ax, "error").get_offsets()) for ax in axes.flat) == errors
    assert axes[0, 0].get_title().startswith("t = 30:") and snapshot(model) == before
    plot.decision_animation(model, rows[:45], 15, n_tiles=4).save(tmp_path / "a.gif", "pillow")
    assert pytest.importorskip("PIL.Image").open(tmp_path / "a.gif").n_frames == 2


@pytest.mark.parametrize("make", [NBCD, AdaptiveNBCD])
def test_class_means_and_forecasts_follow_the_truth(make):
    rows = [({"a": i / 50 + 9 * (i % 2) + (i % 7 - 3) / 10}, i % 2) for i in range(1200)]
    ax = plot.class_means(make(), rows, "a", n_forecasts=4)
    for line in (labelled(ax, "mean of 0"), ax.lines[2]):
        times, levels = np.array(line.get_data())[:, -2:]
        assert levels == pytest.approx(times / 50, abs=0.3)


def test_the_time_line_has_each_features_windows():
    ax = plot.window_timeline(NBCD({"x1": 60, "x2": 45}, time="t"), PUBLISHED)
    widths = [
        [np.ptp(path.vertices[:, 0]) for path in boxes.get_paths()] for boxes in ax.collections
    ]
    assert widths == [[60] * 3, [45] * 4]


def test_prototype_paths_end_at_the_prototypes():
    ax = plot.prototype_paths(LVQ1(time="t"), PUBLISHED)
    end = teach(LVQ1(time="t"), PUBLISHED).prototypes["b"][0]
    assert labelled(ax, "b").get_xydata()[-1].tolist() == [end["x1"], end["x2"]]


def test_learning_curves_draw_lines_and_markers():
    exact, simulated = theory.learning_curve([1, 2, 3]), theory.simulate([2], runs=2)
    ax = pyplot.subplots()[1]
    assert (
        plot.learning_curves(exact, simulated, marked=["plus"], ax=ax) is ax and len(ax.lines) == 5
    )
    assert labelled(ax, "tracking").get_ydata().tolist() == exact.error_tracking.tolist()
    assert ax.lines[1].get_ydata().tolist() == simulated.error_plus.tolist()


def test_rolling_accuracy_is_a_rolling_mean():
    hits = pd.Series(np.random.default_rng(0).choice([0, 1, np.nan], 300))
    ax = plot.rolling_accuracy({"m": hits}, window=20, bayes_error=0.1, alarms=[7])
    assert labelled(ax, "m").get_ydata() == pytest.approx(
        hits.rolling(20, 1).mean().to_numpy(), nan_ok=True
    )
    assert set(labelled(ax, "Bayes rate").get_ydata()) == {0.9}
    assert list(labelled(ax, "drift alarm").get_xdata()) == [7]


def test_accuracy_by_delay_is_rivers():
    stream = synth.RotatingGaussians(speed=0.5, n_samples=400, seed=0)
    timed = [(x, y, {"t": t}) for t, (x, y) in enumerate(stream)]
    ax = plot.accuracy_by_delay({"ours": NBCD(30)}, *stream.to_frame(), [1, 50])
    expected = [
        evaluate.progressive_val_score(timed, NBCD(30), metrics.Accuracy(), delay=d).get()
        for d in (1, 50)
    ]
    assert list(labelled(ax, "ours").get_ydata()) == expected


WRAPPED = {
    "Live": lambda: Live(NBCD(15, time="t"), id="order"),
    "Live with the time": lambda: Live(NBCD(15), id="order", time="t"),
    "Decider": lambda: Decider(Live(NBCD(15, time="t"), id="order"), alert=("a", 0.1)),
    "PerKey": lambda: PerKey(Live(NBCD(15, time="t"), id="order"), "shop"),
    "pipeline": lambda: compose.Discard("z") | Live(NBCD(15, time="t"), id="order"),
}
ORDERS = [({"order": i} | x, y) for i, (x, y) in enumerate(PUBLISHED)]


@pytest.mark.parametrize("name", WRAPPED)
def test_a_map_of_a_live_model_is_the_bare_ones_and_keeps_nothing(name):
    model, bare = (
        teach(WRAPPED[name](), ORDERS[:150]),
        teach(NBCD(15, time="t"), [*PUBLISHED][:150]),
    )
    saved = model[-1] if name == "pipeline" else model
    before = snapshot(saved)
    found = plot.decision_map(model, ORDERS[150:], t=330, n_tiles=5)
    expected = plot.decision_map(bare, [*PUBLISHED][150:], t=330, n_tiles=5)
    assert (found.collections[0].get_array() == expected.collections[0].get_array()).all()
    assert snapshot(saved) == before


def test_histories_look_inside_live_and_decider():
    model, bare = WRAPPED["Decider"](), NBCD(15, time="t")
    before = snapshot(model)
    found, expected = plot.class_means(model, ORDERS, "x1"), plot.class_means(bare, PUBLISHED, "x1")
    assert (found.lines[0].get_xydata() == expected.lines[0].get_xydata()).all()
    assert len(plot.window_timeline(model, ORDERS).collections) == 2
    assert len(plot.prototype_paths(Live(LVQ1(time="t"), id="order"), ORDERS).lines) == 2
    assert plot.decision_panels(model, ORDERS, 100, n_tiles=3)[0, 0].get_xlabel() == "x1"
    assert snapshot(model) == before


def test_labels_that_stop_are_scored_but_not_learnt():
    stream = synth.RotatingGaussians(speed=0.5, n_samples=400, seed=0)
    models = {"River": naive_bayes.GaussianNB(), "live": Live(NBCD(30), id="order")}
    ax = plot.labels_that_stop(models, stream, n_labelled=100, window=50)
    for name, model in {"River": naive_bayes.GaussianNB(), "live": NBCD(30)}.items():
        hits = []
        for i, (x, y) in enumerate(stream):
            time = {"t": i} if name == "live" else {}
            answer = model.predict_one(x, **time)
            hits.append(np.nan if answer is None else float(answer == y))
            if i < 100:
                model.learn_one(x, y, **time)
        expected = pd.Series(hits).rolling(50, 1).mean().to_numpy()
        assert labelled(ax, name).get_ydata() == pytest.approx(expected, nan_ok=True)
    assert list(labelled(ax, "last label").get_xdata()) == [100, 100]
    assert models["live"].n_waiting == 0
    with pytest.raises(ValueError, match="endless"):
        plot.labels_that_stop(models, synth.RotatingGaussians(), 100)
