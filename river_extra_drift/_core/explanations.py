"""The one shape of every classifier's explanation, and the tables that `debug_one` makes of it.

An explanation holds the user's own labels and values. `explain_one` passes it through `jsonable`.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .text import UNTAUGHT, format_probabilities, format_table

Explanation = dict[str, Any]
Entry = dict[str, Any]  # a feature, an expert or a prototype


def explanation(
    prediction: Any,
    probabilities: dict[Any, float],
    features: Iterable[Entry] = (),
    priors: dict[Any, float] | None = None,
    experts: Iterable[Entry] = (),
    prototypes: Iterable[Entry] = (),
) -> Explanation:
    """The features are ranked: the one that sets the classes furthest apart comes first."""
    return {
        "prediction": prediction,
        "probabilities": probabilities,
        "features": sorted(features, key=lambda feature: min(feature["scores"].values())),
        "priors": priors or {},
        "experts": list(experts),
        "prototypes": list(prototypes),
    }


def scores_by_class(classes: Sequence[Any], scores: np.ndarray) -> dict[Any, float]:
    """The class that is favoured most has 0, and the others what they lose."""
    return dict(zip(classes, (scores - scores.max()).tolist(), strict=True))


def feature_entry(name: Any, value: Any, classes: Sequence[Any], scores: np.ndarray) -> Entry:
    return {"feature": name, "value": value, "scores": scores_by_class(classes, scores)}


def _heading(feature: Entry) -> str:
    return f"{feature['feature']} = {feature['value']}"


def _line(heading: str, numbers: Iterable[float], style: str = ".3f") -> list[str]:
    return [heading, *(format(number, style) for number in numbers)]


def _feature_lines(found: Explanation) -> list[list[str]]:
    return [_line(_heading(feature), feature["scores"].values()) for feature in found["features"]]


def format_answer(probabilities: dict[Any, float]) -> str:
    if not probabilities:
        return UNTAUGHT
    return format_table(["Class", *probabilities], [format_probabilities(probabilities)])


def format_log_scores(found: Explanation) -> str:
    """For naive Bayes."""
    if not (answer := found["probabilities"]):
        return UNTAUGHT
    rows = [
        *_feature_lines(found),
        _line("Prior", found["priors"].values()),
        format_probabilities(answer),
    ]
    return format_table(["Log score of class", *answer], rows)


def format_distances(found: Explanation) -> str:
    """For LVQ1. The features come in the prototypes' order."""
    if not (answer := found["probabilities"]):
        return UNTAUGHT
    features = {feature["feature"]: feature for feature in found["features"]}
    prototypes = found["prototypes"]
    rows = [
        _line(_heading(features[name]), features[name]["squared_distances"].values(), ".4g")
        for name in prototypes[0]["values"]
    ]
    rows.append(_line("Total", (own["squared_distance"] for own in prototypes), ".4g"))
    rows.append(["Nearest prototype", *(own["prototype"] for own in prototypes)])
    if any(found["priors"].values()):
        rows.append(_line("Log score lost as rare", map(abs, found["priors"].values()), ".4g"))
    rows.append(format_probabilities(answer))
    return format_table(["Squared distance to class", *answer], rows)


def format_experts(found: Explanation, categorical: Iterable[Any]) -> str:
    """For the self-tuning models. A category is printed in full, even if it is a number."""
    if not (answer := found["probabilities"]):
        return UNTAUGHT
    experts = [_line(own["expert"], own["scores"].values()) for own in found["experts"]]
    tables = [
        format_table(["Expert", *answer], [*experts, format_probabilities(answer)]),
        format_table(["Feature", *answer], _feature_lines(found)),
    ]
    if prototypes := found["prototypes"]:
        rows, categorical = [["Class", *(own["label"] for own in prototypes)]], set(categorical)
        for name in prototypes[0]["values"]:
            values = [own["values"][name] for own in prototypes]
            rows.append([name, *values] if name in categorical else _line(name, values, ".4g"))
        header = ["Nearest prototype", *(own["prototype"] for own in prototypes)]
        tables.append(format_table(header, rows))
    return "\n\n".join(tables)
