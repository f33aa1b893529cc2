"""The folder of one run: its predictions and models by bucket, and the manifest that ends it."""

import json
from typing import Any

from .._core.extras import require
from ..persistence import read_model, write_model
from ..wrappers import PerKey

_MANIFEST = "fleet.json"  # written last: a folder without it is an unfinished run


class RunFolder:
    """A path or fsspec URL, fixed where the caller gives it, as workers start in other folders."""

    def __init__(self, folder: Any):
        self._files, self._root = require("fsspec").url_to_fs(str(folder))
        self._name = str(folder)

    def __str__(self) -> str:
        return self._name

    def _open(self, name: str, mode: str = "rb") -> Any:
        if "w" in mode:
            self._files.makedirs(f"{self._root}/{name}".rpartition("/")[0], exist_ok=True)
        return self._files.open(f"{self._root}/{name}", mode)

    def is_finished(self) -> bool:
        return self._files.exists(f"{self._root}/{_MANIFEST}")

    def read_manifest(self) -> dict[str, Any]:
        if not self.is_finished():
            raise ValueError(f"{self} holds no finished run")
        with self._open(_MANIFEST) as file:
            return json.load(file)

    def count_buckets(self) -> int:
        return int(self.read_manifest()["buckets"])

    def finish(self, n_buckets: int, rows: dict[str, int], **others: Any) -> None:
        with self._open(_MANIFEST, "wb") as file:
            file.write(json.dumps({"buckets": n_buckets, "rows": rows, **others}).encode())

    def read_models(self, bucket: int) -> PerKey:
        with self._open(name := f"models/{bucket:05d}.json.gz") as file:
            return read_model(file, f"{self}/{name}")

    def write_models(self, bucket: int, fleet: PerKey) -> None:
        with self._open(name := f"models/{bucket:05d}.json.gz", "wb") as file:
            write_model(fleet, file, name)

    def _read_frame(self, part: str, bucket: int) -> Any:
        # Given a path, Dask and Arrow would take "run[1]" for a pattern, and "day=1" for a column.
        with self._open(f"{part}/{bucket:05d}.parquet") as file:
            return require("pandas").read_parquet(file)

    def _write_frame(self, part: str, bucket: int, frame: Any) -> None:
        with self._open(f"{part}/{bucket:05d}.parquet", "wb") as file:
            frame.to_parquet(file, index=False)

    def read_predictions(self, bucket: int) -> Any:
        return self._read_frame("predictions", bucket)

    def write_predictions(self, bucket: int, predictions: Any) -> None:
        self._write_frame("predictions", bucket, predictions)

    def read_open_rows(self, bucket: int) -> Any:
        return self._read_frame("waiting", bucket)

    def write_open_rows(self, bucket: int, rows: Any) -> None:
        self._write_frame("waiting", bucket, rows)
