"""A DAG's params as the fields of a form, and what is typed there as a run's conf."""

import json
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import msgspec

from tradewind.config.sensitive import Sensitivity
from tradewind.model.dag_spec import DagSpec, ParamSpec
from tradewind.model.errors import UsageError

Kind = Literal["choice", "text", "lines", "number", "json"]


class ParamField(NamedTuple):
    param: str
    label: str
    help: str
    kind: Kind
    # The default, as it is typed.
    text: str
    # The JSON text of each choice, and its label.
    choices: list[tuple[str, str]]
    may_be_null: bool
    is_required: bool
    # Its default is not shown, and holds if the field is left empty.
    is_secret: bool

    @property
    def name(self) -> str:
        return f"param:{self.param}"


def fields_of(spec: DagSpec, sensitivity: Sensitivity) -> list[ParamField]:
    return [_field(name, param, sensitivity) for name, param in spec.params.items()]


def _as_json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)


def _field(name: str, param: ParamSpec, sensitivity: Sensitivity) -> ParamField:
    schema, default = param.schema, json.loads(param.default or "null")
    declared = schema.get("type") or {bool: "boolean", int: "number", float: "number", str: "string"}.get(type(default))
    types = set(map(str, declared)) if isinstance(declared, list) else {str(declared)}
    is_secret = sensitivity.hidden(default, name) != default or (default is None and sensitivity.is_sensitive(name))
    may_be_null = "null" in types or (declared is None and param.default == "null")
    types.discard("null")
    values = schema.get("enum") if isinstance(schema.get("enum"), list) else [True, False] * (types == {"boolean"})
    kind: Kind = "json"
    text = "" if default is None else _as_json(default, indent=2)
    if values:
        kind, text = "choice", "" if default is None else _as_json(default)
    elif types == {"string"} or (declared is None and default is None):
        text = "" if default is None else str(default)
        kind = "lines" if "\n" in text or schema.get("format") == "multiline" else "text"
    elif types <= {"integer", "number"}:
        kind = "number"
    choices = [(_as_json(each), each if isinstance(each, str) else _as_json(each)) for each in values or ()]
    return ParamField(
        param=name,
        label=str(schema.get("title") or name),
        help=param.description or str(schema.get("description_md", "")),
        kind=kind,
        text="" if is_secret else text,
        choices=[("", "")] * (may_be_null or default is None or is_secret) + choices,
        may_be_null=may_be_null,
        is_required=param.default is None and not may_be_null,
        is_secret=is_secret,
    )


def conf_from(fields: list[ParamField], typed: Mapping[str, str]) -> dict[str, Any]:
    """As in Airflow, the conf holds every param, changed or not."""
    conf: dict[str, Any] = {}
    for field in fields:
        text = typed.get(field.name, field.text).replace("\r\n", "\n")
        if field.is_secret and not text:
            continue
        if field.may_be_null and not text:
            conf[field.param] = None
        elif field.kind in ("text", "lines"):
            conf[field.param] = text
        elif text.strip():
            conf[field.param] = _decoded(text, f"The param {field.param!r}")
    return conf | json_object(typed.get("conf", ""), "The further conf")


def _decoded(text: str, what: str) -> Any:
    try:
        return msgspec.json.decode(text.encode(errors="replace"))
    except (msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f"{what} cannot be read: {error}. Write it as JSON, with text in double quotes.") from None


def json_object(text: str, what: str) -> dict[str, Any]:
    value = _decoded(text, what) if text.strip() else {}
    if not isinstance(value, dict):
        raise UsageError(f'{what} must be a JSON object, as in {{"name": "value"}}.')
    return value
