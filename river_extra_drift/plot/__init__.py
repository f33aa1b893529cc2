"""Pictures of models and streams. Each takes and returns Matplotlib axes.

Those that take a stream teach it to a clone, and leave the given model as it was.
"""

from .accuracy import accuracy_by_delay, labels_that_stop, learning_curves, rolling_accuracy
from .decisions import decision_animation, decision_map, decision_panels
from .histories import class_means, prototype_paths, window_timeline

__all__ = [
    "accuracy_by_delay",
    "class_means",
    "decision_animation",
    "decision_map",
    "decision_panels",
    "labels_that_stop",
    "learning_curves",
    "prototype_paths",
    "rolling_accuracy",
    "window_timeline",
]
