"""Plugins, from the plugins folder and from installed packages.

None is loaded until something asks for it by name, so a task that uses no plugin neither pays for one nor is broken
by one.
"""

from __future__ import annotations

import importlib.util
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from tradewind.authoring.exceptions import AirflowPluginException
from tradewind.authoring.modules import add_users_folders, module_name
from tradewind.config.discovery import plugin_files
from tradewind.config.settings import current_settings
from tradewind.model.plugins import ENTRY_POINT_GROUP

PARTS = ("macros", "timetables", "operators", "sensors", "hooks")


class AirflowPlugin:
    name: str | None = None
    source: str | None = None

    macros: Sequence[Any] = ()
    timetables: Sequence[Any] = ()
    operators: Sequence[Any] = ()
    sensors: Sequence[Any] = ()
    hooks: Sequence[Any] = ()

    # These have no effect, and `tradewind plugins` says so.
    listeners: Sequence[Any] = ()
    executors: Sequence[Any] = ()
    ti_deps: Sequence[Any] = ()
    priority_weight_strategies: Sequence[Any] = ()
    hook_lineage_readers: Sequence[Any] = ()
    partition_mappers: Sequence[Any] = ()
    deadline_references: Sequence[Any] = ()
    admin_views: Sequence[Any] = ()
    flask_blueprints: Sequence[Any] = ()
    menu_links: Sequence[Any] = ()
    appbuilder_views: Sequence[Any] = ()
    appbuilder_menu_items: Sequence[Any] = ()
    fastapi_apps: Sequence[Any] = ()
    fastapi_root_middlewares: Sequence[Any] = ()
    external_views: Sequence[Any] = ()
    react_apps: Sequence[Any] = ()
    global_operator_extra_links: Sequence[Any] = ()
    operator_extra_links: Sequence[Any] = ()

    @classmethod
    def validate(cls) -> None:
        if not cls.name or not isinstance(cls.name, str):
            raise AirflowPluginException(f'The plugin {cls.__name__} has no name. Give it one, as in name = "sales".')

    @classmethod
    def on_load(cls, *args: Any, **kwargs: Any) -> None:
        """Called once in each process that uses the plugin."""


PARTS_WITHOUT_EFFECT = tuple(name for name, value in vars(AirflowPlugin).items() if value == () and name not in PARTS)


class Source(NamedTuple):
    """A file or an entry point."""

    name: str
    # Gives what may be plugin classes.
    read: Callable[[], list[object]]


registered: dict[str, AirflowPlugin] = {}
failures: dict[str, BaseException] = {}
_modules: dict[tuple[str, str], ModuleType] = {}
_noted_entry_points: list[Any] | None = None


def _entry_points() -> list[Any]:
    from importlib.metadata import entry_points

    return list(entry_points(group=ENTRY_POINT_GROUP))


def note_entry_points() -> None:
    """For a warm parent, which is replaced when packages change. Among providers' many packages the search is slow."""
    global _noted_entry_points
    _noted_entry_points = _entry_points()


def sources(mentioning: str = "") -> Iterator[Source]:
    for path in plugin_files(current_settings()):
        with suppress(OSError):
            if mentioning.lower().encode() not in Path(path).read_bytes().lower():
                continue
        yield Source(path, partial(_globals_of, path))
    for entry in _entry_points() if _noted_entry_points is None else _noted_entry_points:
        yield Source(f"entry point {entry.name} = {entry.value}", lambda entry=entry: [entry.load()])  # type: ignore[misc]


def _globals_of(path: str) -> list[object]:
    """Under the name by which DAG files import it, if it has one, so that the two share its classes."""
    settings = current_settings()
    add_users_folders(settings)
    parts = Path(path).relative_to(settings.plugins_folder).with_suffix("").parts
    top = importlib.util.find_spec(parts[0]) if all(part.isidentifier() for part in parts) else None
    places = [top.origin or "", *(top.submodule_search_locations or ())] if top else []
    if any(place.startswith(f"{settings.plugins_folder}{os.sep}") for place in places):
        return list(vars(importlib.import_module(".".join(parts).removesuffix(".__init__"))).values())
    if (name := module_name(path)) not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec and spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return list(vars(sys.modules[name]).values())


def load(source: Source) -> None:
    if source.name in failures:
        return
    try:
        for each in source.read():
            # Not isinstance, which would set off the lazy proxies that a file may hold.
            if issubclass(type(each), type) and issubclass(each, AirflowPlugin) and each is not AirflowPlugin:  # type: ignore[arg-type]
                _register(each, source)  # type: ignore[arg-type]
    except (Exception, SystemExit) as error:
        failures[source.name] = error


def _register(kind: type[AirflowPlugin], source: Source) -> None:
    # One that has no name but has subclasses is a base for plugins.
    if kind.name is None and kind.__subclasses__():
        return
    kind.validate()
    name = str(kind.name)
    if name not in registered:
        plugin = registered[name] = kind()
        plugin.source = source.name
        try:
            plugin.on_load()
        except BaseException:
            del registered[name]
            raise


def _first(word: str, pick: Callable[[AirflowPlugin], Any], *, search_all: bool) -> Any:
    """What `pick` finds in any plugin. Files that mention the word are tried first, and may be the only ones."""

    def found() -> Any:
        return next(filter(None, map(pick, list(registered.values()))), None)

    for mentioning in (word, "") if search_all else (word,):
        for source in () if found() else sources(mentioning):
            load(source)
            if found():
                break
    return found()


def module_of(part: str, plugin_name: str) -> ModuleType | None:
    """A plugin's macros, or as in Airflow 1.10 its operators, sensors or hooks."""
    key = part, plugin_name.lower()
    if key not in _modules:
        plugin = _first(
            plugin_name, lambda each: str(each.name).lower() == key[1] and each, search_all=part == "macros"
        )
        if plugin is None:
            return None
        _modules[key] = module = ModuleType(f"airflow.{part}.{plugin_name}")
        vars(module).update(_members(plugin, part))
    return _modules[key]


def class_named(part: str, name: str) -> Any:
    """For Airflow 1.10's `from airflow.operators import MyOperator`."""
    return _first(name, lambda each: _members(each, part).get(name), search_all=False)


def _members(plugin: AirflowPlugin, part: str) -> dict[str, Any]:
    listed = [*plugin.operators, *plugin.sensors] if part == "operators" else getattr(plugin, part)
    return {each.__name__: each for each in listed}


def hint_on_failures() -> str:
    """A sentence, with a leading space, for the error about a name that a broken plugin may hold."""
    if not failures:
        return ""
    source, error = next(iter(failures.items()))
    return f" The plugin in {source} does not load ({type(error).__name__}: {error}). See `tradewind plugins`."


def ensure_plugins_loaded() -> None:
    for source in sources():
        load(source)


def all_plugins() -> list[AirflowPlugin]:
    ensure_plugins_loaded()
    return list(registered.values())


def import_errors() -> dict[str, str]:
    ensure_plugins_loaded()
    return {source: str(error) for source, error in failures.items()}


def hookimpl(function: Any = None, **options: Any) -> Any:
    """Marks a listener, so that the rest of its plugin loads. The scheduler says that listeners are never called."""
    return function or hookimpl
