"""Serves `airflow` and `airflow.*` from the table of names, ahead of any Airflow that is installed."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from opcode import opmap
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from tradewind.airflow_names.old_paths import is_only_in_airflow_2, old_modules, old_paths, successor_of
from tradewind.airflow_names.stand_ins import STAND_INS
from tradewind.airflow_names.table import MODULES, NAMES, dialect_of_module, is_gone_from_airflow_3
from tradewind.authoring import plugins
from tradewind.authoring.collection import current_collection, note_airflow_2_argument
from tradewind.authoring.evidence import Sighting
from tradewind.authoring.modules import add_users_folders
from tradewind.config.settings import Settings
from tradewind.model.errors import TradewindError
from tradewind.model.provider_packages import PROVIDERS, install_advice, is_family, provider_of_module
from tradewind.model.states import Dialect

_EXAMPLES = "airflow.example_dags"

# The packages in which plugins' parts appear. All but the macros did so only in Airflow 1.10.
_PLUGIN_PART_IN = {f"airflow.{part}": part for part in ("macros", "operators", "sensors", "hooks")} | {
    "airflow.sdk.execution_time.macros": "macros"
}

_resolve = cache(resolve_name)


def _hint(module: str, name: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    from tradewind.airflow_names.advice import advice_on

    # Only a slip of the keys. A looser match would offer PythonOperator for BranchPythonOperator.
    nearest = get_close_matches(name, list(known), n=1, cutoff=0.9)
    if nearest:
        return f" Did you mean {nearest[0]!r}?"
    return f" {advice_on(f'{module}.{name}') or 'docs/compatibility.md lists what is supported.'}"


def _plugin_hint(package: str) -> str:
    return plugins.hint_on_failures() if package in _PLUGIN_PART_IN else ""


def _from_plugins(package: str, name: str, *, classes_too: bool) -> Any:
    part = _PLUGIN_PART_IN.get(package)
    if part is None or name.startswith("_"):
        return None
    found = plugins.module_of(part, name) or (plugins.class_named(part, name) if classes_too else None)
    if found and part != "macros":
        note_airflow_2_argument(None)
    return found


class _ServedModule(ModuleType):
    """Keeps none of the table's names, so that it sees each use of one and can note what that shows of the file."""

    def __getattr__(self, name: str) -> Any:
        module = self.__name__
        names = NAMES.get(module) or STAND_INS.get(module, {})
        if name == "__all__":
            return [each for each in names or old_paths().get(module, {}) if not each.startswith("_")]
        user = sys._getframe(1)
        if name in names:
            dialect = dialect_of_module(module)
            if dialect is not None or is_gone_from_airflow_3(module, name):
                path, line = user.f_code.co_filename, user.f_lineno
                current_collection().note(Sighting(dialect or Dialect.AIRFLOW_2, path, line, dialect is not None))
            target = names[name]
            return _resolve(target[:-2])() if target.endswith("()") else _resolve(target)
        # Files reach `airflow.utils.dates` after a bare `import airflow`, as Airflow happens to load it.
        if f"{module}.{name}" in MODULES or (module in STAND_INS and f"{module}.{name}" in STAND_INS):
            return import_module(f"{module}.{name}")
        if f"{module}.{name}" == _EXAMPLES and _installed_folders(name):
            return import_module(_EXAMPLES)
        if name.startswith("__"):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        if found := _from_plugins(module, name, classes_too=True):
            return found
        if name in old_paths().get(module, ()):
            if is_only_in_airflow_2(module):
                current_collection().note(Sighting(Dialect.AIRFLOW_2, user.f_code.co_filename, user.f_lineno))
            return successor_of(module, name)
        if f"{module}.{name}" in old_modules():
            return import_module(f"{module}.{name}")
        names = names or old_paths().get(module, {})
        message = f"Tradewind has no {module}.{name}.{_plugin_hint(module) or _hint(module, name, names)}"
        # `from ... import` would replace an AttributeError's message with its own.
        if user.f_code.co_code[user.f_lasti] == opmap["IMPORT_FROM"]:
            raise ImportError(message, name=module)
        raise AttributeError(message)

    def __setattr__(self, name: str, value: object) -> None:
        # Importing the module `airflow.decorators.task_group` must not hide the decorator of that name.
        if not (name == "task_group" and isinstance(value, _ServedModule) and name in NAMES.get(self.__name__, ())):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *NAMES.get(self.__name__, ())]


