"""Makes a provider's class take the arguments that it took in earlier releases."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

from tradewind.authoring.base_operator import BaseOperator
from tradewind.authoring.default_args import defaults_in_force
from tradewind.authoring.exceptions import InvalidArgument
from tradewind.authoring.signatures import arguments_of

# An old argument's new name, a function from its value to the arguments that replace it, or None if it has none.
Successor = str | Callable[[Any], Mapping[str, Any]] | None
Successors = Mapping[str, Successor]

# Several old arguments may each add to one of these.
_MERGED = ("hook_params", "df_kwargs")


def applicable(kind: type, successors: Successors) -> Successors:
    """Less the renamings that do not fit: the class still takes the old name, or lacks the new one."""
    known = arguments_of(kind)
    return {
        old: new for old, new in successors.items() if callable(new) or (old not in known and new in (None, *known))
    }


def teach(kind: Any, successors: Successors) -> None:
    """Change the class itself. A call that it accepts today keeps its meaning, so `default_args` are not read."""
    kind.__init__ = _translating(kind, kind.__init__, successors, None)


def successor_class(
    base: type, successors: Successors, defaults: Mapping[str, Any] | None = None, name: str = "", **attributes: Any
) -> Any:
    """A subclass that takes the old arguments from `default_args` too, and has `defaults` of its own."""
    aliases = {old: _alias(new) for old, new in successors.items() if isinstance(new, str)}
    body = {"__module__": base.__module__, "__doc__": base.__doc__} | aliases | attributes
    kind: Any = type(base)(name or base.__name__, (base,), body)

    @wraps(base.__init__, updated=())  # type: ignore[misc]
    def init(self: Any, /, *args: Any, **kwargs: Any) -> None:
        super(kind, self).__init__(*args, **kwargs)

    kind.__init__ = _translating(kind, init, successors, defaults or {})
    return kind


def _alias(name: str) -> property:
    """Users' subclasses read the old attribute, and list it in `template_fields`."""
    return property(lambda self: getattr(self, name), lambda self, value: setattr(self, name, value))


def _translating(
    kind: type, init: Callable[..., None], successors: Successors, own_defaults: Mapping[str, Any] | None
) -> Callable[..., None]:
    is_operator = issubclass(kind, BaseOperator)

    @wraps(init, updated=())
    def construct(self: Any, /, *args: Any, **kwargs: Any) -> None:
        arguments = _translated(self, kwargs, successors)
        if own_defaults is not None:
            shared = defaults_in_force(kwargs) if is_operator else {}
            # The DAG's defaults are also for its other tasks, so an old name with no successor is passed over.
            named = (old for old, new in successors.items() if new and old not in kwargs)
            inherited = {name: shared[name] for name in (*named, *own_defaults) if name in shared}
            arguments = _merged(_translated(self, {**own_defaults, **inherited}, successors), arguments)
        init(self, *args, **arguments)
        if is_operator and type(self).__init__ is construct:
            self.set_xcomargs_dependencies()

    vars(construct).update(_takes_defaults=construct, __signature__=_with_names(inspect.signature(init), successors))
    return construct


def _translated(instance: object, arguments: Mapping[str, Any], successors: Successors) -> dict[str, Any]:
    result = {name: value for name, value in arguments.items() if name not in successors}
    for old, new in successors.items():
        if (value := arguments.get(old)) is None:
            continue
        if new is None:
            raise InvalidArgument(f"{type(instance).__name__} no longer has `{old}`, in its provider. Remove it.")
        result = _merged(result, {new: value} if isinstance(new, str) else new(value))
    return result


def _merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    both = {name: under[name] | over[name] for name in _MERGED if under.get(name) and over.get(name)}
    return {**under, **over, **both}


def _with_names(signature: inspect.Signature, names: Successors) -> inspect.Signature:
    """`partial` and `expand` check their arguments against this."""
    keyword = inspect.Parameter.KEYWORD_ONLY
    added = (inspect.Parameter(name, keyword, default=None) for name in names if name not in signature.parameters)
    return signature.replace(parameters=sorted([*signature.parameters.values(), *added], key=lambda each: each.kind))
