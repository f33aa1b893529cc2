"""Which column of a file plays which role, by the user's options and a saved model's memory."""

import dataclasses
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from ..._core.values import show_all
from ...provenance import Reading
from ...wrappers import PerKey, allowed_labels, innermost
from .source import Source

# As pandas names an index that it wrote with no name and then read back, once or several times.
_PANDAS_INDEX = re.compile(r"unnamed: 0(\.\d+)?")


def clean_name(name: Any) -> str:
    return " ".join(unicodedata.normalize("NFC", str(name)).split())


def comparable(name: Any) -> str:
    return clean_name(name).casefold()


@dataclasses.dataclass
class Options:
    """What the user says about the file. Names match in any case."""

    target: str | None = None
    time: str | None = None
    key: str | None = None
    id: str | None = None
    categorical: Sequence[str] = ()
    drop: Sequence[str] = ()
    add: Sequence[str] = ()
    labels: Sequence[Any] | None = None
    na: Sequence[str] = ()
    not_na: Sequence[str] = ()
    decimal: str | None = None
    date_format: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    format: str | None = None


@dataclasses.dataclass
class Saved:
    """What a saved model knows of its columns. By default, there is no such model."""

    reading: Reading = dataclasses.field(default_factory=Reading)
    fixed: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # columns by role
    needs_time: bool = False
    features: Mapping[Any, Any] = dataclasses.field(default_factory=dict)
    categorical: Collection[Any] | None = None  # the model's own argument
    classes: Sequence[Any] = ()
    labels: Collection[Any] | None = None
    keys: Collection[Any] = ()
    exists: bool = False
    is_sparse: bool = False

    @classmethod
    def of(cls, model: Any) -> "Saved":
        template, is_fleet = innermost(model), isinstance(model, PerKey)
        reading = model.provenance.reading if model.provenance else Reading(time=template.time)
        fixed = {"time": reading.time, "key": model.key if is_fleet else None}
        if model.provenance:
            fixed["id"] = reading.id
        needs_time = reading.time is None and model.last_time is not None  # it was taught with t=
        if needs_time:
            del fixed["time"]
        categorical, keys = template.categorical or (), model.models if is_fleet else ()
        known = model.features, categorical, model.all_classes, allowed_labels(model), keys
        return cls(reading, fixed, needs_time, *known, exists=True, is_sparse=model._is_sparse)

    @property
    def names(self) -> list[str]:
        """The columns that a file is expected to have."""
        found = [*self.fixed.values(), *self.reading.features, *self.features, self.reading.target]
        return [str(name) for name in dict.fromkeys(found) if name is not None]


