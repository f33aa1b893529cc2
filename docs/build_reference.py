"""Writes docs/reference.md from the docstrings: python docs/build_reference.py"""

import inspect
import re
from pathlib import Path
from typing import Any

import river_extra_drift as red

CLASSIFIERS = ("DriftForecastingClassifier", "AdaptiveNBCD", "AdaptiveLVQ", "NBCD", "LVQ1")
FOR_SAVING = ("to_state", "from_state", "saved_blocks", "vote_names")  # no user needs them
SECTIONS = {
    "Classifiers": (red, [*CLASSIFIERS, "NaiveBayes", "Frozen", "PerKey", "Live", "Decider"]),
    "Functions and reports": (
        red,
        [
            "progressive_predictions",
            "feature_importance",
            "save",
            "load",
            "DriftReport",
            "LiveReport",
            "Shift",
        ],
    ),
    "schedules": (red.schedules, ["Linear", "Sudden", "Periodic"]),
} | {
    name: (getattr(red, name), getattr(red, name).__all__)
    for name in ("synth", "theory", "plot", "cluster")
}


def signature(thing: Any) -> str:
    if isinstance(thing, property) or (inspect.isclass(thing) and issubclass(thing, Exception)):
        return ""
    parameters = inspect.signature(thing).parameters.values()
    return (
        f"({', '.join(str(p.replace(annotation=p.empty)) for p in parameters if p.name != 'self')})"
    )


def as_markdown(docstring: str) -> str:
    text, *sections = re.split(r"\n(\w+)\n-{3,}\n", docstring)
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            text += f"\n```pycon\n{body.strip()}\n```\n"
        elif title in ("Parameters", "Attributes", "Raises"):
            items = re.findall(r"^(\S.*)\n((?:    .*\n?)+)", body, re.MULTILINE)
            text += f"\n{title}:\n\n" + "".join(
                f"- `{n}`: {' '.join(d.split())}\n" for n, d in items
            )
        else:
            text += f"\n{title}: {body.replace('[^1]: ', '').strip()}\n"
    return text.strip()


def members(kind: type, described: set[Any]) -> list[str]:
    """The class's own public methods and properties, less those of an earlier class."""
    parts = []
    for name, member in inspect.getmembers(kind):
        source = getattr(member, "fget", getattr(member, "__func__", member))
        is_ours = inspect.isfunction(source) and source.__module__.startswith(red.__name__)
        if (
            is_ours
            and not name.startswith("_")
            and name not in FOR_SAVING
            and source not in described
        ):
            described.add(source)
            parts += [f"#### `{name}{signature(member)}`", as_markdown(inspect.getdoc(member))]
    return parts


def build() -> str:
    parts = ["# API reference", "Built from the docstrings by `docs/build_reference.py`."]
    parts.append("A method that several classes share is described under the first of them.")
    described: set[Any] = set()
    for title, (module, names) in SECTIONS.items():
        parts.append(f"## {title}")
        for name in sorted(names, key=lambda name: name != "DriftStream"):
            thing = getattr(module, name)
            parts += [
                f"### {name}",
                f"`{name}{signature(thing)}`",
                as_markdown(inspect.getdoc(thing)),
            ]
            parts += members(thing, described) if inspect.isclass(thing) else []
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(build(), encoding="utf-8")
