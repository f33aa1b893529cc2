"""The package, and its cache of compiled code, in places other than a developer's checkout."""

import os
import shutil
import subprocess
import sys

import pytest

from .helpers import ROOT

PACKAGE = ROOT / "river_extra_drift"
PROGRAM = """
import sys
import river_extra_drift as red
from numba.core import event
low, high = {"numbers": (1.0, 9.0), "text": ("p", "q")}[sys.argv[1]]
with event.install_recorder("numba:compile") as compilations:
    model = red.NBCD()
    for a, y in [(low, "A"), (high, "B")] * 3:
        model.learn_one({"a": a}, y)
    print(model.predict_one({"a": low}), model.predict_one({"a": high}))
print("compiled" if compilations.buffer else "cached")
print(red.__file__)
print(sorted({"click", "dask", "duckdb", "matplotlib", "pandas", "scipy.stats"} & set(sys.modules)))
"""


def start(folder, kind="numbers", prelude="", **settings):
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("NUMBA", "XDG"))}
    environment |= {name: str(value) for name, value in settings.items()}
    command = [sys.executable, "-c", prelude + PROGRAM, kind]
    return subprocess.Popen(command, cwd=folder, env=environment, text=True, stdout=subprocess.PIPE)


def finish(process):
    """Whether the run was "compiled" or "cached", the package's file, and the extras imported."""
    answers, *rest = process.communicate()[0].splitlines()
    assert (process.returncode, answers) == (0, "A B")
    return rest


def copy_package(folder):
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(PACKAGE, folder / PACKAGE.name, ignore=ignored)


def test_it_runs_with_nowhere_to_write_and_imports_no_extra(tmp_path):
    package = copy_package(tmp_path)
    # A file in a folder's place stops even the superuser, whom permissions do not.
    for module in list(package.rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    (tmp_path / "home").touch()
    found = finish(start(tmp_path, HOME=tmp_path / "home"))
    assert found == ["compiled", str(package / "__init__.py"), "[]"]
    assert not list(tmp_path.rglob("*.nbc"))


def test_it_runs_from_a_zip(tmp_path):
    copy_package(tmp_path / "source")
    archive = shutil.make_archive(tmp_path / "bundle", "zip", tmp_path / "source")
    runs = [finish(start(tmp_path, HOME=tmp_path, PYTHONPATH=archive)) for _ in range(2)]
    assert [how for how, _, _ in runs] == ["compiled", "cached"]
    assert runs[0][1].startswith(archive)


def test_a_full_cache_costs_only_a_compilation(tmp_path):
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))\n"
    assert finish(start(tmp_path, prelude=no_room, NUMBA_CACHE_DIR=tmp_path))[0] == "compiled"
    assert {file.stat().st_size for file in tmp_path.rglob("*.nbc")} == {1000}


def test_a_change_to_any_kernel_is_compiled_over_the_old_files(tmp_path):
    package = copy_package(tmp_path)
    finish(start(tmp_path))
    files = set(tmp_path.rglob("*.nbc"))
    with open(package / "_kernels" / "nbcd" / "lines.py", "a") as file:
        file.write("# changed\n")
    assert finish(start(tmp_path))[0] == "compiled"
    assert files and set(tmp_path.rglob("*.nbc")) == files


def swap(files):
    """What a race for Numba's own index does: each signature gets another's machine code."""
    contents = [file.read_bytes() for file in files]
    for file, content in zip(files, reversed(contents), strict=True):
        file.write_bytes(content)


def empty_one_and_flip_a_bit(files):
    content = bytearray(files[1].read_bytes())
    content[len(content) // 2] ^= 1
    files[0].write_bytes(b"")
    files[1].write_bytes(content)


@pytest.mark.parametrize("damage", [swap, empty_one_and_flip_a_bit])
def test_cold_processes_at_once_and_a_damaged_cache(tmp_path, damage):
    def run_both():
        processes = [start(tmp_path, k, NUMBA_CACHE_DIR=tmp_path) for k in ("numbers", "text")]
        return [finish(process)[0] for process in processes]

    assert run_both() == ["compiled"] * 2
    assert run_both() == ["cached"] * 2
    files = sorted(tmp_path.rglob("predict_row*.nbc"))
    assert len(files) == 2
    damage(files)
    assert run_both() == ["compiled"] * 2
    assert run_both() == ["cached"] * 2