def _installed_folders(*within: str) -> list[str]:
    folders = (os.path.join(entry, "airflow", *within) for entry in sys.path)
    return [folder for folder in folders if os.path.isdir(folder)]


class _ProviderFolders:
    """The `__path__` of `airflow.providers`, which follows later changes to `sys.path`."""

    def __init__(self, package: str) -> None:
        self._within = package.split(".")[1:]

    def _folders(self) -> list[str]:
        return _installed_folders(*self._within)

    def __iter__(self) -> Iterator[str]:
        return iter(self._folders())

    def __len__(self) -> int:
        return len(self._folders())

    def __getitem__(self, index: int) -> str:
        return self._folders()[index]


def _served(name: str) -> ModuleSpec:
    return ModuleSpec(name, _IMPORTER, origin="tradewind", is_package=True)  # type: ignore[arg-type]


def _is_only_asked() -> bool:
    """Whoever calls importlib.util.find_spec expects None rather than an error."""
    return sys._getframe(3).f_code.co_name != "_find_and_load_unlocked"


class _Importer:
    adds_users_folders = False

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name in MODULES:
            return _served(name)
        if name == _EXAMPLES and (spec := PathFinder.find_spec(name, _installed_folders())):
            return spec
        parent = name.rpartition(".")[0]
        if parent.startswith(PROVIDERS) and parent not in MODULES:
            from tradewind.airflow_names.provider_loader import spec_for

            return spec_for(name, path)
        if parent == PROVIDERS or not (parent.startswith("airflow") and type(sys.modules.get(parent)) is _ServedModule):
            return None
        if found := _from_plugins(parent, name.rpartition(".")[2], classes_too=False):
            return ModuleSpec(name, self, origin="plugin", loader_state=found)  # type: ignore[arg-type]
        if name in old_modules():
            return _served(name)
        if _is_only_asked():
            return None
        siblings = (each.rpartition(".")[2] for each in MODULES | old_modules() if each.rpartition(".")[0] == parent)
        hint = _plugin_hint(parent) or _hint(parent, name.rpartition(".")[2], siblings)
        raise ModuleNotFoundError(f"Tradewind has no module {name}.{hint}", name=name)

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return spec.loader_state or _ServedModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        # Not sooner, as a test's conftest.py sets AIRFLOW_HOME just before it imports Airflow.
        if module.__name__ == "airflow" and self.adds_users_folders:
            add_users_folders(Settings(os.environ))
        if module.__name__ == PROVIDERS or is_family(module.__name__):
            vars(module)["__path__"] = _ProviderFolders(module.__name__)


class _StandInFinder:
    """Asked last, so that it serves only what no installed provider has."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if not name.startswith(f"{PROVIDERS}."):
            return None
        if name in STAND_INS or name in old_modules():
            return _served(name)
        if _is_only_asked():
            return None
        # The import then goes on to the provider, whose name the error needs.
        if is_family(name):
            return _served(name)
        provider = provider_of_module(name)
        if provider and name == f"{PROVIDERS}.{provider}":
            message = f"No module named {name!r}: the provider is not installed. {install_advice(provider)}"
            raise ModuleNotFoundError(message, name=name)
        from tradewind.airflow_names.advice import advice_on_provider_module

        if advice := advice_on_provider_module(name):
            raise ModuleNotFoundError(f"The provider no longer has {name}. {advice}", name=name)
        return None


_IMPORTER = _Importer()


def install(*, with_users_folders: bool = False) -> None:
    """With `with_users_folders`, importing `airflow` puts dags/, config/ and plugins/ on the import path."""
    _IMPORTER.adds_users_folders |= with_users_folders
    loaded = sys.modules.get("airflow")
    if loaded is not None and not isinstance(loaded, _ServedModule):
        raise TradewindError("Apache Airflow itself is already imported. Import tradewind.as_airflow before it.")
    if _IMPORTER not in sys.meta_path:
        sys.meta_path.insert(0, _IMPORTER)
        sys.meta_path.append(_StandInFinder())


def preload() -> None:
    """Do once, before forking, what each task's process would otherwise have to."""
    install()
    for module in sorted(MODULES):
        import_module(module)
        for target in NAMES.get(module, {}).values():
            # Another library's names are left to the files that use them.
            if target.startswith("tradewind."):
                _resolve(target.removesuffix("()"))
