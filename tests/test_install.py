"""The package in places other than a developer's checkout."""

import os
import shutil
import subprocess
import sys

from .helpers import ROOT

PROGRAM = """
import sys
import river_extra_drift as red
model = red.NBCD()
model.learn_one({"a": 1.0}, "A")
print(red.__file__, model.predict_one({"a": 2.0}))
print(sorted({"click", "dask", "duckdb", "matplotlib", "pandas", "scipy.stats"} & set(sys.modules)))
"""


def test_it_runs_with_nowhere_to_write_and_imports_no_extra(tmp_path):
    package = tmp_path / "river_extra_drift"
    shutil.copytree(ROOT / package.name, package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in a folder's place stops even the superuser, whom permissions do not.
    for module in list(package.rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    (tmp_path / "home").touch()
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("NUMBA", "XDG"))}
    options = {"cwd": tmp_path, "env": environment | {"HOME": str(tmp_path / "home")}, "text": True}
    output = subprocess.check_output([sys.executable, "-c", PROGRAM], **options)
    assert output.splitlines() == [f"{package / '__init__.py'} A", "[]"]
    assert not list(tmp_path.rglob("*.nbi"))
