"""SQL for MySQL that means what the same tables and queries mean on the other databases.

It is a dialect of our own, so that tables, migrations and queries need no variants, and users' engines are untouched.
"""

import re
from typing import Any

from sqlalchemy import Column, Integer, Table
from sqlalchemy.dialects.mysql.base import MySQLDDLCompiler, MySQLTypeCompiler
from sqlalchemy.dialects.mysql.mysqldb import MySQLCompiler_mysqldb
from sqlalchemy.dialects.mysql.pymysql import MySQLDialect_pymysql
from sqlalchemy.sql import operators

# It compares code points, and unlike utf8mb4_bin does not ignore spaces at the end.
COLLATION = "utf8mb4_0900_bin"
# An index holds 3072 bytes, or 768 characters. In these tables one column would take a key past that, so the server
# keeps its SHA-256 in a column beside it, and all keys have that in its place.
KEYED_BY_DIGEST = {"dag_file": "path", "dag_claim": "path", "xcom": "key", "task_state_store": "key"}


def _needs_digest(column: object) -> bool:
    table = getattr(column, "table", None)
    return isinstance(column, Column) and isinstance(table, Table) and KEYED_BY_DIGEST.get(table.name) == column.name


def _with_digest(definition: str, table: Table) -> str:
    name = KEYED_BY_DIGEST.get(table.name)
    return re.sub(rf"(?<=[( ])`?{name}`?(?=[,)])", f"{name}_digest", definition) if name else definition


class _Types(MySQLTypeCompiler):
    def visit_text(self, type_: Any, **options: Any) -> str:
        return "LONGTEXT"

    def visit_large_binary(self, type_: Any, **options: Any) -> str:
        return "LONGBLOB"

    def visit_datetime(self, type_: Any, **options: Any) -> str:
        return "DATETIME(6)"

    def visit_float(self, type_: Any, **options: Any) -> str:
        return "DOUBLE"


class _Definitions(MySQLDDLCompiler):
    def post_create_table(self, table: Table) -> str:
        return f" ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARSET=utf8mb4 COLLATE={COLLATION}"

    def get_column_specification(self, column: Column[Any], **options: Any) -> str:
        text = super().get_column_specification(column, **options)
        if not _needs_digest(column):
            return text
        return f"{text}, {column.name}_digest BINARY(32) AS (UNHEX(SHA2(`{column.name}`, 256))) STORED NOT NULL"

    def visit_primary_key_constraint(self, constraint: Any, **options: Any) -> str:
        return _with_digest(super().visit_primary_key_constraint(constraint, **options), constraint.table)

    def visit_foreign_key_constraint(self, constraint: Any, **options: Any) -> str:
        return _with_digest(super().visit_foreign_key_constraint(constraint, **options), constraint.table)

    def visit_create_index(self, create: Any, **options: Any) -> str:  # type: ignore[override]
        return _with_digest(super().visit_create_index(create, **options), create.element.table)


class _Statements(MySQLCompiler_mysqldb):
    def visit_binary(self, binary: Any, *more: Any, **options: Any) -> Any:
        if binary.operator is operators.eq and _needs_digest(binary.left):
            digest = f"{self.preparer.format_table(binary.left.table)}.{binary.left.name}_digest"
            return f"{digest} = UNHEX(SHA2({self.process(binary.right, **options)}, 256))"
        return super().visit_binary(binary, *more, **options)  # type: ignore[no-untyped-call]

    def visit_nulls_first_op_unary_modifier(self, unary: Any, operator: Any, **options: Any) -> str:
        return self._ordering_nulls(unary.element, "IS NOT NULL", options)

    def visit_nulls_last_op_unary_modifier(self, unary: Any, operator: Any, **options: Any) -> str:
        return self._ordering_nulls(unary.element, "IS NULL", options)

    def _ordering_nulls(self, order: Any, test: str, options: dict[str, Any]) -> str:
        has_direction = getattr(order, "modifier", None) in (operators.asc_op, operators.desc_op)
        value = order.element if has_direction else order
        if isinstance(value, Column) and not value.nullable:
            # So that an index can give the order.
            return self.process(order, **options)
        return f"({self.process(value, **options)}) {test}, {self.process(order, **options)}"

    def visit_length_func(self, function: Any, **options: Any) -> str:
        # LENGTH counts bytes.
        return f"CHAR_LENGTH{self.function_argspec(function, **options)}"

    def visit_sum_func(self, function: Any, **options: Any) -> str:
        # A sum of integers would be a decimal.
        text = f"SUM{self.function_argspec(function, **options)}"
        return f"CAST({text} AS SIGNED)" if isinstance(function.type, Integer) else text


class Dialect(MySQLDialect_pymysql):
    supports_statement_cache = True
    type_compiler_cls = _Types
    ddl_compiler = _Definitions
    statement_compiler = _Statements

    def on_connect(self) -> None:  # type: ignore[override]
        """SQLAlchemy's would put the session back to the default collation."""
