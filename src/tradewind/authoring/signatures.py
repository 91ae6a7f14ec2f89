"""What a callable takes, read from its code object where possible: `inspect.signature` is too slow per task."""

import dis
import inspect
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import lru_cache
from types import CodeType, FunctionType, MethodType
from typing import Any, NamedTuple, Self

from tradewind.authoring.context import Context


class Parameters(NamedTuple):
    positional: tuple[str, ...]
    by_keyword: frozenset[str]
    required: frozenset[str]
    takes_any_positional: bool
    takes_any_keyword: bool


def parameters_of(function: Callable[..., Any]) -> Parameters:
    if type(function) is MethodType and _is_plain(function.__func__) and function.__func__.__code__.co_argcount:
        unbound = parameters_of(function.__func__)
        own = unbound.positional[:1]
        return Parameters(
            unbound.positional[1:], unbound.by_keyword.difference(own), unbound.required.difference(own), *unbound[3:]
        )
    if type(function) is FunctionType and "__wrapped__" in vars(function) and "__signature__" not in vars(function):
        # Wrappers may form a loop.
        with suppress(ValueError):
            if _is_plain(inner := inspect.unwrap(function, stop=_says_what_it_takes)):
                return parameters_of(inner)
    if not _is_plain(function):
        return _inspected(function)
    return _read_from_code(function.__code__, len(function.__defaults__ or ()), tuple(function.__kwdefaults__ or ()))


# By code rather than by function, since a loop makes a new function of the same code for each task.
@lru_cache(maxsize=1024)
def _read_from_code(code: CodeType, default_count: int, keywords_with_defaults: tuple[str, ...]) -> Parameters:
    count = code.co_argcount
    names = code.co_varnames[: count + code.co_kwonlyargcount]
    optional = (*names[count - default_count : count], *keywords_with_defaults)
    return Parameters(
        names[:count],
        frozenset(names[code.co_posonlyargcount :]),
        frozenset(names).difference(optional),
        bool(code.co_flags & inspect.CO_VARARGS),
        bool(code.co_flags & inspect.CO_VARKEYWORDS),
    )


def _says_what_it_takes(function: Callable[..., Any]) -> bool:
    return type(function) is not FunctionType or hasattr(function, "__signature__")


def _is_plain(function: Callable[..., Any]) -> bool:
    # A decorator leaves attributes, such as __wrapped__, that overrule the code object.
    return type(function) is FunctionType and not function.__dict__


def _inspected(function: Callable[..., Any]) -> Parameters:
    try:
        every = inspect.signature(function).parameters.values()
    except ValueError:
        # Some built-in functions, such as time.sleep, do not say what they take.
        return Parameters((), frozenset(), frozenset(), True, False)
    named = [each for each in every if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    return Parameters(
        tuple(each.name for each in named if each.kind is not each.KEYWORD_ONLY),
        frozenset(each.name for each in named if each.kind is not each.POSITIONAL_ONLY),
        frozenset(each.name for each in named if each.default is each.empty),
        any(each.kind is each.VAR_POSITIONAL for each in every),
        any(each.kind is each.VAR_KEYWORD for each in every),
    )


def arguments_of(kind: type) -> frozenset[str]:
    """The names that the constructors of a class and its bases take."""
    constructors = [vars(base)["__init__"] for base in kind.__mro__[:-1] if "__init__" in vars(base)]
    return frozenset(name for init in constructors for name in parameters_of(init).by_keyword) - {"self"}


def determine_kwargs(func: Callable[..., Any], args: Collection[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `kwargs` that `func` can take beside the positional `args`."""
    parameters = parameters_of(func)
    filled = parameters.positional[: len(args)]
    names: Collection[str]
    if not parameters.takes_any_keyword:
        names = parameters.by_keyword
    elif isinstance(kwargs, Context) and (read := _keys_read_from_kwargs(func)) is not None:
        # Some entries cost a call to the scheduler, which a function that cannot see them need not pay for.
        names = [*kwargs.computed_keys(), *parameters.by_keyword, *read]
    else:
        names = kwargs
    return {name: kwargs[name] for name in names if name in kwargs and name not in filled}


class KeywordParameters(NamedTuple):
    kwargs: Mapping[str, Any]

    @classmethod
    def determine(cls, func: Callable[..., Any], args: Collection[Any], kwargs: Mapping[str, Any]) -> Self:
        return cls(determine_kwargs(func, args, kwargs))

    def unpacking(self) -> Mapping[str, Any]:
        return self.kwargs


def is_async_callable(func: Any) -> bool:
    plain = inspect.unwrap(func)
    return inspect.iscoroutinefunction(plain) or (callable(plain) and inspect.iscoroutinefunction(type(plain).__call__))


def make_kwargs_callable(func: Callable[..., Any]) -> Callable[..., Any]:
    """`func`, made to ignore keyword arguments that it does not take."""

    def call(*args: Any, **kwargs: Any) -> Any:
        return func(*args, **determine_kwargs(func, args, kwargs))

    return call


def _keys_read_from_kwargs(function: Callable[..., Any]) -> set[str] | None:
    """The keys read, if `**kwargs` is used only as `kwargs["key"]` and `kwargs.get("key")`. None in any doubt."""
    if not _is_plain(function):
        return None
    code = function.__code__
    name = code.co_varnames[code.co_argcount + code.co_kwonlyargcount + bool(code.co_flags & inspect.CO_VARARGS)]
    if name in code.co_cellvars or not {"locals", "vars", "eval", "exec", "f_locals"}.isdisjoint(code.co_names):
        return None
    steps = list(dis.get_instructions(code))
    keys = set()
    for at, step in enumerate(steps):
        if "FAST" not in step.opname or name not in (step.argval if type(step.argval) is tuple else (step.argval,)):
            continue
        match [(each.opname, each.argval, each.argrepr) for each in steps[at + 1 : at + 4]]:
            case [("LOAD_CONST", str(key), _), ("BINARY_SUBSCR", _, _) | ("BINARY_OP", _, "[]"), *_]:
                keys.add(key)
            case [("LOAD_METHOD" | "LOAD_ATTR", "get", _), ("LOAD_CONST", str(key), _), ("PRECALL" | "CALL", 1, _)]:
                keys.add(key)
            case _:
                return None
        # From Python 3.13 one step may load two variables, and only the second is the one subscripted.
        if type(step.argval) is tuple and step.argval[0] == name:
            return None
    return keys
