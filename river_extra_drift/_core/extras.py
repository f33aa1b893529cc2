"""Imports of optional packages, which say how to install what is missing."""

import importlib
from typing import Any

CLI_PACKAGES = (
    "click",
    "duckdb",
    "pyarrow",
    "tqdm",
    "charset_normalizer",
    "python_calamine",
    "arff",
)
_EXTRAS = {
    **dict.fromkeys(CLI_PACKAGES, "cli"),
    "matplotlib": "plot",
    "dask": "dask",
    "fsspec": "dask",
}


def require(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        package = module.partition(".")[0]
        extra = _EXTRAS.get(package)
        cure = f'`pip install ".[{extra}]"` in river_extra_drift\'s folder' if extra else None
        raise ImportError(
            f"this needs {package}: run {cure or f'`pip install {package}`'}", name=package
        ) from None
