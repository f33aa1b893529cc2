"""A store of prototypes as plain arrays, with `np.argmin` in each bucket."""

import numpy as np

from river_extra_drift._kernels.adaptive.experts import prototypes as kernel
from river_extra_drift._kernels.adaptive.experts.prototypes import BUCKETS

from .fading import freshness

# The kernel gives up a distance's last bits, so near ties go to the earlier prototype.
COMPARED_BITS = np.finfo(np.float32).nmant + 1 - int(np.log2(kernel.BUCKET_SIZE))


class Store:
    def __init__(self, is_lasting, is_category):
        self.is_lasting, self.is_category = is_lasting, is_category
        self.size = kernel.LASTING_SIZE if is_lasting else kernel.RECENT_SIZE
        self.points = np.zeros((self.size, len(is_category)), np.float32)
        self.labels = np.full(self.size, -1)  # for an unused place
        self.masses, self.births = np.zeros((2, self.size))
        self.relevance, self.metric = np.ones(len(is_category)), np.zeros(len(is_category))
        self.cursor, self.credit = 0, 0.0

    def squares(self, values):
        """[prototype, column]: what each feature adds to the squared distance."""
        gaps = np.nan_to_num(values - self.points)
        return (np.where(self.is_category, gaps != 0, gaps) * self.metric) ** 2

    def neighbours(self, values):
        """The nearest prototype of each bucket that has any, and its squared distance."""
        distances = self.squares(values).sum(axis=1) + kernel.LEAST_DISTANCE
        mantissas, exponents = np.frexp(distances)
        rounded = np.ldexp(np.floor(mantissas * 2**COMPARED_BITS), exponents)
        by_bucket = np.where(self.labels >= 0, rounded, np.inf).reshape(-1, BUCKETS)
        places = by_bucket.argmin(axis=0) * BUCKETS + np.arange(BUCKETS)
        places = places[self.labels[places] >= 0]
        return places, distances[places]

    def votes(self, values, present, n_classes):
        places, distances = self.neighbours(values)
        is_member = self.labels[places] == np.arange(n_classes)[:, None]
        ratios = np.max(is_member * distances.max() / distances, axis=1)
        closeness, masses = distances.min() / distances, self.masses[places]
        by_mass = np.sqrt(masses * closeness) if self.is_lasting else masses * closeness**2
        ages = present - self.births[places] + kernel.LEAST_AGE
        by_youth = np.minimum(masses, 1) * closeness**2 / ages
        shares = [is_member @ say / say.sum() for say in (by_mass, by_youth)]
        nearness = np.log(np.clip(ratios, 1, kernel.NEAREST_RATIO))
        return np.column_stack([nearness, *(kernel.SHARE_SCALE * np.sqrt(shares))])

    def learn(self, step):
        lesson = step.lesson
        places, distances = self.neighbours(step.values)
        places = places[np.argsort(distances, kind="stable")]
        is_own = self.labels[places] == lesson.label
        own, rivals = places[is_own], places[~is_own]
        memory = kernel.LASTING_MEMORY if self.is_lasting else kernel.RECENT_SIZE
        weight = lesson.weight * freshness(lesson.lateness, memory)
        if len(own) and len(rivals):
            self._learn_relevance(
                self.squares(step.values)[[own[0], rivals[0]]], weight, lesson.rows
            )

        self.credit += lesson.weight
        price = min(lesson.rows / kernel.LASTING_SIZE, kernel.INTAKE) if self.is_lasting else 0
        if self.credit >= price or lesson.label not in self.labels:
            self.credit = 0.0
            self._take_in(step)
        elif len(own):
            self._pull(own[0], step.numbers(), weight)

        spreads = np.where(self.is_category, kernel.CATEGORY_SPREAD, step.features.scale)
        self.metric = self.relevance / np.where(spreads > 0, spreads, np.inf)

    def _learn_relevance(self, squares, weight, rows):
        """`squares` are those of the nearest prototype of the row's class, and of any other."""
        distances, n_columns = squares.sum(axis=1) + kernel.LEAST_DISTANCE, squares.shape[1]
        margin = np.diff(distances)[0] / distances.sum()  # as in generalised LVQ
        rate = kernel.METRIC_RATE * min(weight, kernel.METRIC_WEIGHT) * (1 - margin**2)
        rate *= 1 + kernel.EARLY_BOOST / (kernel.EARLY_ROWS + rows)
        own, rival = squares / distances[:, None]
        changes = rate * np.sqrt(n_columns) * (rival - own)
        moved = self.relevance * (
            1 + np.clip(changes, -kernel.LARGEST_CHANGE, kernel.LARGEST_CHANGE)
        )
        self.relevance = 1 + (moved / moved.mean() - 1) * (1 - kernel.RETURN_RATE * rate)

    def _pull(self, place, numbers, weight):
        self.masses[place] = min(self.masses[place] + weight, max(kernel.LARGEST_MASS, weight))
        gaps = np.nan_to_num(numbers - self.points[place])
        self.points[place] += weight / self.masses[place] * gaps

    def _take_in(self, step):
        lesson = step.lesson
        members = np.sum(self.labels[:, None] == self.labels, axis=1)
        may_go = (self.labels < 0) | (members > kernel.QUOTA * self.size / lesson.n_classes)
        in_turn = np.roll(np.arange(self.size), -self.cursor)
        place = in_turn[may_go[in_turn]][0]
        is_newer = self.labels[place] >= 0 and self.births[place] > lesson.moment
        if is_newer and lesson.label in self.labels:
            return
        stand_ins = np.where(self.is_category, -1, step.features.centre)
        self.points[place] = np.where(np.isnan(step.values), stand_ins, step.values)
        self.labels[place], self.masses[place] = lesson.label, lesson.weight
        self.births[place], self.cursor = lesson.moment, place + 1
