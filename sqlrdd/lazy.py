"""Lets a package name its public classes without importing them, which keeps start-up light."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any


def on_first_use(package: str, names_by_module: Mapping[str, str]) -> Callable[[str], Any]:
    """A `__getattr__` for `package`. Each module's names have spaces between them."""
    homes = {name: module for module, names in names_by_module.items() for name in names.split()}

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module '{package}' has no attribute '{name}'")
        return getattr(import_module(homes[name]), name)

    return find
