"""What plans and expressions share: their structure derives from their fields."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable, Iterable
from operator import itemgetter
from typing import Any, ClassVar, Self, dataclass_transform

PLANS = "Plan"
EXPRESSIONS = "Expr|Alias|SortKey"

_Getter = Callable[[dict[str, Any]], tuple[Any, ...]]


def _getter(names: list[str]) -> _Getter:
    return itemgetter(*names) if len(names) > 1 else lambda fields: tuple([fields[name] for name in names])


class derived[T]:
    """A property that is computed once. It does less at each first use than `functools.cached_property`."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute, self.name, self.__doc__ = compute, compute.__name__, compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            raise AttributeError(self.name)  # So that a dataclass field of this name gets no default.
        value = instance.__dict__[self.name] = self.compute(instance)
        return value


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
class Node:
    """Subclasses are dataclasses, equal when their compared fields are. The type checker keeps them immutable."""

    _names: ClassVar[list[str]]
    _values: ClassVar[_Getter]
    _compared: ClassVar[_Getter]
    _holding: ClassVar[dict[str, list[str]]]

    def __init_subclass__(cls) -> None:
        fields = dataclasses.fields(dataclasses.dataclass(eq=False, repr=False)(cls))  # type: ignore[arg-type]
        cls._names = [field.name for field in fields]
        cls._values = _getter(cls._names)
        cls._compared = _getter([field.name for field in fields if field.compare])
        cls._holding = {
            kind: [field.name for field in fields if re.search(rf"\b({kind})\b", str(field.type))]
            for kind in (PLANS, EXPRESSIONS)
        }

    @derived
    def compared(self) -> tuple[object, ...]:
        return type(self)._compared(self.__dict__)

    @derived
    def _hash(self) -> int:
        return hash(self.compared)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: Any) -> bool:
        return self is other or (type(self) is type(other) and self.compared == other.compared)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), type(self)._values(self.__dict__)

    def __repr__(self) -> str:
        return f"{type(self).__name__}{self.compared}"

    def replace(self, **changes: Any) -> Self:
        copy, own = object.__new__(type(self)), self.__dict__
        fields = copy.__dict__
        for name in self._names:
            fields[name] = own[name]
        fields.update(changes)
        assert len(fields) == len(self._names), changes
        return copy

    def _parts(self, kind: str) -> tuple[Any, ...]:
        """The nodes in the fields whose annotation names `kind`."""
        parts: list[Node] = []
        for name in self._holding[kind]:
            if type(value := self.__dict__[name]) is tuple:
                _collect(value, parts)
            elif value is not None:
                parts.append(value)
        return tuple(parts)

    def _with_parts(self, kind: str, old: Iterable[Node], new: list[Any]) -> Self:
        for before, after in zip(old, new, strict=True):
            if before is not after:
                supply = iter(new).__next__
                names = self._holding[kind]
                return self.replace(**{name: _refill(self.__dict__[name], supply) for name in names})
        return self


def _collect(values: tuple[Any, ...], parts: list[Node]) -> None:
    for value in values:
        if type(value) is tuple:
            _collect(value, parts)
        elif value is not None:
            parts.append(value)


def _refill(value: Any, supply: Callable[[], Node]) -> Any:
    if type(value) is tuple:
        return tuple([_refill(item, supply) for item in value])
    return None if value is None else supply()
