"""Whether a callback's code shows that it pushes an XCom. None of it is run to find out."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from types import CodeType, FunctionType, MethodType, ModuleType

from tradewind.authoring.origins import is_library, is_ours

_PUSH = "xcom_push"
_MOST_OBJECTS = 1000
_KEPT = 256


def names_a_push(callbacks: Iterable[object]) -> bool:
    """It follows the user's own helpers. Of an installed package it reads only what the user's code names."""
    return any(_function_pushes(each) if type(each) is FunctionType else _reaches_push(each) for each in callbacks)


@lru_cache(_KEPT)
def _function_pushes(function: FunctionType) -> bool:
    """Kept, as all the tasks of a DAG often share one."""
    return _reaches_push(function)


def _reaches_push(callback: object) -> bool:
    found, seen = [callback], {id(callback)}
    for each in found:
        if type(each) is FunctionType and _PUSH in _names_in(each.__code__):
            return True
        for part in _parts_of(each):
            if id(part) not in seen and len(found) < _MOST_OBJECTS:
                seen.add(id(part))
                found.append(part)
    return False


@lru_cache(_KEPT)
def _names_in(code: CodeType) -> frozenset[str]:
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return frozenset(code.co_names).union(*inner)


def _parts_of(thing: object) -> Iterator[object]:
    # By exact type, since `isinstance` would wake a lazy proxy.
    if type(thing) is FunctionType:
        yield from _used_by(thing)
    elif type(thing) is MethodType:
        yield from (thing.__func__, thing.__self__)
    elif type(thing) is partial:
        yield from (thing.func, *thing.args, *thing.keywords.values())
    elif type(thing) is staticmethod or type(thing) is classmethod:
        yield thing.__func__
    elif type(thing) is list or type(thing) is tuple:
        yield from (each for each in thing[:_MOST_OBJECTS] if callable(each))
    elif issubclass(type(thing), type):
        for base in getattr(thing, "__mro__", ()):
            path = getattr(sys.modules.get(base.__module__), "__file__", None)
            if base.__module__ != "builtins" and not (path and is_ours(path)):
                yield from vars(base).values()
    else:
        yield type(thing)


def _used_by(function: FunctionType) -> Iterator[object]:
    for cell in function.__closure__ or ():
        # One that is not filled yet.
        with suppress(ValueError):
            yield cell.cell_contents
    if is_library(function.__code__.co_filename):
        return
    names = _names_in(function.__code__)
    # Among the loaded modules, for an import inside the function.
    spaces, seen = [function.__globals__, sys.modules], set()
    for space in spaces:
        for each in (space[name] for name in sorted(names) if name in space):
            if type(each) is not ModuleType:
                yield each
            elif each not in seen:
                seen.add(each)
                spaces.append(vars(each))