class Roles:
    """Each column under the name that a saved model has for it, or else under the file's."""

    def __init__(self, source: Source, options: Options, saved: Saved, has_target: bool):
        self._source, self._options, self._saved = source, options, saved
        remembered = saved.reading
        self._expected = list(dict.fromkeys([*remembered.features, *saved.features]))
        self._old_names = {
            comparable(name): name
            for name in [
                *self._expected,
                *remembered.drop,
                remembered.target,
                *saved.fixed.values(),
            ]
            if name is not None
        }
        self.places = self._place_names()
        self._names = {comparable(name): name for name in self.places}
        self.time, self.key = self._find_fixed("time"), self._find_fixed("key")
        self.id = self._find_fixed("id", is_needed=has_target)
        index = {n: source.grid.index[p] for n, p in self.places.items() if p in source.grid.index}
        if self.time is None and "time" not in saved.fixed:
            self.time = next((name for name, has_dates in index.items() if has_dates), None)
        if self.time is None and saved.needs_time:
            raise ValueError("the saved model has learnt times: name their column with --time")
        added = [self._find("added", name) for name in options.add]
        self.dropped = [name for name in remembered.drop if name not in added]
        self.dropped += [self._find_dropped(name) for name in options.drop]
        self.categorical = self._find_categorical()
        self.target = self._find_target(index) if has_target else None
        self.roles = [n for n in (self.target, self.time, self.key, self.id) if n is not None]
        if len(set(self.roles)) < len(self.roles):
            raise ValueError("the target, the time, the key and the id must be different columns")

        wanted = {*self._expected, *added, *self.categorical}
        unused = {*self.roles, *self.dropped, *(index.keys() - wanted)}
        # A sparse model does not list its keys, so any column that it was given may be one.
        keys = (remembered.features or self.places) if saved.is_sparse else ()
        read = self.places if has_target else {*saved.features, *keys}
        self.features = [n for n in self.places if n not in unused and n in read]
        self._new = [name for name in self.features if name not in wanted and self._expected]
        dropped = set(self.dropped)
        self.all_features = [
            n for n in dict.fromkeys([*self._expected, *self.features]) if n not in dropped
        ]

    def _place_names(self) -> dict[Any, int]:
        places: dict[Any, int] = {}
        seen: set[str] = set()
        options = self._options
        given = [options.target, options.time, options.key, options.id, *options.categorical]
        wanted = {*self._old_names, *map(comparable, [*given, *options.drop, *options.add])}
        for place, name in enumerate(map(clean_name, self._source.grid.names)):
            is_index = _PANDAS_INDEX.fullmatch(comparable(name)) and comparable(name) not in wanted
            if is_index and all(map(_PANDAS_INDEX.fullmatch, seen)):
                continue
            name = "index" if name == "__index_level_0__" and "index" not in seen else name
            if comparable(name) in seen:
                raise ValueError(f"{self._source.name} has two columns named {name!r}")
            if name:
                seen.add(comparable(name))
                places[self._old_names.get(comparable(name), name)] = place
        return places

    def _find(self, role: str, wanted: Any) -> Any:
        if comparable(wanted) not in self._names:
            raise ValueError(
                f"there is no {role} column {wanted!r}; the columns are {show_all(self.places)}"
            )
        return self._names[comparable(wanted)]

    def _find_fixed(self, role: str, is_needed: bool = True) -> Any:
        """The column of a role that a saved model cannot change."""
        given = getattr(self._options, role)
        wanted = self._saved.fixed.get(role, given)
        if given is not None and (wanted is None or comparable(given) != comparable(wanted)):
            has = f"no {role} column" if wanted is None else f"the {role} column {wanted!r}"
            raise ValueError(f"the saved model has {has}, and cannot take --{role} {given!r}")
        if wanted is None or not (is_needed or given or comparable(wanted) in self._names):
            return None
        return self._find(role, wanted)

    def _find_dropped(self, name: str) -> Any:
        is_old = comparable(name) in self._old_names
        return self._old_names[comparable(name)] if is_old else self._find("drop", name)

    def _find_categorical(self) -> list[Any]:
        saved = self._saved
        chosen = [*saved.reading.categorical, *(saved.categorical or ())]
        for given in self._options.categorical:
            name = self._old_names.get(comparable(given)) or self._find("categorical", given)
            if name in saved.features and saved.features[name] is None:
                raise ValueError(f"the saved model has learnt {name!r} as numbers, not categories")
            chosen.append(name)
        return list(dict.fromkeys(chosen))

    def _find_target(self, index: Collection[Any]) -> Any:
        given, remembered = self._options.target, self._saved.reading.target
        if given is not None and remembered in self.places:
            if self._find("target", given) != remembered:
                raise ValueError(f"the saved model's target is {remembered!r}, not {given!r}")
        elif given is None and remembered is not None and remembered not in self.places:
            raise ValueError(
                f"{self._source.name} lacks the saved model's target {remembered!r}; its columns"
                f" are {show_all(self.places)}. If it has a new name, give that with --target"
            )
        self.is_target_a_guess = given is None and remembered is None
        last = next((name for name in reversed(self.places) if name not in index), "")
        target = self._find("target", next(n for n in (given, remembered, last) if n is not None))
        if target in self._saved.features or (self.is_target_a_guess and target in self.dropped):
            what = "one of the model's features" if target in self._saved.features else "dropped"
            raise ValueError(f"{target!r} is {what}: name the labels with --target")
        return target

    def check_fit(self) -> None:
        """Refuse a file whose features are not the saved model's."""
        name, learnt, dropped = self._source.name, self._saved.features, set(self.dropped)
        if learnt and not self._saved.is_sparse and learnt.keys().isdisjoint(self.features):
            raise ValueError(
                f"{name} has none of the model's features, {show_all(learnt)}; its columns are"
                f" {show_all(self.places)}"
            )
        if not self.features:
            raise ValueError(f"{name} has no feature columns, only {show_all(self.places)}")
        # Where rows leave out keys, keys come and go. One that every row has is no such key.
        optional = self._source.grid.optional
        new = [n for n in self._new if self.places[n] not in optional]
        gone = [n for n in learnt if n not in self.places and n not in dropped]
        if optional and not new:
            return
        differences = []
        if gone:
            differences.append(f"it lacks {show_all(gone)} (to do without, {_each('drop', gone)})")
        if new:
            differences.append(
                f"it has the new {show_all(new)} (to learn from it, {_each('add', new)}; to leave"
                f" it out, {_each('drop', new)})"
            )
        if differences:
            raise ValueError(f"{name} does not fit the saved model: {', and '.join(differences)}")


def _each(option: str, names: Iterable[Any]) -> str:
    first, *others = names
    return f"pass --{option} {str(first)!r}" + (" and so on" if others else "")
