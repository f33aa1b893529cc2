"""The examples in the README and the manual run, and print what they say they do."""

import re
import runpy
import shlex
import sys

import pytest

from river_extra_drift.cli import main

from .helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"```(python|sh)\n(.*?)```(?:\n\n```text\n(.*?)```)?", re.DOTALL)
COMMAND = re.compile(r"^(?:uv run )?(river-extra-drift \w+ \S+\.csv[^>#\n]*)", re.MULTILINE)


def write_readings():
    """The file that the commands' examples read."""
    page = (ROOT / "docs" / "command.md").read_text(encoding="utf-8")
    exec(next(code for language, code, _ in BLOCK.findall(page) if language == "python"), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_and_links(page, tmp_path, monkeypatch, capsys):
    text, names = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    monkeypatch.chdir(tmp_path)
    write_readings()
    for language, code, output in BLOCK.findall(text):
        if language == "python":
            capsys.readouterr()
            exec(code, names)
            assert capsys.readouterr().out == output or not output
        for command in COMMAND.findall(code) if language == "sh" else ():
            monkeypatch.setattr(sys, "argv", shlex.split(command))
            main()
            assert capsys.readouterr().out


def test_the_reference_is_up_to_date():
    built = runpy.run_path(ROOT / "docs" / "build_reference.py")["build"]()
    assert (ROOT / "docs" / "reference.md").read_text(encoding="utf-8") == built
