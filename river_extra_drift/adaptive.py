"""The classifiers that tune themselves."""

from ._core.self_tuning import SelfTuningClassifier
from ._kernels.adaptive.engine import Engine
from ._kernels.adaptive.experts import (
    additive,
    categories,
    cycles,
    gaussians,
    keys,
    last_label,
    linear,
    priors,
    prototypes,
    trees,
)

EVERY_MODEL = (priors.EXPERT, keys.EXPERT)
BAYES = (gaussians.EXPERT, categories.EXPERT)
LVQ = (prototypes.RECENT, prototypes.LASTING)
BOUNDARIES = (linear.EXPERT, additive.EXPERT, trees.EXPERT)
RHYTHMS = (cycles.EXPERT, last_label.EXPERT)


class DriftForecastingClassifier(SelfTuningClassifier):
    """The classifier to pick under drift, most of all when labels come late. It needs no tuning.

    It pools the experts of `AdaptiveNBCD` and `AdaptiveLVQ` with boosted trees, an additive model,
    softmax regressions and forecasts of cycles. Each is weighted by how well it has lately done at
    this row's horizon: its time less the latest time learnt. Features need no scaling or encoding,
    and rows may be sparse, as a text's words are.

    Parameters
    ----------
    time
        The name of the column that holds a row's time.
    categorical
        The names of features whose numbers are categories.
    horizon
        Where rows have no time, how many rows after the last one learnt a prediction is for.
    labels
        The labels that are allowed. None allows any that does not look like a slip for another.

    Examples
    --------
    >>> from river import evaluate, metrics
    >>> from river_extra_drift import DriftForecastingClassifier, synth
    >>> stream = synth.RotatingGaussians(seed=0, time="t").take(10_000)
    >>> model = DriftForecastingClassifier(time="t")
    >>> evaluate.progressive_val_score(stream, model, metrics.Accuracy(), delay=400).get() > 0.96
    True
    """

    # The additive model and the trees are the safest, so the others start with little say.
    _engine = Engine(
        [*EVERY_MODEL, *BAYES, *LVQ, *BOUNDARIES, *RHYTHMS],
        say=0.04,
        says={gaussians.EXPERT: 0.3, cycles.EXPERT: 1.5},
        is_steady=True,
    )


class AdaptiveNBCD(SelfTuningClassifier):
    """Self-tuning NBCD: densities about each class's forecast mean, with a memory per feature.

    It is the quicker choice where each class is one cloud that moves.

    Parameters
    ----------
    time
        The name of the column that holds a row's time.
    categorical
        The names of features whose numbers are categories.
    horizon
        Where rows have no time, how many rows after the last one learnt a prediction is for.
    labels
        The labels that are allowed. None allows any that does not look like a slip for another.

    Examples
    --------
    >>> from river_extra_drift import AdaptiveNBCD
    >>> model = AdaptiveNBCD(time="t")
    >>> for t in range(400):
    ...     model.learn_one({"t": t, "level": t / 10 + 5 * (t % 2)}, "high" if t % 2 else "low")
    >>> model.predict_one({"t": 400, "level": 45}), model.predict_one({"t": 450, "level": 45})
    ('high', 'low')
    """

    _engine = Engine([*EVERY_MODEL, *BAYES], say=1.0)


class AdaptiveLVQ(SelfTuningClassifier):
    """Self-tuning LVQ: recent and lasting prototypes, under metrics that it learns.

    It suits classes of any shape, and costs less than `AdaptiveNBCD` where classes are many.

    Parameters
    ----------
    time
        The name of the column that holds a row's time.
    categorical
        The names of features whose numbers are categories.
    horizon
        Where rows have no time, how many rows after the last one learnt a prediction is for.
    labels
        The labels that are allowed. None allows any that does not look like a slip for another.

    Examples
    --------
    >>> from river_extra_drift import AdaptiveLVQ
    >>> model = AdaptiveLVQ()
    >>> for a, y in [(0, "outer"), (10, "inner"), (20, "outer")] * 20:
    ...     model.learn_one({"a": a}, y)
    >>> [model.predict_one({"a": a}) for a in (1, 9, 19)]
    ['outer', 'inner', 'outer']
    """

    _engine = Engine([*EVERY_MODEL, *LVQ], say=1.0)
