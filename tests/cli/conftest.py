import io
import sys

import pytest

from river_extra_drift.cli import main

from .samples import CLEAN


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Runs the command in a folder that holds clean.csv. Returns its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "clean.csv").write_text(CLEAN, encoding="utf-8")

    def call(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        monkeypatch.setattr(sys, "argv", ["river-extra-drift", *map(str, arguments)])
        try:
            main()
            status = 0
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        return (1, out, err + status) if isinstance(status, str) else (status, out, err)

    return call
