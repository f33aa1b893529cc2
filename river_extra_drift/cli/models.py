"""Models from the command line, written as in Python: `NBCD(window=300, forecast="none")`."""

import ast
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from ..adaptive import AdaptiveLVQ, AdaptiveNBCD, DriftForecastingClassifier
from ..lvq import LVQ1
from ..naive_bayes import NBCD, NaiveBayes
from ..wrappers import Frozen, PerKey
from .reading import Table

OURS = (DriftForecastingClassifier, AdaptiveNBCD, AdaptiveLVQ, NBCD, LVQ1, NaiveBayes, Frozen)
PEERS = ("GaussianNB", "RetrainedGaussianNB", "ARFClassifier", "HoeffdingTreeClassifier")
DETECTORS = ("ADWIN", "KSWIN", "PageHinkley")
COMPARED = ("DriftForecastingClassifier", "NBCD", "LVQ1", *PEERS[:3])


class Builder:
    """Builds models for one table. Nothing in a specification is run as code."""

    def __init__(
        self,
        time: Any,
        key: Any,
        categorical: Sequence[Any],
        categories: Sequence[Any],
        labels: Any,
    ):
        self._key, self._categories, self._labels = key, list(categories), labels
        self._columns = {"time": time, "categorical": list(categorical) or None}

    @classmethod
    def for_table(cls, table: Table, labels: Any) -> "Builder":
        roles = table.roles
        if not table.n_labelled:
            raise ValueError(f"the target {roles.target!r} holds no labels")
        # Where the file keeps a label such as "1" as text, that is the one meant.
        texts = {label for label in table.layout.label_counts if isinstance(label, str)}
        labels = labels and [str(label) if str(label) in texts else label for label in labels]
        return cls(roles.time, roles.key, roles.categorical, table.layout.categories, labels)

    def build(self, specification: str) -> Any:
        try:
            tree = ast.parse(specification.strip(), mode="eval").body
        except (SyntaxError, RecursionError):
            raise ValueError(f"--model {specification!r} is not like 'NBCD(window=300)'") from None
        model = self._call(tree)
        if not hasattr(model, "predict_proba_one"):
            raise ValueError(f"--model {specification!r} is not a classifier")
        peer_labels = None if isinstance(model, OURS) else self._labels
        return model if self._key is None else PerKey(model, self._key, peer_labels)

    def _call(self, node: ast.expr) -> Any:
        call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
        wanted, names = (
            ast.unparse(call.func),
            [*(kind.__name__ for kind in OURS), *PEERS, *DETECTORS],
        )
        name = next((name for name in names if name.lower() == wanted.lower()), None)
        if name is None:
            raise ValueError(
                f"there is no model {wanted!r}; choose from {', '.join(names[: -len(DETECTORS)])}"
            )
        kind = self._find(name)
        keywords = {str(keyword.arg): self._value(keyword.value) for keyword in call.keywords}
        valid = [n for n in inspect.signature(kind).parameters if n not in self._columns]
        for argument in keywords.keys() - set(valid):
            cure = (
                f"use --{argument}"
                if argument in self._columns
                else f"it takes {', '.join(valid) or 'none'}"
            )
            raise ValueError(f"{name} takes no argument {argument!r} here: {cure}")
        if kind in OURS and kind is not Frozen:
            keywords = {"labels": self._labels} | keywords | self._columns
        if name in ("ARFClassifier", "HoeffdingTreeClassifier") and self._categories:
            keywords.setdefault("nominal_attributes", self._categories)
        if name == "ARFClassifier":
            keywords.setdefault("seed", 1)
        model = kind(*map(self._value, call.args), **keywords)
        if name.endswith("GaussianNB") and self._categories:
            from river import compose

            return compose.SelectType(float) | model  # it would fail on text
        return model

    def _value(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Call):
            return self._call(node)
        if isinstance(node, ast.Name):  # a bare word saves a layer of quotes in the shell
            return node.id
        if isinstance(node, ast.List):
            return [*map(self._value, node.elts)]
        try:
            return ast.literal_eval(node)
        except ValueError:
            raise ValueError(f"{ast.unparse(node)} is not a number, text, list or dict") from None

    @staticmethod
    def _find(name: str) -> Callable[..., Any]:
        for kind in OURS:
            if kind.__name__ == name:
                return kind
        from river import drift, forest, naive_bayes, tree

        if name == "RetrainedGaussianNB":
            return lambda: drift.DriftRetrainingClassifier(naive_bayes.GaussianNB())
        return next(
            getattr(m, name) for m in (drift, forest, naive_bayes, tree) if hasattr(m, name)
        )
