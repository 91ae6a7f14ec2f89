"""XCom values as JSON text, in Airflow's format, so that its stored values can be read here. Nothing is pickled."""

import dataclasses
import io
import json
import sys
from collections.abc import Callable
from datetime import date, datetime, timedelta, tzinfo
from decimal import Decimal
from enum import Enum
from fnmatch import fnmatchcase
from functools import reduce
from importlib import import_module
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import pendulum

from tradewind.authoring.assets import Asset
from tradewind.authoring.configuration import conf
from tradewind.authoring.mask_filter import covered_spans
from tradewind.authoring.masking import forms_in_json, mask_secret
from tradewind.authoring.origins import is_library
from tradewind.authoring.sequences import LazySequence
from tradewind.authoring.timetables.zones import serialize_zone, timezone_name
from tradewind.authoring.timezone import in_zone, parse_timezone
from tradewind.model import secret_marks
from tradewind.model.nesting import MAX_DEPTH, TOO_DEEP
from tradewind.model.states import Dialect

_CLASS, _VERSION, _DATA = "__classname__", "__version__", "__data__"
_PLAIN = frozenset({str, int, float, bool, type(None)})
_DATA_FRAME = "pandas.core.frame.DataFrame"
_PENDULUM_DATETIME = "pendulum.datetime.DateTime"
_ASSET = "airflow.sdk.definitions.asset.Asset"
_PENDULUM_ZONE = "pendulum.tz.timezone.Timezone"


def to_json(value: Any, dialect: Dialect) -> str:
    # Airflow 2 leaves lists and dicts to the json module, which makes lists of the tuples inside them.
    return json.dumps(_encode(value, exact=dialect is not Dialect.AIRFLOW_2 or isinstance(value, tuple)))


def from_json(text: str) -> Any:
    secrets = secret_marks.secrets_in(text)
    for secret in secrets:
        mask_secret(secret)
    return json.loads(text, object_hook=_decode if _CLASS in text or secrets else None)


def with_secrets_marked(text: str) -> str:
    """So that the task which reads this JSON masks what the task which wrote it knew to be secret."""
    if not (found := forms_in_json(text)):
        return text
    return secret_marks.marked(text, lambda string: covered_spans(string, found))


def _encode(value: Any, depth: int = 1, *, exact: bool = True) -> Any:
    if type(value) in _PLAIN:
        return value
    if depth > MAX_DEPTH and isinstance(value, dict | list | tuple):
        raise TypeError(f"An XCom {TOO_DEEP}")
    if isinstance(value, dict):
        if _CLASS in value:
            raise TypeError(f"A dict in an XCom cannot have the key {_CLASS!r}, which is reserved. Rename it.")
        return {
            key if not exact and type(key) in _PLAIN else str(key): _encode(each, depth + 1, exact=exact)
            for key, each in value.items()
        }
    if isinstance(value, list | LazySequence) or (isinstance(value, tuple) and not exact):
        return [each if type(each) in _PLAIN else _encode(each, depth + 1, exact=exact) for each in value]
    if isinstance(value, Enum):
        return _encode(value.value, depth)
    if isinstance(value, str | int | float):
        return value
    name, version, data = _take_apart(value)
    return {_CLASS: name, _VERSION: version, _DATA: _encode(data, depth)}


def _take_apart(value: Any) -> tuple[str, int, Any]:
    """A class name, the version of its format, and what rebuilds the value."""
    match value:
        case tuple() | set() | frozenset():
            builtin = next(kind for kind in (tuple, set, frozenset) if isinstance(value, kind))
            return f"builtins.{builtin.__name__}", 1, list(value)
        case datetime():
            name = _PENDULUM_DATETIME if isinstance(value, pendulum.DateTime) else "datetime.datetime"
            zone = value.tzinfo and (*_zone_parts(value.tzinfo), 1, True)
            return name, 2, {"timestamp": value.timestamp(), "tz": zone}
        case date():
            return "pendulum.date.Date" if isinstance(value, pendulum.Date) else "datetime.date", 2, value.isoformat()
        case timedelta():
            return "datetime.timedelta", 2, value.total_seconds()
        case tzinfo():
            data, name = _zone_parts(value)
            return name, 1, data
        case Decimal():
            # Airflow writes a float, which loses digits. Its reader takes text as well.
            return "decimal.Decimal", 1, str(value)
        case Asset():
            return _ASSET, 1, value.serialize()
        case UUID():
            return "uuid.UUID", 1, str(value)
    return _take_apart_instance(value)


def _zone_parts(zone: tzinfo) -> tuple[str | int, str]:
    return serialize_zone(timezone_name(zone)), "zoneinfo.ZoneInfo" if type(zone) is ZoneInfo else _PENDULUM_ZONE


