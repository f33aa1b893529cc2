"""The sizes past which input is refused, or old input is forgotten."""

MAX_FEATURES = 50_000
MAX_CLASSES = 1_000
MAX_CATEGORIES = 10_000  # that one feature holds at a time
MAX_KEYS = 1_000_000  # models in one PerKey
MAX_MODEL_BYTES = 3 * 2**30
MAX_FLEET_BYTES = 4 * 2**30  # the arrays of all the models in one PerKey
REMEMBERED_ROWS = 2_000_000  # the rows that a model taught from files knows again
MAX_WAITING_ROWS = 2_000_000  # in one Live
REMEMBERED_IDS = 1_000_000  # the settled rows that a Live knows again
MAX_COLUMNS = 100_000  # of a file, with those that are dropped
MAX_CELL_LENGTH = 2**24  # characters in one cell of a CSV
MAX_WEIGHT = 1e12
# Sums of squares of anything larger could overflow, so it counts as missing, like infinity.
LARGEST_VALUE = 1e100
