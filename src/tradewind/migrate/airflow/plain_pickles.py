"""Reads JSON's values out of a pickle, which is how Airflow 2 stores a run's conf.

It follows the opcodes that build dicts, lists and scalars, and stops at any other. Nothing is imported or called.
"""

import pickletools
from typing import Any

_SCALARS = frozenset(
    {"INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "LONG4", "FLOAT", "BINFLOAT"}
    | {"UNICODE", "BINUNICODE", "SHORT_BINUNICODE", "BINUNICODE8"}
)
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_TUPLE_SIZES = {"EMPTY_TUPLE": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
# A pickle can name one list many times over, so a short one can stand for an endless text.
_MOST_VALUES_PER_BYTE = 100


class NotPlain(ValueError):
    """It holds more than JSON's types, or is no pickle."""


def is_pickle(data: object) -> bool:
    return isinstance(data, bytes) and data.startswith(b"\x80")


def plain_value(data: bytes) -> Any:
    """Tuples come as lists."""
    try:
        value = _follow(data)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise NotPlain from error
    allowance, pending = len(data) * _MOST_VALUES_PER_BYTE, [value]
    while pending:
        each = pending.pop()
        inner = list(each.values()) if isinstance(each, dict) else each if isinstance(each, list) else []
        allowance -= len(inner)
        if allowance < 0:
            raise NotPlain
        pending += inner
    return value


def _follow(data: bytes) -> Any:
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[Any, Any] = {}

    def take(start: int) -> list[Any]:
        taken = stack[start:]
        del stack[start:]
        return taken

    for opcode, argument, _ in pickletools.genops(data):
        match name := opcode.name:
            case _ if name in _SCALARS:
                stack.append(argument)
            case _ if name in _CONSTANTS:
                stack.append(_CONSTANTS[name])
            case _ if name in _TUPLE_SIZES:
                stack.append(take(len(stack) - _TUPLE_SIZES[name]))
            case "EMPTY_DICT" | "EMPTY_LIST":
                stack.append({} if name == "EMPTY_DICT" else [])
            case "MARK":
                marks.append(len(stack))
            case "TUPLE":
                stack.append(take(marks.pop()))
            case "APPEND" | "APPENDS":
                items = take(-1 if name == "APPEND" else marks.pop())
                stack[-1].extend(items)
            case "SETITEM" | "SETITEMS":
                items = take(-2 if name == "SETITEM" else marks.pop())
                stack[-1].update(zip(items[::2], items[1::2], strict=True))
            case "MEMOIZE" | "BINPUT" | "LONG_BINPUT":
                memo[len(memo) if argument is None else argument] = stack[-1]
            case "BINGET" | "LONG_BINGET":
                stack.append(memo[argument])
            case "PROTO" | "FRAME" | "STOP":
                pass
            case _:
                raise ValueError(name)
    return stack.pop()