def _take_apart_instance(value: Any) -> tuple[str, int, Any]:
    kind = type(value)
    name, version = f"{kind.__module__}.{kind.__qualname__}", getattr(kind, "__version__", 0)
    if kind.__module__ == "numpy" and getattr(getattr(value, "dtype", None), "kind", "?") in "biuf" and not value.ndim:
        return f"numpy.{value.dtype.name}", 1, value.item()
    if name in (_DATA_FRAME, "pandas.DataFrame"):
        return _DATA_FRAME, 1, value.to_parquet().hex()
    if hasattr(kind, "serialize") and hasattr(kind, "deserialize"):
        return name, version, value.serialize()
    if _is_pydantic(kind):
        return name, version, value.model_dump(mode="json", by_alias=True)
    if dataclasses.is_dataclass(kind):
        return name, version, {each.name: getattr(value, each.name) for each in dataclasses.fields(kind) if each.init}
    if hasattr(kind, "__attrs_attrs__"):
        return name, version, {each.alias: getattr(value, each.name) for each in kind.__attrs_attrs__ if each.init}
    raise TypeError(
        f"An XCom cannot hold a value of type {name.removeprefix('builtins.')}. Use JSON's types, dates or a "
        "dataclass; or, if no task reads this one's result, return nothing or set do_xcom_push=False."
    )


def _is_pydantic(kind: type) -> bool:
    return hasattr(kind, "model_dump") and hasattr(kind, "model_validate")


def _zone(data: str | int, name: str) -> tzinfo:
    return ZoneInfo(str(data)) if name == "zoneinfo.ZoneInfo" else parse_timezone(data)


def _datetime(data: dict[str, Any]) -> datetime:
    zone = data.get("tz")
    if zone:
        zone = _zone(*zone[:2]) if isinstance(zone, tuple | list) else parse_timezone(zone)
    return datetime.fromtimestamp(data["timestamp"], zone or None)


def _pendulum_datetime(data: dict[str, Any]) -> datetime:
    moment = _datetime(data)
    return in_zone(moment, moment.tzinfo) if moment.tzinfo else pendulum.instance(moment, None)


_REBUILD: dict[str, Callable[[Any], Any]] = {
    "builtins.tuple": tuple,
    "builtins.set": set,
    "builtins.frozenset": frozenset,
    "datetime.datetime": _datetime,
    "datetime.date": date.fromisoformat,
    "datetime.timedelta": lambda seconds: timedelta(seconds=float(seconds)),
    "decimal.Decimal": lambda number: Decimal(str(number)),
    "uuid.UUID": UUID,
    "zoneinfo.ZoneInfo": ZoneInfo,
    "pendulum.date.Date": pendulum.Date.fromisoformat,
    "pendulum.tz.timezone.FixedTimezone": parse_timezone,
    _ASSET: lambda data: Asset.deserialize(data, 1),
    _PENDULUM_ZONE: parse_timezone,
    _PENDULUM_DATETIME: _pendulum_datetime,
    _DATA_FRAME: lambda text: import_module("pandas").read_parquet(io.BytesIO(bytes.fromhex(text))),
}


def _decode(record: dict[str, Any]) -> Any:
    if _CLASS not in record:
        return record
    name, data = str(record[_CLASS]), record.get(_DATA)
    try:
        if name in _REBUILD:
            return _REBUILD[name](data)
        if name.startswith("numpy.") and isinstance(data, int | float):
            return import_module("numpy").dtype(name.removeprefix("numpy.")).type(data)
    except (ArithmeticError, AttributeError, LookupError, OSError, TypeError, ValueError) as error:
        raise TypeError(f"An XCom holds a {name} whose {_DATA} does not make one. Push it again.") from error
    kind = _allowed_class(name)
    if hasattr(kind, "serialize") and hasattr(kind, "deserialize"):
        return kind.deserialize(data, record.get(_VERSION, 0))
    if _is_pydantic(kind):
        return kind.model_validate(data)
    if dataclasses.is_dataclass(kind) or hasattr(kind, "__attrs_attrs__"):
        return kind(**data or {})
    raise TypeError(f"An XCom holds a {name}, which cannot be rebuilt. Make it a dataclass.")


def _allowed_class(name: str) -> Any:
    """A class of the user's own that is already loaded, or one that the settings list. Stored text picks no other."""
    patterns = conf.get("core", "allowed_deserialization_classes", fallback="").replace(",", " ").split()
    listed = any(fnmatchcase(name, pattern) for pattern in patterns)
    parts = name.split(".")
    for split in range(len(parts) - 1, 0, -1):
        module_name = ".".join(parts[:split])
        try:
            module = import_module(module_name) if listed else sys.modules[module_name]
            kind = reduce(getattr, parts[split:], module)
        except (ImportError, KeyError, AttributeError, ValueError):
            continue
        if isinstance(kind, type) and (listed or _is_users_own(kind)):
            return kind
    raise TypeError(
        f"An XCom holds a {name}, which this task may not rebuild. Define or import the class at the top of the DAG "
        "file and, if it is from an installed package, list it in [core] allowed_deserialization_classes."
    )


def _is_users_own(kind: type) -> bool:
    path = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return path is not None and not is_library(path)
