"""Saving and loading: whole, exact, atomic, and safe against damaged files."""

import base64
import concurrent.futures
import datetime as dt
import decimal
import enum
import hashlib
import json
import pickle
import subprocess
import sys
import tempfile
import tracemalloc
import zoneinfo
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from river import drift, naive_bayes

import river_extra_drift as red
from river_extra_drift._core import named_arrays
from river_extra_drift.persistence import streaming

from .helpers import ADAPTIVE, MAKERS, ROOT, messy_rows, teach

FIXTURES = Path(__file__).parent / "saved" / "format_1"
MODELS = MAKERS | {
    "noisy LVQ1": lambda: red.LVQ1(noise=0.1, init="random"),
    "binned NBCD": lambda: red.NBCD(
        {"count": 9}, cuts={"late": np.array([-1.5, 0])}, n_windows=None
    ),
    "ADWIN": lambda: red.NBCD(drift_detector=drift.ADWIN(delta=0.5, clock=2)),
    "KSWIN": lambda: red.NBCD(drift_detector=drift.KSWIN(0.2, 20, 5, seed=1)),
    "PageHinkley": lambda: red.NBCD(drift_detector=drift.PageHinkley(5, threshold=8)),
}
CONTINUE = """
import pickle, sys
from river_extra_drift import load
from tests.test_persistence import MODELS, run
models = [load(f"{sys.argv[1]}/{name}.json.gz") for name in MODELS]
pickle.dump([run(model, 150, 300) for model in models], sys.stdout.buffer)
"""


def run(model, start, end, learns=True):
    answers = []
    for x, y, t, w in list(messy_rows(5, wild=False))[start:end]:
        when = None if t is None else dt.datetime(2026, 1, 1, tzinfo=dt.UTC) + dt.timedelta(hours=t)
        answers.append(model.predict_proba_one(x, t=when))
        model.learn_one(x, y if learns else None, t=when, w=w)
    return answers


def test_a_new_process_continues_bit_for_bit(tmp_path):
    expected = []
    for name, make in MODELS.items():
        model = make()
        run(model, 0, 150)
        red.save(model, tmp_path / f"{name}.json.gz")
        expected.append(run(model, 150, 300))
    command = [sys.executable, "-c", CONTINUE, tmp_path]
    assert (
        pickle.loads(subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout)
        == expected
    )


@pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)
def test_an_untaught_model_comes_back_with_its_arguments(make, tmp_path):
    red.save(make(), tmp_path / "model.json")
    loaded = red.load(tmp_path / "model.json")
    assert repr(loaded) == repr(make()) and loaded.predict_proba_one({}) == {}


def test_an_untaught_model_of_format_1_learns_like_a_new_one():
    loaded = red.load(FIXTURES.parent / "format_1_untaught.json.gz")
    assert run(loaded, 0, 50) == run(red.DriftForecastingClassifier(time="t"), 0, 50)


PUBLISHED = ["NBCD", "LVQ1", "NaiveBayes", "Frozen", "PerKey"]


@pytest.mark.parametrize("name", PUBLISHED)
def test_format_1_goes_on_exactly(name):
    expected = json.loads((FIXTURES / "expected.json").read_text())[name]
    model = red.load(FIXTURES / f"{name}.json.gz")
    assert type(model).__name__ == name
    for found, answer in zip(run(model, 150, 170), expected, strict=True):
        assert found == pytest.approx(answer, abs=1e-7)


@pytest.mark.parametrize("kind", ADAPTIVE)
def test_format_1_keeps_all_that_a_self_tuning_model_had_learnt(kind, tmp_path):
    """The answers are release 0.1.0's: before it learns any more, and its log loss as it does."""
    release = json.loads((FIXTURES.parent / "format_1_answers.json").read_text())[kind.__name__]
    red.save(red.load(FIXTURES / f"{kind.__name__}.json.gz"), tmp_path / "model.json")
    model = red.load(tmp_path / "model.json")
    for found, answer in zip(run(model, 150, 300, learns=False), release["answers"], strict=True):
        assert list(found.values()) == pytest.approx(answer, abs=0.002)
    assert log_loss(model) < release["log_loss"] + 0.02


def log_loss(model):
    labels = [y for _, y, _, _ in list(messy_rows(5, wild=False))[150:]]
    pairs = zip(run(model, 150, 300), labels, strict=True)
    return -np.mean([np.log(answer[y]) for answer, y in pairs if y in answer])


