"""Lets values that need no checking past Typer's, whose import of pydantic takes a quarter of a command's time."""

from functools import partial
from typing import Any

from typer.core import TyperCommand, TyperGroup


class Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_shortcuts(super().get_params(ctx))


class Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_shortcuts(super().get_params(ctx))


def _with_shortcuts(parameters: list[Any]) -> list[Any]:
    # A Typer that no longer has this method never calls ours, and is only slower.
    for parameter in parameters:
        vars(parameter)["get_runtime_param"] = partial(_Shortcut, parameter)
    return parameters


class _Shortcut:
    def __init__(self, parameter: Any) -> None:
        self._parameter = parameter

    def coerce(self, value: object, **context: Any) -> object:
        parameter, described = self._parameter, self._parameter.type_descriptor
        if value is None:
            return () if parameter.multiple or parameter.nargs == -1 else None
        is_checked = described.parameter_info.parser or described.validation_annotation not in (
            described.annotation,
            described.annotation | None,
        )
        # Other text may hold bytes that are not UTF-8, which Typer refuses.
        is_plain = value.isascii() if type(value) is str else value is parameter.default
        if type(value) is described.annotation and is_plain and not is_checked:
            return value
        return type(parameter).get_runtime_param(parameter).coerce(value, **context)
