"""The arguments of kernels that are called straight from Python, with no model around them."""

import numpy as np

from river_extra_drift._core.storage import allocate
from river_extra_drift._kernels.adaptive import history
from river_extra_drift._kernels.adaptive.expert import Lesson, Poll, Shared
from river_extra_drift._kernels.adaptive.horizons import PRESENT
from river_extra_drift._kernels.common import Sizes


def shared_of(**parts):
    """Any part that is not given is None, so a kernel that reads it fails."""
    return Shared(**dict.fromkeys(Shared._fields) | parts)


def lesson_of(label, rows, n_classes, weight=1.0, lateness=0.0):
    return Lesson(label, weight, rows - lateness, 1.0, lateness, n_classes, rows, rows, False)


def votes_of(expert, state, work, shared, n_classes, snapshot=PRESENT):
    votes = np.zeros((n_classes, len(expert.votes)))
    expert.vote(state, work, shared, Poll(snapshot, 0, 1.0, 0.0), votes)
    return votes


def history_of(times, labels, weights=1.0, n_places=None):
    """The history after these rows, in the order in which their labels came."""
    n_rows, n_classes = len(times), labels.max() + 1
    n_places = n_places or n_rows
    past = allocate(history.blueprint(Sizes(n_classes, 0, 0, n_places), is_long=True))
    kept = np.arange(n_rows)[-n_places:]
    places = kept % n_places
    past.n_added[0], past.members[:] = n_rows, np.bincount(labels[kept], minlength=n_classes)
    past.times[places], past.arrivals[places] = times[kept], np.maximum.accumulate(times)[kept]
    past.labels[places], past.weights[places] = labels[kept], np.broadcast_to(weights, n_rows)[kept]
    return past
