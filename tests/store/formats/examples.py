"""Examples of every record and word that a column can hold, and what a decoded value means."""

from datetime import UTC, date, datetime, time, timedelta
from enum import Enum

import msgspec
from msgspec import inspect as kinds

from tradewind.store.column_types import Json, Word
from tradewind.store.copying import copied_tables

_PLAIN = {
    kinds.AnyType: {"any": [1.5, None]},
    kinds.IntType: 7,
    kinds.FloatType: 1.5,
    kinds.StrType: "é",
    kinds.NoneType: None,
    kinds.DateTimeType: datetime(2024, 3, 5, 12, 0, 0, 1, UTC),
    kinds.DateType: date(2024, 3, 5),
    kinds.TimeType: time(9, 30),
    kinds.TimeDeltaType: timedelta(days=1, seconds=1.5),
}


def column_types():
    columns = (column for table in copied_tables() for column in table.c if isinstance(column.type, Json | Word))
    return {str(column): column.type for column in columns}


def examples(column_type):
    if isinstance(column_type, Word):
        return list(column_type.members)
    return _examples(kinds.type_info(column_type.shape), set())


def _examples(kind, seen):
    """The first is the least. With `seen` as None it is the only one, which is what ends a recursive type."""
    match kind:
        case kinds.UnionType():
            return [each for one in kind.types[: 1 if seen is None else None] for each in _examples(one, seen)]
        case kinds.EnumType():
            return list(kind.cls)
        case kinds.LiteralType():
            return list(kind.values)
        case kinds.VarTupleType():
            return [(), tuple(_examples(kind.item_type, seen))] if seen is not None else [()]
        case kinds.FrozenSetType():
            return [frozenset(_examples(kind.item_type, seen)[:1])]
        case kinds.DictType():
            return [{str(at): each for at, each in enumerate(_examples(kind.value_type, seen))}]
        case kinds.TupleType():
            choices = dict(enumerate(_examples(each, seen) for each in kind.item_types))
            least = {at: values[0] for at, values in choices.items()}
            return [tuple((least | row).values()) for row in _each_choice(choices)]
        case kinds.StructType() | kinds.NamedTupleType():
            least = {field.name: _examples(field.type, None)[0] for field in kind.fields if field.required}
            if seen is None or kind.cls in seen:
                return [kind.cls(**least)]
            seen.add(kind.cls)
            choices = {field.name: _examples(field.type, seen) for field in kind.fields}
            return [kind.cls(**least), *(kind.cls(**(least | row)) for row in _each_choice(choices))]
    # A default of True would not be stored.
    return [True, False] if isinstance(kind, kinds.BoolType) else [_PLAIN[type(kind)]]


def _each_choice(choices):
    for at in range(max(map(len, choices.values()), default=0)):
        yield {name: values[at] for name, values in choices.items() if at < len(values)}


def meaning(value):
    """As JSON, with every field spelt out, so that a changed default shows."""
    if isinstance(value, msgspec.Struct):
        tag = value.__struct_config__.tag
        return {name: meaning(each) for name, each in msgspec.structs.asdict(value).items()} | {"": tag}
    if isinstance(value, dict):
        return {name: meaning(each) for name, each in value.items()}
    if isinstance(value, tuple | list | frozenset):
        return [meaning(each) for each in value]
    return value.value if isinstance(value, Enum) else msgspec.to_builtins(value)


def as_far_as(now, then):
    """Without the fields that records have gained since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: as_far_as(each, then[name]) for name, each in now.items() if name in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_far_as, now, then))
    return now
