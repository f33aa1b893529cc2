"""Learning vector quantisation."""

from collections.abc import Collection
from math import nan
from typing import Any

import numpy as np

from ._core.arguments import check_choice, check_count, check_flag, check_number, check_seed
from ._core.compiled import CompiledClassifier
from ._core.encoding import pack_slowly
from ._core.explanations import Explanation, explanation, feature_entry, format_distances
from ._core.text import jsonable
from ._kernels import lvq as kernels
from ._kernels.common import Index, Sizes
from ._kernels.lvq import one_hot
from ._kernels.lvq.state import RULES, blueprint, configure
from .report import DriftReport, Trend

MAX_PROTOTYPES = 10_000


class LVQ1(CompiledClassifier):
    """Learning vector quantisation: the nearest prototype's class wins.

    Each row pulls the winning prototype closer if its class is right, and pushes it away if not.
    Distances are Euclidean, with categories one-hot, so features should have comparable scales.
    For probabilities, each class is a round Gaussian about its nearest prototype. A rare class's
    is lowered by its share, so it can be the nearest without being the likeliest.

    Parameters
    ----------
    learning_rate
        The share of the way to a row that a prototype moves (eta / N in the theory).
    weight_decay
        The share by which every prototype shrinks towards the origin at each step (gamma / N).
    noise
        The standard deviation added to every coordinate at each step (sqrt(nu) / N).
    rule
        `"lvq1"` moves the winner. `"lvq_plus"` moves it only when it is right. `"lfm"` learns from
        mistakes only, moving the right class closer and the winner away. `"lvq21"` always moves
        both the right class and its nearest rival.
    n_prototypes
        The number of prototypes of each class.
    init
        `"data"` starts prototypes on their class's first rows, and `"random"` near the origin.
    seed
        Seeds the noise and a random start.
    guard
        Cap each step, and restart a prototype that has left the recent rows' range on its class's
        next row. False is the exact rule, which diverges on many streams with several classes, and
        loses a prototype for good to one wild value.
    time
        The name of a time column, which is left out of the features.
    categorical
        The names of features whose numbers are categories.
    labels
        The labels that are allowed. None allows any that does not look like a slip for another.

    Examples
    --------
    >>> from river_extra_drift import LVQ1
    >>> model = LVQ1(learning_rate=0.5)
    >>> for a, y in [(0.0, "low"), (10.0, "high"), (2.0, "low")]:
    ...     model.learn_one({"a": a}, y)
    >>> model.prototypes
    {'high': [{'a': 10.0}], 'low': [{'a': 1.0}]}
    >>> model.predict_one({"a": 7.0})
    'high'

    References
    ----------
    [^1]: Biehl, Abadi, Göpfert and Hammer, Prototype-based classifiers in the presence of concept
    drift: A modelling framework, arXiv:1903.07273.
    """

    _family = kernels.FAMILY

    def __init__(
        self,
        learning_rate: float = 0.05,
        weight_decay: float = 0.0,
        noise: float = 0.0,
        rule: str = "lvq1",
        n_prototypes: int = 1,
        init: str = "data",
        seed: int | None = None,
        guard: bool = True,
        time: Any = None,
        categorical: Collection[Any] | None = None,
        labels: Collection[Any] | None = None,
    ):
        check_number("learning_rate", learning_rate, 0, 1, above=True)
        check_number("weight_decay", weight_decay, 0, 1)
        check_number("noise", noise, 0, 1e50)
        check_choice("rule", rule, RULES)
        check_count("n_prototypes", n_prototypes, 1, MAX_PROTOTYPES)
        check_choice("init", init, ("data", "random"))
        check_seed(seed)
        check_flag("guard", guard)
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.noise = noise
        self.rule = rule
        self.n_prototypes = n_prototypes
        self.init = init
        self.seed = seed
        self.guard = guard
        super().__init__(time, categorical, horizon=1, labels=labels)

    @property
    def _allocates(self) -> bool:
        return bool(self.noise) or self.init == "random"

    def _blueprint(self, index: Index, capacity: Sizes) -> Any:
        rng = np.random.default_rng(self.seed) if self._allocates else None
        return blueprint(index, capacity, self.n_prototypes, rng)

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"learning_rate", "weight_decay", "rule", "guard"}

    def _configure(self) -> None:
        super()._configure()
        rates = self.learning_rate, self.weight_decay, self.noise
        configure(self._state, *rates, self.rule, self.init, self.guard)

    def _forget_slots(self, slots: np.ndarray) -> None:
        if self._state.one_hot is not None:
            one_hot.recount(self._state, self._state.one_hot, self._schema.slot_columns[slots[0]])

    def predict_one(self, x: dict[Any, Any], t: Any = None) -> Any:  # type: ignore[override]
        """The nearest prototype's label, or None before any learning. Ties go to the first."""
        pack, predict_row = self._pack, self._entries.predict_row
        row = pack(x) or pack_slowly(self._schema, x)[0]
        t = self._given_time(x, t)
        moment = nan if t is None else self._read_time(t)
        (work, output), classes = self._workspace.parts, self._classes
        winner = predict_row(self._state, work, row, moment, output)
        return classes[winner] if classes else None

    def _coordinates(self, label: Any) -> np.ndarray:
        """A class's prototypes, by slot."""
        state, k, schema = self._state, self._schema.labels[label], self._schema
        started = state.prototypes[k, : state.classes[k].n_started]
        dense = np.where(np.isnan(started), state.centre, started)
        if state.one_hot is None:
            return dense[:, : schema.sizes.slots]
        is_category = state.index.columns["n_categories"][schema.slot_columns] > 0
        categories = one_hot.positions(state, state.one_hot, k)
        return np.where(is_category, categories, dense[:, schema.slot_columns])

    @property
    def prototypes(self) -> dict[Any, list[dict[Any, Any]]]:
        """Each class's prototypes, as rows. A categorical feature holds a dict by category."""
        slots = self._schema.slot_names()

        def as_row(coordinates: list[float]) -> dict[Any, Any]:
            row: dict[Any, Any] = {}
            for slot, (name, category) in slots.items():
                if category is None:
                    row[name] = coordinates[slot]
                else:
                    row.setdefault(name, {})[category] = coordinates[slot]
            return row

        return {k: [*map(as_row, self._coordinates(k).tolist())] for k in self._classes}

    def explain_one(self, x: dict[Any, Any], t: Any = None) -> dict[str, Any]:
        """Why a row gets its prediction, as plain data that `json.dumps` takes.

        `prototypes` holds each class's nearest. Each of the `features` has the `squared_distances`
        that it adds to those, and as `scores` how far each falls short of the least.
        """
        return jsonable(self._explain(x, t))

    def debug_one(self, x: dict[Any, Any], t: Any = None) -> str:
        """A table of what each feature adds to the squared distance of each class's nearest
        prototype."""
        return format_distances(self._explain(x, t))

    def _explain(self, x: dict[Any, Any], t: Any) -> Explanation:
        if not (classes := self._classes):
            return explanation(None, {})
        all_terms = kernels.distance_terms(self._state, self._read_query(x, t)[0])
        nearest, by_class, priors = [], [], {}
        for label in classes:
            k = self._schema.labels[label]
            terms = all_terms[k, : self._state.classes[k].n_started]
            p = int(terms.sum(axis=1).argmin())
            entry = {"prototype": p, "label": label, "values": self._main_values(label, p)}
            nearest.append(entry | {"squared_distance": float(terms[p].sum())})
            by_class.append(terms[p])
            priors[label] = 0.0 - float(self._state.classes[k].rarity)
        features = [
            feature_entry(name, x.get(name), classes, -squares)
            | {"squared_distances": dict(zip(classes, squares.tolist(), strict=True))}
            for name, squares in zip(self._schema.columns, np.transpose(by_class), strict=True)
        ]
        answer = self.predict_proba_one(x, t)
        return explanation(self.predict_one(x, t), answer, features, priors, prototypes=nearest)

    def _main_values(self, label: Any, p: int) -> dict[Any, Any]:
        """A prototype as a row, with each categorical feature's largest category."""
        schema, coordinates = self._schema, self._coordinates(label)[p].tolist()
        values = dict.fromkeys(schema.columns)
        names = list(schema.columns)
        for slot, j in enumerate(schema.slot_columns):
            values[names[j]] = coordinates[slot]
        for name, table in schema.tables.items():
            values[name] = max(table, key=lambda category: coordinates[table[category]])
        return values

    def drift_report(self) -> DriftReport:
        """The mean of each class's prototypes and its recent share. LVQ1 estimates no speeds."""
        levels = {label: self._coordinates(label).mean(axis=0) for label in self._classes}
        trends = [
            Trend(name, category, label, float(levels[label][slot]))
            for slot, (name, category) in self._schema.slot_names().items()
            for label in self._classes
        ]
        shares = {
            k: float(self._state.classes[self._schema.labels[k]].share) for k in self._classes
        }
        priors = {label: share / sum(shares.values()) for label, share in shares.items()}
        memory = len(shares) * self.n_prototypes / self.learning_rate
        return self._report(trends, priors, dict.fromkeys(self._schema.columns, memory))
