"""Serves `airflow` and `airflow.*` from the table of names, ahead of any Airflow that is installed."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec
from opcode import opmap
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from tradewind.airflow_names.table import MODULES, NAMES, dialect_of_module, is_gone_from_airflow_3
from tradewind.authoring.collection import current_collection
from tradewind.authoring.evidence import Sighting
from tradewind.model.errors import TradewindError
from tradewind.model.states import Dialect

_PROVIDERS = "airflow.providers"

_resolve = cache(resolve_name)


def _hint(name: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    # Only a slip of the keys. A looser match would offer PythonOperator for BranchPythonOperator.
    nearest = get_close_matches(name, list(known), n=1, cutoff=0.9)
    return f" Did you mean {nearest[0]!r}?" if nearest else " docs/compatibility.md lists what is supported."


class _ServedModule(ModuleType):
    """Keeps none of the table's names, so that it sees each use of one and can note what that shows of the file."""

    def __getattr__(self, name: str) -> Any:
        module = self.__name__
        names = NAMES.get(module, {})
        if name == "__all__":
            return [each for each in names if not each.startswith("_")]
        user = sys._getframe(1)
        if name in names:
            dialect = dialect_of_module(module)
            if dialect is not None or is_gone_from_airflow_3(module, name):
                path, line = user.f_code.co_filename, user.f_lineno
                current_collection().note(Sighting(dialect or Dialect.AIRFLOW_2, path, line, dialect is not None))
            target = names[name]
            return _resolve(target[:-2])() if target.endswith("()") else _resolve(target)
        # Files reach `airflow.utils.dates` after a bare `import airflow`, as Airflow happens to load it.
        if f"{module}.{name}" in MODULES:
            return import_module(f"{module}.{name}")
        if name.startswith("__"):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        message = f"Tradewind has no {module}.{name}.{_hint(name, names)}"
        # `from ... import` would replace an AttributeError's message with its own.
        if user.f_code.co_code[user.f_lasti] == opmap["IMPORT_FROM"]:
            raise ImportError(message, name=module)
        raise AttributeError(message)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *NAMES.get(self.__name__, ())]


class _ProviderFolders:
    """The `__path__` of `airflow.providers`, which follows later changes to `sys.path`."""

    def _folders(self) -> list[str]:
        folders = (os.path.join(entry, "airflow", "providers") for entry in sys.path)
        return [folder for folder in folders if os.path.isdir(folder)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._folders())

    def __len__(self) -> int:
        return len(self._folders())

    def __getitem__(self, index: int) -> str:
        return self._folders()[index]


class _Importer:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name in MODULES:
            return ModuleSpec(name, self, origin="tradewind", is_package=True)  # type: ignore[arg-type]
        parent = name.rpartition(".")[0]
        if parent not in MODULES or parent == _PROVIDERS:
            return None
        # Whoever only asks, through importlib.util.find_spec, expects None rather than an error.
        if sys._getframe(1).f_back.f_code.co_name != "_find_and_load_unlocked":  # type: ignore[union-attr]
            return None
        siblings = (each.rpartition(".")[2] for each in MODULES if each.rpartition(".")[0] == parent)
        hint = _hint(name.rpartition(".")[2], siblings)
        raise ModuleNotFoundError(f"Tradewind has no module {name}.{hint}", name=name)

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _ServedModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ == _PROVIDERS:
            vars(module)["__path__"] = _ProviderFolders()


_IMPORTER = _Importer()


def install() -> None:
    loaded = sys.modules.get("airflow")
    if loaded is not None and not isinstance(loaded, _ServedModule):
        raise TradewindError("Apache Airflow itself is already imported. Import tradewind.as_airflow before it.")
    if _IMPORTER not in sys.meta_path:
        sys.meta_path.insert(0, _IMPORTER)


def preload() -> None:
    """Do once, before forking, what each task's process would otherwise have to."""
    from tradewind.airflow_names.warm_up import warm_up

    install()
    for module in sorted(MODULES):
        import_module(module)
        for target in NAMES.get(module, {}).values():
            _resolve(target.removesuffix("()"))
    warm_up()
