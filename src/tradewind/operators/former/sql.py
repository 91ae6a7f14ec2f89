"""The operator that each database had, before SQLExecuteQueryOperator served them all."""

import re
from collections.abc import Mapping, Sequence
from functools import cache, partial
from types import MappingProxyType
from typing import Any, NamedTuple

from tradewind.operators.former import provided
from tradewind.operators.former.translation import Successors, successor_class

_Query = provided("common.sql.operators.sql.SQLExecuteQueryOperator")


def _to_hook(name: str, value: object) -> Mapping[str, Any]:
    return {"hook_params": {name: value}}


def _postgres_options(parameters: Mapping[str, object]) -> Mapping[str, Any]:
    settings = (re.sub(r"[\\\s]", r"\\\g<0>", f"{name}={value}") for name, value in parameters.items())
    return _to_hook("options", " ".join(f"-c {each}" for each in settings))


def _rows_as_dicts(self: object, results: Sequence[Any], descriptions: Sequence[Any]) -> list[Any]:
    return [
        [dict(zip((column[0] for column in columns), row, strict=True)) for row in rows or ()]
        for rows, columns in zip(results, descriptions, strict=True)
    ]


class _Database(NamedTuple):
    # Its connection is given as PREFIX_conn_id, and is PREFIX_default by default.
    prefix: str
    template_fields: Sequence[str] = ("sql",)
    arguments: Successors = MappingProxyType({})
    methods: Mapping[str, Any] = MappingProxyType({})


_SNOWFLAKE_SESSION = ("warehouse", "database", "role", "schema", "authenticator", "session_parameters")
_DATABASES = {
    "JdbcOperator": _Database("jdbc"),
    "MsSqlOperator": _Database("mssql"),
    "MySqlOperator": _Database("mysql", ("sql", "parameters")),
    "OracleOperator": _Database("oracle", ("sql", "parameters")),
    "PostgresOperator": _Database("postgres", _Query.template_fields, {"runtime_parameters": _postgres_options}),
    "RedshiftSQLOperator": _Database("redshift"),
    "SnowflakeOperator": _Database(
        "snowflake",
        arguments={name: partial(_to_hook, name) for name in _SNOWFLAKE_SESSION},
        methods={"_process_output": _rows_as_dicts},
    ),
    "SqliteOperator": _Database("sqlite"),
    "TrinoOperator": _Database("trino"),
    "VerticaOperator": _Database("vertica"),
}


@cache
def __getattr__(name: str) -> Any:
    if name not in _DATABASES:
        raise AttributeError(name)
    prefix, template_fields, arguments, methods = _DATABASES[name]
    argument = f"{prefix}_conn_id"
    successors, defaults = {argument: "conn_id", **arguments}, {argument: f"{prefix}_default"}
    return successor_class(_Query, successors, defaults, name, template_fields=template_fields, **methods)
