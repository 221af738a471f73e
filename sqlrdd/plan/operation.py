"""What a Call runs: one implementation, and the facts about it that the optimizer may rely on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any


class Form(Enum):
    """How an implementation is called."""

    EMITTER = auto()  # With a `Site` and one row's machine values, while a kernel is being generated.
    WRITER = auto()  # Likewise, and with a `Writer` for the text that is its result.
    PYTHON = auto()  # With the Call and one row's values, held as in a Literal.
    ARROW = auto()  # With the Call and Arrow arrays of one length.
    VECTORS = auto()  # With the Call, the number of rows and the engine's own vectors.


@dataclass(eq=False, repr=False)
class Operation:
    name: str
    form: Form
    implementation: Callable[..., Any]
    fallible: bool = False
    strict: bool = True
    """Whether a NULL argument always gives NULL. Emitters that are not strict get `Nullable` arguments."""
    nullable: bool | None = None
    """Whether schemas show the result as nullable; None if that follows from the arguments."""
    deterministic: bool = True
    user_code: bool = False

    def __post_init__(self) -> None:
        self.__module__ = self.implementation.__module__

    def __reduce__(self) -> str:
        return self.implementation.__qualname__  # Pickled by name, like the function that it decorates.

    def __repr__(self) -> str:
        return self.name
