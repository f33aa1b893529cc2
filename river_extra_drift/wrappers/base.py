"""What the classifiers that hold other classifiers share."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from river import base

from .._core.array_model import ArrayModel
from .._core.budget import Budget
from .._core.classifier import BatchClassifier
from .._core.explanations import explanation, format_answer
from .._core.labels import Vocabulary, checked_labels
from .._core.routing import Router, probabilities_of
from .._core.text import jsonable
from .._core.values import check_hashable, check_weight, in_sorted_order
from ..limits import MAX_FEATURES


def innermost(model: Any) -> Any:
    """The model inside any number of this package's wrappers."""
    return innermost(model.model) if isinstance(model, Wrapper) else model


def layers(model: Any) -> Iterator[Any]:
    """A model and those that it wraps, with each pipeline as its last step."""
    model = base.estimator.unwrap_estimator(model)
    yield model
    if isinstance(model, base.Wrapper):
        yield from layers(model._wrapped_model)


def allowed_labels(model: Any) -> Collection[Any] | None:
    """The outermost `labels=` among a model and those that it wraps."""
    model = base.estimator.unwrap_estimator(model)
    if isinstance(model, (Wrapper, ArrayModel)) and model.labels is not None:
        return model.labels
    return allowed_labels(model._wrapped_model) if isinstance(model, base.Wrapper) else None


def time_column(model: Any) -> Any:
    """The `time=` of a model, or of one inside its pipelines, wrappers and ensembles."""
    model = base.estimator.unwrap_estimator(model)
    if isinstance(model, (Wrapper, ArrayModel)) and getattr(model, "time", None) is not None:
        return model.time  # type: ignore[union-attr]
    if isinstance(model, base.Wrapper):
        return time_column(model._wrapped_model)
    names = map(time_column, model if isinstance(model, base.Ensemble) else ())
    return next((name for name in names if name is not None), None)


class Wrapper(base.Wrapper, BatchClassifier):
    """Sends each call on to the model that answers for the row."""

    def __init__(self, model: base.Classifier, labels: Collection[Any] | None):
        if not isinstance(base.estimator.unwrap_estimator(model), base.Classifier):
            raise ValueError(f"model must be a River classifier, not {model!r}")
        self.model = model
        self.labels = checked_labels(labels)
        self._router = Router(model)
        self._vocabulary = Vocabulary(None)
        # River's models cannot be asked for their features.
        is_ours = isinstance(model, BatchClassifier)
        self._foreign_features: dict[Any, None] | None = None if is_ours else {}

    def _members(self) -> Iterable[Any]:
        """The models that learn."""
        return [self.model]

    def _learners(self) -> Iterator[ArrayModel]:
        for member in self._members():
            if isinstance(member, BatchClassifier):
                yield from member._learners()

    def _role_columns(self) -> list[Any]:
        return self.model._role_columns() if isinstance(self.model, BatchClassifier) else []

    def _join(self, labels: Collection[Any] | None, budget: Budget | None) -> None:
        own = allowed_labels(self)
        self._allowed_labels = labels if own is None else own
        self._budget = budget
        for member in self._members():
            self._enlist(member)
        known = [*self._vocabulary.known, *super().all_classes]
        self._vocabulary = Vocabulary(self._allowed_labels, known)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_budget": None}  # it leads to the whole fleet

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._join(self._allowed_labels, None)

    def _enlist(self, member: Any) -> Any:
        if isinstance(last_step := base.estimator.unwrap_estimator(member), BatchClassifier):
            last_step._join(self._allowed_labels, self._budget)
        return member

    @property
    def all_classes(self) -> list[Any]:
        """The labels learnt so far, under any key of a fleet, in sorted order."""
        return super().all_classes or in_sorted_order(self._vocabulary.known)

    @property
    def features(self) -> dict[Any, list[Any] | None]:
        """The features learnt so far: each one's categories, or None where it holds numbers."""
        if self._foreign_features is None:
            return super().features
        return dict(self._foreign_features)

    def _knows_any(self, names: set[Any]) -> bool:
        return super()._knows_any(names) or not names.isdisjoint(self._foreign_features or ())

    def _note_features(self, names: Iterable[Any]) -> None:
        if self._foreign_features is not None and len(self._foreign_features) < MAX_FEATURES:
            self._foreign_features.update(dict.fromkeys(names))

    def _is_new(self, y: Any) -> bool:
        """Whether a label is new. One that may not be learnt is refused."""
        check_hashable(y, "a label")
        if y in self._vocabulary.known:
            return False
        self._vocabulary.check([y])
        return True

    @property
    def _wrapped_model(self) -> base.Classifier:
        return self.model

    def __repr__(self) -> str:
        # River spells out the arguments of its own models only.
        inner = repr(self.model).replace("\n", "\n  ")
        return super().__repr__().replace(f"model={self.model}\n", f"model={inner}\n", 1)

    def _route(self, x: dict[Any, Any]) -> tuple[Any, dict[Any, Any]]:
        return self.model, x

    def predict_proba_one(
        self, x: dict[Any, Any], t: Any = None, **kwargs: Any
    ) -> dict[Any, float]:
        """Each class's probability, from the model that answers for this row."""
        model, x = self._route(x)
        if t is None and not kwargs:
            return model.predict_proba_one(x)
        return model.predict_proba_one(x, **self._router.keywords("predict_proba_one", t), **kwargs)

    def predict_one(self, x: dict[Any, Any], t: Any = None, **kwargs: Any) -> Any:
        """The label from the model that answers for this row."""
        model, x = self._route(x)
        return model.predict_one(x, **self._router.keywords("predict_one", t), **kwargs)

    def debug_one(self, x: dict[Any, Any], t: Any = None, **kwargs: Any) -> str:
        """The model's own explanation, or its probabilities if it has none."""
        model, row = self._route(x)
        if hasattr(model, "debug_one"):
            return model.debug_one(row, **self._router.keywords("debug_one", t), **kwargs)
        return format_answer(probabilities_of(model, row, t))

    def explain_one(self, x: dict[Any, Any], t: Any = None, **kwargs: Any) -> dict[str, Any]:
        """The model's own explanation as plain data, or only its answer if it has none."""
        model, row = self._route(x)
        if hasattr(model, "explain_one"):
            return model.explain_one(row, **self._router.keywords("predict_one", t), **kwargs)
        prediction = model.predict_one(row, **self._router.keywords("predict_one", t), **kwargs)
        return jsonable(explanation(prediction, probabilities_of(model, row, t)))


def has_weight(w: Any) -> bool:
    return w == 1.0 or check_weight(w) > 0


def observe(model: Any, x: dict[Any, Any], t: Any) -> None:
    """Show a row with no label to a model of ours. River's would learn None as a class."""
    if isinstance(model, BatchClassifier):
        model.learn_one(x, None, t=t)  # type: ignore[arg-type, call-arg]
