"""Stored variables. Secrets are shown as stars."""

import json
from typing import Annotated, Any, ClassVar

from fastapi import Response

from tradewind.model.errors import UsageError
from tradewind.model.queries import Found, Query
from tradewind.model.secrets import VariableRecord
from tradewind.services import secret_edits, variables
from tradewind.web.access import Action, Resource, requires
from tradewind.web.api.inputs import Body, Mask
from tradewind.web.api.listing import Listing, patterns, same
from tradewind.web.api.routing import CREATED, Call, Json, route

_READ = requires(Action.READ, Resource.VARIABLE)
_ONE = "/variables/{variable_key:path}"
_VARIABLES = Listing(*patterns("variable_key", "key"), sorts=same("key", "description") | {"id": "key"})


class Variable(Body):
    lacking: ClassVar = {"team_name": ()}
    without_effect: ClassVar = ("is_encrypted",)

    key: str
    value: Any
    description: str | None = None


class VariablePatch(Variable):
    value: Any = None


def _text(value: object) -> str:
    if value is None:
        raise UsageError("A variable's value cannot be null.")
    return value if isinstance(value, str) else json.dumps(value, indent=2)


def _view(call: Call, variable: VariableRecord) -> Json:
    shown = secret_edits.masked_variable(call.installation, variable)
    view = {"key": shown.key, "value": shown.value, "description": shown.description}
    return view | {"is_encrypted": True, "team_name": None} if call.is_v2 else view


@route("GET", "/variables", _READ)
def get_variables(call: Call, query: Annotated[Query, _VARIABLES.in_query()]) -> Response:
    """List variables."""
    stored = variables.stored_variables(call.installation)
    found: Found[Json] = query.over({"key": each.key, "description": each.description, "all": each} for each in stored)
    return call.reply_with("variables", found, lambda row: _view(call, row["all"]))


@route("GET", _ONE, _READ)
def get_variable(call: Call, variable_key: str) -> Response:
    """Get a variable."""
    return call.reply(_view(call, secret_edits.stored_variable(call.installation, variable_key)))


@route("POST", "/variables", requires(Action.CREATE, Resource.VARIABLE), status=CREATED)
def create_variable(call: Call, body: Variable) -> Response:
    """Add a variable. Version 1 also replaces one."""
    variable = VariableRecord(body.key, _text(body.value), body.description)
    call.viewer.note(key=body.key)
    may_replace = not call.is_v2 and call.viewer.may(Action.EDIT, Resource.VARIABLE)
    return call.reply(_view(call, secret_edits.add_variable(call.installation, variable, may_replace=may_replace)))


@route("PATCH", _ONE, requires(Action.EDIT, Resource.VARIABLE))
def patch_variable(call: Call, variable_key: str, body: VariablePatch, mask: Mask) -> Response:
    """Change a variable. Stars that are sent back keep the secret that they stand for."""
    if body.key != variable_key:
        raise UsageError("The key in the body is not the one in the path. A variable cannot be renamed.")
    changes = body.changes(mask)
    if "value" in changes:
        changes["value"] = _text(changes["value"])
    return call.reply(_view(call, secret_edits.change_variable(call.installation, variable_key, changes)))


@route("DELETE", _ONE, requires(Action.DELETE, Resource.VARIABLE), status=204)
def delete_variable(call: Call, variable_key: str) -> Response:
    """Delete a variable."""
    if not variables.delete_variable(call.installation, variable_key):
        raise variables.unknown_variable(call.installation, variable_key)
    return call.reply()
