"""The memory that the models of one fleet share."""

from typing import Any

from .. import limits


class Budget:
    """A running total of the models' arrays, which each model adds to before it grows."""

    __slots__ = ("_models", "used")

    def __init__(self, models: dict[Any, Any]):
        self._models = models
        self._recount()

    def _recount(self) -> None:
        self.used = sum(getattr(model, "_n_bytes", 0) for model in self._models.values())

    def check(self, n_bytes: int, n_new_keys: int = 0) -> None:
        """Refuse this much growth if the fleet cannot take it."""
        if n_bytes and self.used + n_bytes > limits.MAX_FLEET_BYTES:
            self._recount()  # the user may have deleted models
            if self.used + n_bytes > limits.MAX_FLEET_BYTES:
                raise ValueError(
                    f"the models of {len(self._models) + n_new_keys:,} keys would pass a fleet's"
                    f" limit of {limits.MAX_FLEET_BYTES / 2**30:g} GiB: use a smaller model such as"
                    " NBCD, or one model for all keys, with the key as a categorical feature"
                )

    def spend(self, n_bytes: int) -> None:
        self.check(n_bytes)
        self.used += n_bytes
