"""Checks that DAGs, groups and operators share for what they are given."""

import math
import re
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any, NoReturn

from tradewind.authoring.exceptions import InvalidArgument
from tradewind.authoring.timezone import Zone, convert_to_utc, parse
from tradewind.model.errors import did_you_mean

_is_key = re.compile(r"[\w.-]+").fullmatch


class ArgNotSet:
    """The type of NOTSET, which stands for a missing argument where None is a value."""

    def __repr__(self) -> str:
        return "NOTSET"

    def __deepcopy__(self, memo: object) -> "ArgNotSet":
        # It is recognised by identity, in the copy of a DAG too.
        return self


NOTSET = ArgNotSet()
# Stands in a field that `execute` fills.
SET_DURING_EXECUTION = ArgNotSet()


def is_arg_set(value: object) -> bool:
    return not isinstance(value, ArgNotSet)


class Unsupported:
    """Stands in a class for an Airflow method that we lack, so that reaching for it says why it is missing."""

    def __init__(self, feature: str) -> None:
        self._feature = feature

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> NoReturn:
        raise AttributeError(f"`{self._name}` needs {self._feature}, which Tradewind does not support.")


def validate_key(k: str, max_length: int = 250, *, what: str = "key") -> None:
    if not isinstance(k, str):
        raise InvalidArgument(f"The {what} must be a string, not {k!r}.")
    if len(k) > max_length:
        raise InvalidArgument(f"The {what} {k[:40]!r}... has {len(k)} characters. Shorten it to {max_length}.")
    if not _is_key(k):
        raise InvalidArgument(f"The {what} {k!r} is not valid. Use only letters, digits, '_', '-' and '.'.")


def refuse_unsupported(holder: object, names: Iterable[str]) -> None:
    """Raise for the first of these attributes that is set, as ignoring it would change what the DAG does."""
    for name in names:
        if getattr(holder, name):
            raise InvalidArgument(f"{holder!r} sets `{name}`, which Tradewind does not support. Remove it.")


def refuse_unknown(holder: str, given: Iterable[str], known: Iterable[str]) -> NoReturn:
    names = sorted(given)
    listed = ", ".join(f"`{name}`" for name in names)
    raise InvalidArgument(f"{holder} takes no argument {listed}.{did_you_mean(names[0], known) or ' Remove it.'}")


def as_list(value: Any) -> list[Any]:
    """Of an argument that takes None, one thing or a list of them."""
    if isinstance(value, list | tuple):
        return list(value)
    return [value] if value else []


def as_duration(value: timedelta | float, name: str) -> timedelta:
    if isinstance(value, timedelta):
        return value
    if isinstance(value, int) or (isinstance(value, float) and not math.isnan(value)):
        # Such as infinity, which is how people write "never".
        if abs(value) >= timedelta.max.days * 86400:
            return timedelta.max if value > 0 else timedelta.min
        return timedelta(seconds=value)
    raise InvalidArgument(f"`{name}` must be a timedelta or a number of seconds, not {value!r}.")


def utc_date(value: datetime | str, name: str) -> datetime:
    return convert_to_utc(value if isinstance(value, datetime) else as_datetime(value, name))


def as_datetime(value: object, name: str, zone: Zone | None = None) -> datetime:
    """A start or end date, which may be written as text."""
    try:
        moment = parse(value, zone) if isinstance(value, str) else value
    except (ValueError, ArithmeticError, TypeError):
        # pendulum and dateutil let all of these through for some texts.
        moment = None
    if not isinstance(moment, datetime):
        raise InvalidArgument(f"`{name}` must be a datetime, such as datetime(2025, 1, 31), not {value!r}.")
    return moment


def copy_of_defaults(default_args: Mapping[str, Any] | None) -> dict[str, Any]:
    """A copy that later edits of the original do not reach. Only containers are copied, which is far cheaper."""
    if not default_args:
        return {}
    if not isinstance(default_args, Mapping):
        raise InvalidArgument(f"`default_args` must be a dict, not a {type(default_args).__name__}.")
    return {name: _copy_containers(value) for name, value in default_args.items()}


def _copy_containers(value: Any) -> Any:
    kind = type(value)
    if kind is dict:
        return {key: _copy_containers(each) for key, each in value.items()}
    if kind is list or kind is set:
        return kind(map(_copy_containers, value))
    return value