@pytest.mark.parametrize("kind", ADAPTIVE)
@pytest.mark.parametrize("n_rows", [1, 10, 17, 64, 75, 100, 290])
def test_young_and_grown_models_continue_bit_for_bit(kind, n_rows, tmp_path):
    model = kind()
    run(model, 0, n_rows)
    red.save(model, tmp_path / "model.json")
    assert run(red.load(tmp_path / "model.json"), n_rows, 300) == run(model, n_rows, 300)


def test_a_young_model_in_a_fleet_keeps_its_labels_and_time_column(tmp_path):
    model = red.PerKey(red.AdaptiveNBCD(time="t", categorical=["c"]), "key", labels=["a", "A"])
    model.learn_many(
        pd.DataFrame({"t": [None, 5, None], "c": [7, 8, 7], "b": 1.5}), ["a", "A", "a"]
    )
    red.save(model, tmp_path / "model.json")
    x, loaded = {"t": 6, "c": 8, "b": 2}, red.load(tmp_path / "model.json")
    assert (loaded.predict_proba_one(x), loaded.last_time) == (model.predict_proba_one(x), 5)


VALUES = [
    *(True, 2**70, -0.5, "é\n", b"\xff", (1, ("a", None)), frozenset([3]), decimal.Decimal("1.10")),
    *(
        np.int8(4),
        np.float32(0.1),
        np.bool_(False),
        np.str_("s"),
        np.datetime64("2026-01-01", "ns"),
    ),
    *(
        dt.date(2026, 1, 2),
        dt.timedelta(1, 2, 3),
        dt.datetime(2026, 1, 3),
        pd.Timestamp("2026-01-04", tz="Asia/Tokyo"),
    ),
    dt.datetime(2026, 10, 25, 2, 30, fold=1, tzinfo=zoneinfo.ZoneInfo("Europe/Berlin")),
]


@pytest.mark.parametrize("value", VALUES, ids=repr)
def test_labels_names_categories_and_keys_keep_their_types(value, tmp_path):
    model = red.PerKey(red.LVQ1(categorical=["c"]), "key")
    model.learn_one({value: 1.0, "c": value, "key": value}, value)
    red.save(model, tmp_path / "model.json")
    [(key, inner)] = red.load(tmp_path / "model.json").models.items()
    assert repr((key, inner.prototypes)) == repr((value, model.models[value].prototypes))


