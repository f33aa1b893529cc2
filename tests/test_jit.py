"""What `_kernels/jit.py` assumes of Numba. `test_install.py` tries its cache in real processes."""

import array
import re
import threading
from typing import NamedTuple

import numba
import numpy as np
import pytest

from river_extra_drift import NBCD
from river_extra_drift._kernels import jit, vectors
from river_extra_drift._kernels.jit import view

from .helpers import ROOT

pytestmark = pytest.mark.skipif(bool(numba.config.DISABLE_JIT), reason="nothing is compiled")


@pytest.fixture(autouse=True)
def no_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


def direct(function, *arguments, allocates=False):
    return jit.compile_direct(function, "test", arguments, allocates)


def test_no_other_file_touches_numba():
    imports = re.compile(r"^\s*(import|from) (numba|llvmlite)", re.MULTILINE)
    sources = (ROOT / "river_extra_drift").rglob("*.py")
    assert [path.name for path in sources if imports.search(path.read_text())] == ["jit.py"]


def test_a_direct_call_takes_any_strides_and_an_integer_for_a_float():
    def corner(matrix, factor):
        return factor * matrix[1, 2]

    matrix = np.arange(12.0).reshape(3, 4)
    compiled = direct(corner, matrix, 1.0)
    assert not isinstance(compiled, numba.core.dispatcher.Dispatcher)
    for form in (matrix, matrix.T, matrix[::2, ::-1], np.broadcast_to(matrix[0], (3, 4))):
        assert compiled(form, 2) == 2 * form[1, 2]


def test_without_the_runtime_a_kernel_cannot_allocate():
    def fresh(length):
        return np.zeros(length).sum()

    assert direct(fresh, 3, allocates=True)(3) == 0
    with pytest.raises(numba.core.errors.NumbaError, match="zeros"):
        jit.compile_direct(fresh, "no runtime", [3], allocates=False)


def test_a_view_shares_the_memory_of_bytes_and_of_pythons_arrays():
    def double(packed, output):
        row = view((len(packed) // 8,), np.float64, packed)
        out = view((2, len(row) // 2), np.float64, output)
        for i in range(len(row)):
            out[i // 2, i % 2] = 2 * row[i]

    packed, output = np.arange(4.0).tobytes(), array.array("d", [0] * 4)
    direct(double, packed, output)(packed, output)
    assert list(output) == [0, 2, 4, 6]


@pytest.mark.parametrize("kind", [np.float32, np.int64, [("a", "<f8"), ("b", "<i8")]])
def test_a_snapshot_is_copied_whatever_its_type(kind):
    def copy(values):
        vectors.copy_first(values, 2)

    values = np.arange(24).reshape(4, 2, 3).astype(kind)
    expected = values[[0, 1, 0, 3]]
    direct(copy, values)(values)
    assert (values == expected).all()


class Parts(NamedTuple):
    absent: None


@jit.kernel
def _only_if_present(part):
    if part is None:
        return 0.0
    return part.no_such_attribute


def test_code_for_an_absent_part_is_not_compiled():
    def call(parts):
        return _only_if_present(parts.absent)

    assert direct(call, Parts(None))(Parts(None)) == 0


def test_a_division_by_zero_raises_nothing():
    def invert(value):
        return 1.0 / value

    assert direct(invert, 0.0)(0.0) == np.inf


def test_each_thread_has_working_memory_of_its_own():
    workspace, found = NBCD()._workspace, []
    thread = threading.Thread(target=lambda: found.append(workspace.parts))
    thread.start()
    thread.join()
    assert found[0][1] is not workspace.parts[1] is workspace.parts[1]
