import numpy as np
from numpy.testing import assert_array_equal

from .recording import lessons_of, record


def test_the_vote_is_for_the_label_of_the_newest_row():
    steps = record()
    lessons, n_overruled = lessons_of(steps), 0
    for n, step in enumerate(steps):
        newest = lessons.label[np.argmax(lessons.moment[: n + 1])]
        expected = np.eye(step.lesson.n_classes)[newest]
        assert_array_equal(step.probe.votes["last_label"][:, 0], expected)
        n_overruled += newest != step.lesson.label
    assert n_overruled > 10
