"""What a file's spellings show of the Airflow it was written for.

Noting a spelling must be cheap, since every task executes its file again. Judging one may read source code, and
happens only when a DAG's dialect has not been decided already.
"""

import ast
import linecache
import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from tradewind.authoring.origins import is_library
from tradewind.model.states import Dialect

_IMPORT_FAILURES = re.compile(r"ImportError|ModuleNotFoundError|AttributeError|\b(Base)?Exception\b")
_VERSION_TEST = re.compile(r"version|airflow_?v?_?\d|airflow_(major|ge|gt|lt)|find_spec|TYPE_CHECKING", re.IGNORECASE)


class Sighting(NamedTuple):
    """A spelling that only one Airflow accepts."""

    dialect: Dialect
    path: str
    # The line that looked up a name. None for an argument, which counts wherever it was written.
    line: int | None = None
    # False where the module is in both Airflows, so that `import *` from it shows nothing.
    whole_module: bool = True


def dialect_shown(sightings: Iterable[Sighting], dag_file: str) -> Dialect | None:
    # `airflow.sdk` outranks old spellings, which linger in files that are half migrated.
    for sighting in sorted(sightings, key=lambda each: each.dialect is not Dialect.AIRFLOW_3):
        if _counts(sighting, dag_file):
            return sighting.dialect
    return None


def _counts(sighting: Sighting, dag_file: str) -> bool:
    path, line = sighting.path, sighting.line
    if line is None:
        return True
    installed_beside_dag = is_library(dag_file) and path.startswith(os.path.dirname(dag_file) + os.sep)
    if is_library(path) and not installed_beside_dag:
        return False
    linecache.checkcache(path)
    text = linecache.getline(path, line)
    if not sighting.whole_module and re.search(r"\bimport\s*\*", text):
        return False
    if not text or text.startswith(("from ", "import ")):
        return True
    try:
        tree = ast.parse("".join(linecache.getlines(path)))
    except (SyntaxError, ValueError):
        # The file was edited after it ran, and is about to be read again.
        return True
    return not _serves_both_airflows(tree, line)


def _serves_both_airflows(node: ast.AST, line: int) -> bool:
    """Whether the line is in one arm of a choice between Airflow versions."""
    for child in ast.iter_child_nodes(node):
        first, last = getattr(child, "lineno", line), getattr(child, "end_lineno", line)
        if first <= line <= last and (_chooses_by_version(child, line) or _serves_both_airflows(child, line)):
            return True
    return False


def _chooses_by_version(node: ast.AST, line: int) -> bool:
    match node:
        case ast.Try(handlers=handlers):
            return any(_falls_back(handler, line) for handler in handlers)
        case ast.If(test=test) | ast.IfExp(test=test):
            return bool(_VERSION_TEST.search(ast.unparse(test)))
        case ast.With(items=items):
            managers = (ast.unparse(item.context_expr) for item in items)
            return any("suppress(" in text and _IMPORT_FAILURES.search(text) for text in managers)
    return False


def _falls_back(handler: ast.ExceptHandler, line: int) -> bool:
    caught = ast.unparse(handler.type) if handler.type else "BaseException"
    if not _IMPORT_FAILURES.search(caught):
        return False
    if "Error" in caught or line >= handler.lineno:
        return True
    # Files also wrap all their imports in a catch-all that only reports. That offers no other Airflow a way in.
    return any(isinstance(each, ast.Import | ast.ImportFrom | ast.Assign | ast.Pass) for each in ast.walk(handler))
