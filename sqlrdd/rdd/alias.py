"""Makes `import pyspark` give sqlrdd. It happens under `sqlrdd submit` or on request, never by itself."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

from sqlrdd.errors import core as errors

# PySpark has these modules under a second path.
_HOMES = {
    "pyspark.core": "sqlrdd.rdd",
    "pyspark.core.broadcast": "sqlrdd.broadcast",
    "pyspark.core.context": "sqlrdd.context",
    "pyspark.core.files": "sqlrdd.files",
    "pyspark.core.rdd": "sqlrdd.rdd",
    "pyspark.core.status": "sqlrdd.status",
}


class _Alias:
    """A finder and loader that puts our very modules in `sys.modules` under PySpark's names."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "pyspark":
            return None
        if not importlib.util.find_spec(_home(name)):
            raise ModuleNotFoundError(f"No module named '{name}': sqlrdd does not have this part of PySpark", name=name)
        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(_home(module.__name__))


_ALIAS = _Alias()


def alias_pyspark() -> None:
    """From now on `import pyspark` gives sqlrdd, in this process and in the executors of its jobs."""
    if not is_aliased():
        if "pyspark" in sys.modules and sys.modules["pyspark"] is not sys.modules["sqlrdd"]:
            raise errors.pyspark_already_imported()
        sys.meta_path.insert(0, _ALIAS)


def is_aliased() -> bool:
    return _ALIAS in sys.meta_path


def _home(name: str) -> str:
    return _HOMES.get(name) or name.replace("pyspark", "sqlrdd", 1)
