"""How `default_args` reach the constructors of an operator and of each of its base classes."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, TypeVar, cast

from tradewind.authoring.collection import enclosing_group, open_dags
from tradewind.authoring.exceptions import InvalidArgument
from tradewind.authoring.signatures import parameters_of

InitT = TypeVar("InitT", bound=Callable[..., None])


class _Merged(dict[str, Any]):
    """Defaults that already hold the DAG's and the group's, so that base classes need not merge them again."""


def apply_defaults(func: InitT) -> InitT:
    """Airflow 1.10's decorator. Every operator's constructor gets its defaults without it."""
    return func


def takes_defaults(init: Callable[..., None]) -> bool:
    return getattr(init, "_takes_defaults", None) is init


def with_defaults(init: InitT) -> InitT:
    """Wrap a constructor so that each argument it names, if not passed, is taken from the `default_args` in force."""
    parameters = parameters_of(init)
    own_name = parameters.positional[:1]
    named = parameters.by_keyword.difference(own_name, ("params", "default_args"))
    required = sorted(parameters.required.difference(own_name))
    hands_defaults_on = parameters.takes_any_keyword or "default_args" in parameters.by_keyword

    @wraps(init)
    def construct(self: Any, /, *args: Any, **kwargs: Any) -> None:
        if args:
            raise InvalidArgument(f"{type(self).__name__} takes keyword arguments only, such as task_id='load'.")
        defaults = kwargs.get("default_args")
        if type(defaults) is not _Merged:
            defaults = kwargs["default_args"] = _merge(kwargs)
        for name in defaults:
            if name in named and name not in kwargs:
                kwargs[name] = defaults[name]
        for name in required:
            if name not in kwargs:
                raise InvalidArgument(f"{type(self).__name__} needs the argument `{name}`.")
        if not hands_defaults_on:
            del kwargs["default_args"]
        init(self, **kwargs)
        if type(self).__init__ is construct:
            # Only now have all the constructors set their fields.
            self.set_xcomargs_dependencies()

    # It names itself, since `wraps` would copy a mere flag onto a user's wrapper around it.
    vars(construct)["_takes_defaults"] = construct
    return cast(InitT, construct)


def defaults_in_force(kwargs: Mapping[str, Any]) -> Mapping[str, Any]:
    """For an operator that is being made with these arguments."""
    defaults = kwargs.get("default_args")
    return defaults if type(defaults) is _Merged else _merge(kwargs)


def _merge(kwargs: Mapping[str, Any]) -> _Merged:
    dag = kwargs.get("dag") or (open_dags[-1] if open_dags else None)
    merged = _Merged()
    if dag is not None:
        if not hasattr(dag, "task_dict"):
            hint = " Call the @dag function to get its DAG." if callable(dag) else ""
            raise InvalidArgument(f"`dag` must be a DAG, not {dag!r}.{hint}")
        merged.update(dag.default_args)
        if group := kwargs.get("task_group") or enclosing_group(dag):
            merged.update(group.default_args)
    if own := kwargs.get("default_args"):
        if not isinstance(own, Mapping):
            raise InvalidArgument(f"`default_args` must be a dict, not a {type(own).__name__}.")
        merged.update(own)
    return merged
