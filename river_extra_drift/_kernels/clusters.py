"""The sampler behind PriorDrift, and Monte Carlo runs of LVQ on it. Class 0 is + and 1 is -."""

import functools
import math
from typing import Any

import numpy as np

from .arrays import Floats, Integers
from .jit import allocating_kernel, entry_point
from .lvq.rule import start_at_random, step
from .lvq.state import State
from .vectors import dot, scale_add


@allocating_kernel
def draw(rng: Any, centres: Floats, settings: Floats, x: Floats) -> int:
    """Fill `x` with one example under `settings` (p_+, lam, v_+, v_-). Return its class."""
    label = 0 if rng.random() < settings[0] else 1
    lam, sd, centre = settings[1], math.sqrt(settings[2 + label]), centres[label]
    for i in range(len(x)):
        x[i] = lam * centre[i] + sd * rng.standard_normal()
    return label


@allocating_kernel
def diffuse(rng: Any, frame: Floats, delta: float) -> None:
    """Turn the centres, `frame[:2]`, towards two new random directions, built in `frame[2:]`."""
    for new in (2, 3):
        direction = frame[new]
        for i in range(len(direction)):
            direction[i] = rng.standard_normal()
        for old in range(new):
            scale_add(direction, 1.0, frame[old], -dot(direction, frame[old]))
        scale_add(direction, 1.0 / math.sqrt(dot(direction, direction)), direction, 0.0)
    kept = 1.0 - delta / frame.shape[1]
    for label in (0, 1):
        scale_add(frame[label], kept, frame[2 + label], math.sqrt(1.0 - kept * kept))


@entry_point
def draw_many(
    rng: Any, drift_rng: Any, frame: Floats, settings: Floats, delta: float
) -> tuple[Floats, Integers]:
    """One example for each row of `settings`. It moves the centres in `frame`."""
    X, labels = np.empty((len(settings), frame.shape[1])), np.empty(len(settings), np.int64)
    for i in range(len(settings)):
        labels[i] = draw(rng, frame, settings[i], X[i])
        if delta:
            diffuse(drift_rng, frame, delta)
    return X, labels


@entry_point
def diffuse_many(rng: Any, frame: Floats, delta: float, steps: int) -> None:
    for _ in range(steps):
        diffuse(rng, frame, delta)


@functools.partial(entry_point, nogil=True)
def run(
    state: State, frame: Floats, settings: Floats, delta: float, q_hat: float, stops: Integers
) -> Floats:
    """One Monte Carlo run: the seven order parameters after each of `stops` examples."""
    x, order = np.empty(frame.shape[1]), np.empty((7, len(stops)))
    plus, minus = state.prototypes[0, 0], state.prototypes[1, 0]
    start_at_random(state.rng, plus, len(x), q_hat)
    start_at_random(state.rng, minus, len(x), q_hat)
    for n in range(len(stops)):
        for i in range(stops[n - 1] if n else 0, stops[n]):
            step(state, x, x, draw(state.rng, frame, settings[i], x), 1.0, 0.0)
            if delta:
                diffuse(state.rng, frame, delta)
        order[0, n], order[1, n] = dot(plus, frame[0]), dot(plus, frame[1])
        order[2, n], order[3, n] = dot(minus, frame[0]), dot(minus, frame[1])
        order[4, n], order[5, n], order[6, n] = (
            dot(plus, plus),
            dot(plus, minus),
            dot(minus, minus),
        )
    return order
