"""Lets a package name its public classes without importing them, which keeps start-up light."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any


def on_first_use(
    package: str, names_by_module: Mapping[str, str], missing: Callable[[str], Exception] | None = None
) -> Callable[[str], Any]:
    """A `__getattr__` for `package`, which finds its submodules too. Each module's names have spaces between them."""
    homes = {name: module for module, names in names_by_module.items() for name in names.split()}

    def find(name: str) -> Any:
        if name in homes:
            return getattr(import_module(homes[name]), name)
        if name.isalpha() and find_spec(f"{package}.{name}"):
            return import_module(f"{package}.{name}")
        raise missing(name) if missing else AttributeError(f"module '{package}' has no attribute '{name}'")

    return find
