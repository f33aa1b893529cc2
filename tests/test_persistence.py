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
from river_extra_drift.persistence import streaming

from .helpers import MAKERS, ROOT, messy_rows, teach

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


def run(model, start, end):
    answers = []
    for x, y, t, w in list(messy_rows(5, wild=False))[start:end]:
        when = None if t is None else dt.datetime(2026, 1, 1, tzinfo=dt.UTC) + dt.timedelta(hours=t)
        answers.append(model.predict_proba_one(x, t=when))
        model.learn_one(x, y, t=when, w=w)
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


@pytest.mark.parametrize("name", json.loads((FIXTURES / "expected.json").read_text()))
def test_format_1_opens_whole(name):
    expected = json.loads((FIXTURES / "expected.json").read_text())[name]
    model = red.load(FIXTURES / f"{name}.json.gz")
    assert type(model).__name__ == name
    for found, answer in zip(run(model, 150, 170), expected, strict=True):
        assert found == pytest.approx(answer, abs=1e-5)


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
    monkeypatch.setattr(streaming, "_PIECE", piece)
    monkeypatch.setattr(streaming, "_TEXT_PIECE", piece // 3 * 4)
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
        ("m.json", lambda text: text.replace(b'"version": 1', b'"version": 2'), "newer"),
        ("m.json", lambda text: text.replace(b'"window":100', b'"window":101'), "edited"),
    ],
)
def test_a_damaged_file_is_named(name, damage, cause, tmp_path):
    red.save(teach(red.NBCD(), [(1, "A")]), tmp_path / name)
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    with pytest.raises(ValueError, match=cause):
        red.load(tmp_path / name)


def overwrite(path, byte):
    def edit(model):
        size = len(base64.b64decode(model["state"][path]["data"]))
        model["state"][path]["data"] = base64.b64encode(bytes([byte]) * size).decode()

    return edit


INDEXED = [
    "rungs",
    "pool.reached",
    "prototypes.labels",
    "prototypes.stores",
    "ferns.columns",
    "ferns.header",
]
EDITS = {f"{path} {byte}": overwrite(path, byte) for path in INDEXED for byte in (0x7F, 0xFF)} | {
    "class": lambda model: model.update({"class": "os.system"}),
    "label": lambda model: model["labels"].extend("abcdefgh"),
    "repeated label": lambda model: model["labels"].__setitem__(0, model["labels"][1]),
    "fewer labels": lambda model: model["labels"].pop(),
    "cell": lambda model: model["cells"].append(model["cells"][0]),
    "room": lambda model: model["room"].__setitem__(0, 10**9),
    "shape": lambda model: model["state"]["means.lines"]["shape"].reverse(),
    "short data": lambda model: model["state"]["clock"].update(data="AAAA"),
    "part": lambda model: model["state"].pop("clock"),
    "clock": lambda model: model["clock"].update(kind="lunar"),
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


@pytest.mark.parametrize("buckets", [b"", b"\xff" * 50])
def test_adwin_bytes_that_river_cannot_read(buckets, tmp_path):
    def edit(model):
        state = model["detectors"][0]["state"]["dict"]
        dict(state)["buckets"]["bytes"] = base64.b64encode(buckets).decode()

    with pytest.raises(ValueError, match="does not read the saved buckets"):
        load_edited(MODELS["ADWIN"](), edit, tmp_path / "model.json")
