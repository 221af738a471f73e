"""Files of one table that were written with different schemas."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa

from sqlrdd import datatypes as types
from sqlrdd.builtins.operations import on_arrow
from sqlrdd.catalog.schema_json import as_stored
from sqlrdd.columns.arrow import arrow_type
from sqlrdd.datatypes import DataType, Field
from sqlrdd.errors import storage as errors
from sqlrdd.plan.expressions import Call, Expr


class StoredColumns:
    """A file's own columns, by name in any letter case."""

    def __init__(self, path: str, fields: Sequence[Field]) -> None:
        self._path = path
        self._by_name: dict[str, list[Field]] = {}
        for field in fields:
            self._by_name.setdefault(field.name.lower(), []).append(field)

    def find(self, wanted: Field) -> Field | None:
        """A file that is older than a column lacks it."""
        match self._by_name.get(wanted.name.lower(), []):
            case []:
                return None
            case [stored] if _reads_as(stored.type, wanted.type):
                return stored
            case [stored]:
                raise errors.column_type_mismatch(self._path, stored.name, stored.type.sql, wanted.type.sql)
        raise errors.ambiguous_file_column(self._path, wanted.name)


def _reads_as(stored: DataType, wanted: DataType) -> bool:
    """Whether every stored value has an exact counterpart."""
    match stored, wanted:
        case types.Integral(bits=narrow), types.Integral(bits=wide):
            return narrow <= wide
        case types.Decimal(), types.Decimal():
            return stored.scale <= wanted.scale and stored.precision - stored.scale <= wanted.precision - wanted.scale
        case types.Array(), types.Array():
            return _reads_as(stored.element, wanted.element)
        case types.Map(), types.Map():
            return _reads_as(stored.key, wanted.key) and _reads_as(stored.value, wanted.value)
        case types.Struct(), types.Struct():
            members = {field.name.lower(): field.type for field in stored.fields}
            return all(_reads_as(members.get(field.name.lower(), types.NULL), field.type) for field in wanted.fields)
    return (
        stored in (wanted, types.NULL)
        or (stored in (types.BYTE, types.SHORT, types.INT, types.FLOAT) and wanted == types.DOUBLE)
        or {stored, wanted} in ({types.STRING, types.BINARY}, {types.TIMESTAMP, types.TIMESTAMP_NTZ})
        or (isinstance(stored, types.Interval) and stored.__class__ is wanted.__class__)
    )


def respelled(array: Any, wanted: DataType) -> Any:
    """With its structs' fields in the letter case of `wanted`, since Arrow's cast matches them exactly."""
    type = _respelled(array.type, wanted)
    return array if type == array.type else pa.chunked_array([chunk.view(type) for chunk in array.chunks], type)


def _respelled(type: Any, wanted: DataType) -> Any:
    if isinstance(wanted, types.Struct) and pa.types.is_struct(type):
        members = {field.name.lower(): field for field in wanted.fields}
        found = [(field, members.get(field.name.lower())) for field in type]
        return pa.struct([f.with_name(to.name).with_type(_respelled(f.type, to.type)) if to else f for f, to in found])
    if isinstance(wanted, types.Map) and pa.types.is_map(type):
        key, item = _respelled(type.key_type, wanted.key), _respelled(type.item_type, wanted.value)
        return pa.map_(type.key_field.with_type(key), type.item_field.with_type(item))
    if isinstance(wanted, types.Array) and pa.types.is_list(type):
        return pa.list_(type.value_field.with_type(_respelled(type.value_type, wanted.element)))
    return type


def in_field_order(value: Expr, column: Field) -> Expr:
    """For a write by name: `value`, with its structs' fields in the column's order, and NULL for those it lacks."""

    def ordered(type: DataType, wanted: DataType) -> DataType:
        if not isinstance(type, types.Nested) or type.__class__ is not wanted.__class__:
            return type
        if not isinstance(type, types.Struct) or not isinstance(wanted, types.Struct):
            return types.with_parts(type, list(map(ordered, types.parts_of(type), types.parts_of(wanted))))
        given = {field.name.lower(): field for field in type.fields}
        found = [(given.pop(field.name.lower(), field), field) for field in wanted.fields]
        if given:
            raise errors.extra_struct_field(column.name, min(given))
        return types.Struct(tuple(Field(own.name, ordered(own.type, field.type)) for own, field in found))

    return value if (type := ordered(value.type, column.type)) == value.type else Call(_reorder, (value,), type)


@on_arrow("reorder")
def _reorder(call: Call, array: Any) -> Any:
    return array.cast(arrow_type(call.type))


def merged_schema(schemas: Iterable[tuple[str, Sequence[Field]]]) -> list[Field]:
    """The columns of all the files. Each comes with its path."""
    columns: dict[str, Field] = {}
    origins: dict[str, str] = {}
    for path, fields in schemas:
        for field in fields:
            key = field.name.lower()
            known = columns.get(key, field)
            origins.setdefault(key, path)
            if (type := _merged(known.type, field.type)) is None:
                raise errors.schemas_conflict(field.name, (origins[key], known.type.sql), (path, field.type.sql))
            columns[key] = Field(known.name, as_stored(type))
    return list(columns.values())


def _merged(a: DataType, b: DataType) -> DataType | None:
    match a, b:
        case _ if a == b or b == types.NULL:
            return a
        case types.NULL, _:
            return b
        case types.Decimal(), types.Decimal() if a.scale == b.scale:
            return a if a.precision > b.precision else b
        case types.Array(), types.Array() if element := _merged(a.element, b.element):
            return types.Array(element)
        case types.Map(), types.Map() if a.key == b.key and (value := _merged(a.value, b.value)):
            return types.Map(a.key, value)
        case types.Struct(), types.Struct():
            fields = {field.name.lower(): field for field in a.fields}
            for field in b.fields:
                known = fields.get(field.name.lower(), field)
                if (type := _merged(known.type, field.type)) is None:
                    return None
                fields[field.name.lower()] = Field(known.name, type)
            return types.Struct(tuple(fields.values()))
    return None
