"""The source of a function that is to run in another Python."""

import ast
import inspect
import textwrap
from collections.abc import Callable
from typing import Any

from tradewind.authoring.exceptions import AirflowException


def bare_source(function: Callable[..., Any]) -> str:
    """Without its decorators, and on the lines that it has in its file, so that tracebacks point there."""
    if hasattr(function, "__wrapped__"):
        raise AirflowException(
            f"{function.__name__} is wrapped by a decorator, which the other Python will not have. "
            "Remove the decorator, or apply it inside the function."
        )
    lines, first_line = inspect.getsourcelines(function)
    text = textwrap.dedent("".join(lines))
    # A string with a line at the margin keeps the whole from being dedented.
    opening = "if True:\n" if text[0].isspace() else ""
    definition = next(
        node for node in ast.walk(ast.parse(opening + text)) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    )
    decorator_lines = definition.lineno - 1 - bool(opening)
    padding = "\n" * (first_line - 1 + decorator_lines - bool(opening))
    return padding + opening + text.split("\n", decorator_lines)[-1]
