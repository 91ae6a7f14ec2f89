"""Executes a provider's module as it is, then gives back the names and arguments that it has dropped."""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from opcode import opmap
from types import ModuleType
from typing import Any

from tradewind.airflow_names.advice import successor_advice
from tradewind.airflow_names.old_paths import old_paths, successor_of
from tradewind.operators.former.arguments import may_have_old_arguments, teach_old_arguments


def spec_for(name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    """None for a module that has dropped nothing, which Python then loads by itself."""
    if name not in old_paths() and not may_have_old_arguments(name):
        return None
    spec = PathFinder.find_spec(name, path)
    if spec and type(spec.loader) is SourceFileLoader:
        spec.loader = _Loader(name, spec.loader.path)
    return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        teach_old_arguments(module)
        own = vars(module).get("__getattr__")

        def dropped(name: str) -> Any:
            if (found := successor_of(module.__name__, name)) is not None:
                return found
            if advice := successor_advice(name):
                # `from ... import` would replace an AttributeError's message with its own.
                user = sys._getframe(1)
                is_import = user.f_code.co_code[user.f_lasti] == opmap["IMPORT_FROM"]
                raise (ImportError if is_import else AttributeError)(f"{module.__name__} has no {name}. {advice}")
            if own:
                return own(name)
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

        vars(module)["__getattr__"] = dropped
