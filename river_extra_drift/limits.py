"""The sizes past which input is refused."""

MAX_FEATURES = 50_000
MAX_CLASSES = 1_000
MAX_CATEGORIES = 10_000  # of one feature
MAX_KEYS = 1_000_000  # models in one PerKey
MAX_MODEL_BYTES = 2 * 2**30
MAX_WEIGHT = 1e12
# Sums of squares of anything larger could overflow, so it counts as missing, like infinity.
LARGEST_VALUE = 1e100
