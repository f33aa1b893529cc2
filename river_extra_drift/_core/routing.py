"""Which of a row's time and weight a River model can be given."""

import functools
import inspect
from typing import Any

from river import base


@functools.cache
def _parameters(kind: Any, method: str) -> tuple[frozenset[str], bool]:
    """The method's named parameters, and whether it takes any others."""
    parameters = inspect.signature(getattr(kind, method)).parameters
    return frozenset(parameters), any(p.kind is p.VAR_KEYWORD for p in parameters.values())


def _members(model: Any) -> list[Any]:
    """The models that a wrapper or an ensemble hands its keywords on to."""
    if isinstance(model, base.Wrapper):
        return [model._wrapped_model]
    if isinstance(model, base.Ensemble):
        return list(model)
    return [model.model] if isinstance(getattr(model, "model", None), base.Estimator) else []


def _takes(model: Any, method: str, keyword: str) -> bool:
    if not hasattr(type(model), method):
        return False
    last_step = base.estimator.unwrap_estimator(model)
    if last_step is not model and method == "learn_one":
        # A pipeline gives each step the keywords that it names, or all of them if it takes any.
        return not _parameters(type(last_step), method)[1] or _takes(last_step, method, keyword)
    kind: Any = type(model)
    names, takes_any = _parameters(kind, method)
    if keyword in names or not takes_any:
        return keyword in names
    if getattr(kind, method) is base.Classifier.predict_one:
        return _takes(model, "predict_proba_one", keyword)
    members = _members(model) if last_step is model else [last_step]
    return all(_takes(member, method, keyword) for member in members)


class Router:
    """Builds the keywords for a model's row methods. As in River, one that it lacks is dropped."""

    __slots__ = ("_takes_time", "_takes_weight")

    def __init__(self, model: Any):
        methods = ("learn_one", "predict_one", "predict_proba_one", "debug_one")
        self._takes_time = tuple(method for method in methods if _takes(model, method, "t"))
        self._takes_weight = _takes(model, "learn_one", "w")

    def keywords(self, method: str, t: Any, w: float = 1.0) -> dict[str, Any]:
        keywords = {"w": w} if w != 1.0 and self._takes_weight else {}
        if t is not None and method in self._takes_time:
            keywords["t"] = t
        return keywords

    def probabilities(self, model: Any, x: Any, t: Any, **kwargs: Any) -> dict[Any, float]:
        """A model's answer. Some of River's only name a label, which then has probability 1."""
        try:
            return model.predict_proba_one(x, **self.keywords("predict_proba_one", t), **kwargs)
        except NotImplementedError:
            label = model.predict_one(x, **self.keywords("predict_one", t), **kwargs)
            return {} if label is None else {label: 1.0}


def probabilities_of(model: Any, x: Any, t: Any) -> dict[Any, float]:
    return Router(model).probabilities(model, x, t)
