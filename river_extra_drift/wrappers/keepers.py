"""Models that keep the rows that they answer: finding one, and asking it without that."""

from collections.abc import Iterable, Mapping
from typing import Any

from river import compose

from .._core.routing import probabilities_of
from .._core.values import show, show_all
from .base import Wrapper, layers

# So that an index of few ids is not rebuilt at every few rows.
_LEAST_SPARE_IDS = 10_000


def find_live(model: Any) -> Any:
    """The `Live` that a model is or holds, or None. In a fleet it is the untaught template."""
    keepers = [layer for layer in layers(model) if getattr(layer, "_remembers", False)]
    return keepers[-1] if keepers else None


def past_pipeline(model: Any, x: Any) -> tuple[Any, Any]:
    """A pipeline's last step and the row as it gets there, or any other model and its row."""
    while isinstance(model, compose.Pipeline):
        model, x = model[-1], model.transform_one(x)
    return model, x


def unkept_probabilities(model: Any, x: Any, t: Any) -> dict[Any, float]:
    """The answer of the model inside any `Live`, so that no row is kept and none needs an id."""
    while (live := find_live(model)) is not None:
        model, x = past_pipeline(model, x)
        if model is live and t is None and live._reader.lifts_time:
            t = x.get(live.time)
        model, x = model._route(x) if isinstance(model, Wrapper) else (model._wrapped_model, x)
    return probabilities_of(model, x, t)


def _records(model: Any) -> list[Mapping[Any, Any]]:
    """The waiting and the settled rows, by id, of each `Live` in a model."""
    for layer in layers(model):
        if layer is find_live(layer):
            return [layer._rows.waiting, layer._rows.settled]
        if isinstance(layer, Wrapper) and isinstance(getattr(layer, "models", None), dict):
            return [record for own in layer._members() for record in _records(own)]
    return []


class IdIndex:
    """Under which of a fleet's keys each id has come. It is built when a label first needs it.

    It is not told of the ids that the models forget, so it starts afresh when it has doubled.
    """

    def __init__(self, models: dict[Any, Any]):
        self._models = models
        self._keys: dict[Any, tuple[Any, ...]] | None = None
        self._most_ids = 0

    def add(self, key: Any, ids: Iterable[Any]) -> None:
        if self._keys is not None:
            self._enter(self._keys, key, ids)
            if len(self._keys) > self._most_ids:
                self._keys = None

    @staticmethod
    def _enter(index: dict[Any, tuple[Any, ...]], key: Any, ids: Iterable[Any]) -> None:
        alone = (key,)
        for id in ids:
            if key not in (keys := index.setdefault(id, alone)):
                index[id] = keys + alone

    def _holders(self, id: Any, keys: Iterable[Any]) -> list[Any]:
        keys = (key for key in keys if key in self._models)
        return [key for key in keys if any(id in own for own in _records(self._models[key]))]

    def key_of(self, id: Any) -> Any:
        """The one key whose model knows this id."""
        if self._keys is None:
            self._keys = {}
            for key, model in self._models.items():
                for record in _records(model):
                    self._enter(self._keys, key, record)
            self._most_ids = 2 * len(self._keys) + len(self._models) + _LEAST_SPARE_IDS
        # A row may have been given straight to a key's model.
        keys = self._holders(id, self._keys.get(id, ())) or self._holders(id, self._models)
        if not keys:
            raise KeyError(
                f"no waiting or settled row has the id {show(id)} under any key: it never came, it"
                " was let go, or its id has another type"
            )
        if len(keys) > 1:
            raise ValueError(
                f"the keys {show_all(keys)} each have a row with the id {show(id)}: give the label"
                " to one of them, with models[key].label_one"
            )
        return keys[0]