@pytest.mark.parametrize(
    "model, cause",
    [
        (red.Frozen(naive_bayes.GaussianNB(), 5), "GaussianNB cannot be saved"),
        (red.NBCD(drift_detector=drift.DummyDriftDetector()), "DummyDriftDetector cannot be saved"),
        (lambda: teach(red.NBCD(), [(1, enum.Enum("Colour", "RED").RED)]), "Colour"),
    ],
)
def test_what_cannot_be_stored_is_refused(model, cause, tmp_path):
    with pytest.raises(TypeError, match=cause):
        red.save(model() if callable(model) else model, tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("failure", [OSError("No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file(failure, tmp_path, monkeypatch):
    path = tmp_path / "model.json"
    red.save(red.NBCD(), path)
    old, pieces = path.read_bytes(), streaming.pieces

    def write_half(tree):
        yield next(pieces(tree))
        raise failure

    monkeypatch.setattr(streaming, "pieces", write_half)
    with pytest.raises(type(failure)):
        red.save(red.LVQ1(), path)
    assert path.read_bytes() == old and list(tmp_path.iterdir()) == [path]


KILLED_SAVE = """
import os, signal, sys
import river_extra_drift as red
os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
red.save(red.LVQ1(), sys.argv[1])
"""


def test_the_next_save_tidies_up_after_killed_ones(tmp_path):
    path = tmp_path / "model.json"
    red.save(red.NBCD(), path)
    for _ in range(2):
        assert subprocess.run([sys.executable, "-c", KILLED_SAVE, path]).returncode == -9
    assert type(red.load(path)) is red.NBCD and len(list(tmp_path.iterdir())) > 1
    red.save(red.NaiveBayes(), path)
    assert list(tmp_path.iterdir()) == [path]


def test_threads_that_save_at_once_each_write_a_whole_file(tmp_path):
    def save_and_load(window):
        red.save(red.NBCD(window), tmp_path / ("m" * 250))
        return red.load(tmp_path / ("m" * 250)).window

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert set(pool.map(save_and_load, range(1, 41))) <= set(range(1, 41))


@pytest.mark.parametrize("piece", [3, 12, 300])
@pytest.mark.parametrize("indent", [None, 2])
def test_arrays_in_pieces_are_plain_json(piece, indent, tmp_path, monkeypatch):
    model, path = red.PerKey(red.NBCD(), "device"), tmp_path / "model.json"
    run(model, 0, 20)
    model.learn_one({'"data":"': 1.0, "data": 'x"data":"y'}, "data")
    monkeypatch.setattr(named_arrays, "PIECE", piece)
    monkeypatch.setattr(streaming, "_TEXT_PIECE", piece)
    red.save(model, path)
    document = json.loads(path.read_text())
    body = json.dumps(document["model"], separators=(",", ":")).encode()
    assert document["sha256"] == hashlib.sha256(body).hexdigest()
    path.write_text(json.dumps(document, indent=indent))
    assert run(red.load(path), 20, 40) == run(model, 20, 40)


@pytest.mark.parametrize("name", ["model.json", "model.json.gz"])
def test_saving_and_loading_need_little_memory_beyond_the_model(name, tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "scratch_file", tempfile.TemporaryFile)
    model = red.NBCD(n_windows=1000)
    model.learn_many(np.ones((4, 500)), range(4))
    size = 4 * 500 * 1000 * 40
    tracemalloc.start()
    red.save(model, tmp_path / name)
    to_save = tracemalloc.get_traced_memory()[1]
    red.load(tmp_path / name)
    to_load = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert to_save < 0.1 * size and size < to_load < 1.1 * size


def test_saving_keeps_a_files_permissions_and_links(tmp_path):
    path, link = tmp_path / "model.json", tmp_path / "link.json"
    path.touch(0o600)
    link.symlink_to(path)
    red.save(red.NBCD(), link)
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o600 and path.stat().st_size


@pytest.mark.parametrize(
    "name, damage, cause",
    [
        ("m.json", lambda text: text[:-200], "truncated"),
        ("m.json.gz", lambda text: text[:-20], "truncated"),
        ("m.json", lambda text: b"[1]", "not a saved model"),
        ("m.json", lambda text: pickle.dumps(1), "not a saved model"),
        ("m.json", lambda text: text.replace(b'"version": 2', b'"version": 3'), "newer"),
        ("m.json", lambda text: text.replace(b'"window":100', b'"window":101'), "edited"),
    ],
)
def test_a_damaged_file_is_named(name, damage, cause, tmp_path):
    red.save(teach(red.NBCD(), [(1, "A")]), tmp_path / name)
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    with pytest.raises(ValueError, match=cause):
        red.load(tmp_path / name)


def read_array(model, name):
    saved = model["state"]["parts"][name]
    kind = saved["type"] if isinstance(saved["type"], str) else [*map(tuple, saved["type"])]
    shape = [length for _, length in saved["axes"]] or 1
    return np.frombuffer(bytearray(base64.b64decode(saved["data"])), kind).reshape(shape)


def write_array(model, name, values, **changes):
    model["state"]["parts"][name] |= {"data": base64.b64encode(values.tobytes()).decode()} | changes


def overwrite(name, field, value):
    def edit(model):
        values = read_array(model, name)
        (values if field is None else values[field]).flat[-1] = value
        write_array(model, name, values)

    return edit


INDICES = [
    *(("snapshots", field) for field in ("rows", "n_classes")),
    *(("clock.now", field) for field in ("n_spells", "n_settled", "period")),
    ("pool.farthest", None),
    ("experts.recent_prototypes.prototypes", "label"),
    *(("experts.lasting_prototypes.store", field) for field in ("n_used", "cursor")),
    ("experts.trees.asked", None),
    ("experts.trees.header", "n_grown"),
    *((f"history.{name}", None) for name in ("n_added", "labels")),
]
FLOATS = [("pool.weights", None), ("features", "scale"), ("experts.gaussians.factors", None)]
EDITS = {f"{where} {value}": overwrite(*where, value) for where in INDICES for value in (-1, 1000)}
EDITS |= {f"{where} {v}": overwrite(*where, v) for where in FLOATS for v in (np.nan, -np.inf)}
EDITS |= {
    "sparse": lambda model: model["state"].update(is_sparse=True),
    "class": lambda model: model.update({"class": "os.system"}),
    "label": lambda model: model["state"]["labels"].extend("abcdefgh"),
    "repeated label": lambda model: model["state"]["labels"].append("class 0"),
    "fewer labels": lambda model: model["state"]["labels"].pop(),
    "cell": lambda model: model["state"]["cells"].append(model["state"]["cells"][0]),
    "rows": lambda model: model["state"].update(rows=10**9),
    "axis": lambda model: model["state"]["parts"]["means.levels"]["axes"][0].__setitem__(0, "x"),
    "field": lambda model: model["state"]["parts"]["features"]["type"][0].__setitem__(0, "x"),
    "type": lambda model: model["state"]["parts"]["pool.weights"].update(type="O"),
    "short data": lambda model: model["state"]["parts"]["header"].update(data="AAAA"),
    "part": lambda model: model["state"]["parts"].pop("experts.trees.leaves"),
    "vote": lambda model: model["state"]["votes"].__setitem__(0, "oracle.guess"),
    "times": lambda model: model["state"].update(times="lunar"),
}


def load_edited(model, edit, path):
    """Load the model from a file that was edited, and whose checksum was mended."""
    run(model, 0, 150)
    red.save(model, path)
    document = json.loads(path.read_text())
    edit(document["model"])
    body = json.dumps(document["model"], separators=(",", ":")).encode()
    path.write_text(json.dumps(document | {"sha256": hashlib.sha256(body).hexdigest()}))
    return red.load(path)


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_no_wrong_shape_or_index_gets_past_a_mended_checksum(edit, tmp_path):
    with pytest.raises(ValueError, match="damaged or was edited: (?!its checksum)"):
        load_edited(red.DriftForecastingClassifier(), edit, tmp_path / "model.json")


@pytest.mark.parametrize("make", [red.DriftForecastingClassifier, red.NBCD, red.LVQ1])
def test_the_order_of_axes_and_fields_means_nothing(make, tmp_path):
    def reverse_all(model):
        for name, saved in model["state"]["parts"].items():
            values, kind = read_array(model, name).T, saved["type"]
            if not isinstance(kind, str):
                kind = kind[::-1]
                values = values[[field for field, _ in kind]].astype([*map(tuple, kind)])
            write_array(model, name, values, axes=saved["axes"][::-1], type=kind)

    loaded = load_edited(model := make(), reverse_all, tmp_path / "model.json")
    assert run(loaded, 150, 200) == run(model, 150, 200)


def test_a_file_holds_no_spare_capacity_and_no_argument_twice(tmp_path):
    model = teach(red.LVQ1(0.25), [({j: 1.0}, j % 9) for j in range(9)])
    red.save(model, tmp_path / "model.json")
    saved = json.loads((tmp_path / "model.json").read_text())["model"]
    assert read_array(saved, "prototypes").shape == (9, 1, 9) != model._state.prototypes.shape
    assert not set(read_array(saved, "header").dtype.names) & set(saved["arguments"])


def test_infinity_is_refused_where_gaps_may_be(tmp_path):
    with pytest.raises(ValueError, match="not finite"):
        load_edited(red.LVQ1(), overwrite("centre", None, np.inf), tmp_path / "model.json")


def test_a_model_that_has_diverged_does_not_replace_a_good_file(tmp_path):
    model = teach(red.LVQ1(1.0, rule="lvq21", guard=False), [(0, "A"), (1, "B")])
    red.save(model, tmp_path / "model.json")
    teach(model, [(0, "A")] * 1100)
    with pytest.raises(ValueError, match="prototypes holds a number that is not finite"):
        red.save(model, tmp_path / "model.json")
    assert red.load(tmp_path / "model.json").prototypes["B"] == [{"a": 1.0}]


@pytest.mark.parametrize(
    "name, key, value",
    [
        ("ADWIN", "buckets", {"bytes": ""}),
        ("ADWIN", "buckets", {"bytes": "////" * 20}),
        ("ADWIN", "width", 10**6),
        ("KSWIN", "random", [1, 2]),
        ("PageHinkley", "_sum_increase", None),
    ],
)
def test_a_detector_that_river_cannot_read_restarts(name, key, value, tmp_path):
    def edit(model):
        state = model["state"]["detectors"][0]["state"]
        state["dict"] = list((dict(state["dict"]) | {key: value}).items())

    with pytest.warns(UserWarning, match=f"its {name}, so the detector restarts"):
        loaded = load_edited(model := MODELS[name](), edit, tmp_path / "model.json")
    assert run(loaded, 150, 170, learns=False) == run(model, 150, 170, learns=False)
    assert len(run(loaded, 150, 300)[-1]) == 4


def test_a_detector_whose_attributes_river_has_renamed_is_still_saved(tmp_path):
    model = teach(MODELS["PageHinkley"](), [(1, "A"), (5, "B")])
    del model._detectors[0]._x_mean
    red.save(model, tmp_path / "model.json")
    with pytest.warns(UserWarning, match="restarts"):
        assert red.load(tmp_path / "model.json").predict_one({"a": 5}) == "B"
