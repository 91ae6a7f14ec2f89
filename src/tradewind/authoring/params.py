"""Params: a DAG's inputs, with defaults that a run's conf may replace and a JSON Schema that both must meet."""

from __future__ import annotations

from collections.abc import ItemsView, Iterator, Mapping, MutableMapping, ValuesView
from typing import Any

from tradewind.authoring.arguments import NOTSET
from tradewind.authoring.exceptions import InvalidArgument, ParamValidationError
from tradewind.authoring.templater import ResolveMixin

_JSON_TYPES: dict[type, tuple[str, ...]] = {
    str: ("string",),
    int: ("integer", "number"),
    float: ("number",),
    bool: ("boolean",),
    list: ("array",),
    dict: ("object",),
    type(None): ("null",),
}
_FORM_KEYWORDS = frozenset({"title", "description", "description_md", "section", "examples", "values_display"})


class Param:
    """Keyword arguments other than `schema` are JSON Schema keywords, as in `Param(5, type="integer")`."""

    def __init__(self, default: Any = NOTSET, description: str | None = None, **kwargs: Any) -> None:
        self.value = default
        self.description = description
        self.schema: dict[str, Any] = kwargs.get("schema", kwargs) or {}

    @property
    def has_value(self) -> bool:
        return self.value is not NOTSET and self.value is not None

    def resolve(self, value: Any = NOTSET, suppress_exception: bool = False) -> Any:
        """Check `value`, or else the default, and keep it as this param's value."""
        candidate = self.value if value is NOTSET else value
        fault = "it has no default, and no value was given" if candidate is NOTSET else _fault(candidate, self.schema)
        if fault is None:
            self.value = candidate
            return candidate
        if suppress_exception:
            return None
        raise ParamValidationError(fault)

    def dump(self) -> dict[str, Any]:
        value = None if self.value is NOTSET else self.value
        return {"value": value, "description": self.description, "schema": self.schema}


class ParamsDict(MutableMapping[str, Any]):
    """Indexing gives a checked value, while `items` and `values` give the Param objects, as in Airflow."""

    def __init__(self, dict_obj: Mapping[str, Any] | None = None, suppress_exception: bool = False) -> None:
        self.suppress_exception = suppress_exception
        self._params: dict[str, Param] = {}
        if dict_obj:
            if not isinstance(dict_obj, Mapping):
                raise InvalidArgument(f"`params` must be a dict, not a {type(dict_obj).__name__}.")
            self.update(dict_obj)

    def __getitem__(self, key: str) -> Any:
        param = self._params[key]
        try:
            return param.resolve(suppress_exception=self.suppress_exception)
        except ParamValidationError as error:
            raise ParamValidationError(f"The param {key!r} is not valid: {error}.") from None

    def __setitem__(self, key: str, value: Any) -> None:
        """A plain value keeps the schema of the param that it replaces, which other holders may share."""
        if not isinstance(value, Param):
            old = self._params.get(key)
            value = Param(value, old.description, schema=old.schema) if old else Param(value)
        self._params[key] = value

    def __delitem__(self, key: str) -> None:
        del self._params[key]

    def __contains__(self, key: object) -> bool:
        return key in self._params

    def __iter__(self) -> Iterator[str]:
        return iter(self._params)

    def __len__(self) -> int:
        return len(self._params)

    def __eq__(self, other: object) -> bool:
        return self.dump() == (other.dump() if isinstance(other, ParamsDict) else other)

    def __repr__(self) -> str:
        return repr(self.dump())

    def __copy__(self) -> ParamsDict:
        return ParamsDict(self, self.suppress_exception)

    def get_param(self, key: str) -> Param:
        return self._params[key]

    def items(self) -> ItemsView[str, Any]:
        return self._params.items()

    def values(self) -> ValuesView[Any]:
        return self._params.values()

    def update(self, other: Any = (), /, **more: Any) -> None:
        for key, value in dict(other.items() if isinstance(other, ParamsDict) else other, **more).items():
            self[key] = value

    def dump(self) -> dict[str, Any]:
        return {key: param.resolve(suppress_exception=True) for key, param in self._params.items()}

    def validate(self) -> dict[str, Any]:
        return {key: self[key] for key in self._params}


class DagParam(ResolveMixin):
    """An argument of a `@dag` function: the run's conf under that name, or else the param's default."""

    def __init__(self, name: str) -> None:
        self.name = name

    def resolve(self, context: Mapping[str, Any]) -> Any:
        conf = context["dag_run"].conf
        if self.name in conf:
            return conf[self.name]
        for params in (context["dag"].params, context["params"]):
            if self.name in params:
                return params[self.name]
        raise ParamValidationError(f"The param {self.name!r} has no default. Give it a value in the run's conf.")


def _fault(value: Any, schema: Mapping[str, Any]) -> str | None:
    if all(_plainly_meets(value, keyword, bound) for keyword, bound in schema.items()):
        return None
    import jsonschema

    try:
        jsonschema.validate(value, schema, format_checker=jsonschema.FormatChecker())
    except jsonschema.ValidationError as error:
        return error.message
    except jsonschema.SchemaError as error:
        return f"its schema is wrong, as {error.message}"
    return None


def _plainly_meets(value: Any, keyword: str, bound: Any) -> bool:
    """True only where jsonschema would agree. Importing it takes longer than most tasks run."""
    kind = type(value)
    match keyword:
        case "type":
            return any(name == bound or (type(bound) is list and name in bound) for name in _JSON_TYPES.get(kind, ()))
        case "enum" if kind in (str, int) and type(bound) is list:
            return any(type(each) is kind and each == value for each in bound)
        case "minimum" | "maximum" if kind in (int, float) and type(bound) in (int, float):
            return bool(value >= bound if keyword == "minimum" else value <= bound)
        case "minLength" | "maxLength" if kind is str and type(bound) is int:
            return len(value) >= bound if keyword == "minLength" else len(value) <= bound
    return keyword in _FORM_KEYWORDS
