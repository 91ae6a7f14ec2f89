"""What the installed providers declare through their entry points. No provider's classes load until one is used."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

from tradewind.authoring.exceptions import AirflowException
from tradewind.authoring.utilities import import_string
from tradewind.model.provider_packages import install_advice, provider_of_connection_type, provider_of_module

# Tradewind has these operators and hooks itself.
_STANDARD = "apache-airflow-providers-standard"
_STANDARD_HOOKS = {"fs": "airflow.providers.standard.hooks.filesystem.FSHook"}

_DECORATOR_PROVIDERS = {
    "analytics": "common.sql",
    "docker": "docker",
    "kubernetes": "cncf.kubernetes",
    "kubernetes_cmd": "cncf.kubernetes",
    "pyspark": "apache.spark",
    "sftp_sensor": "sftp",
    "snowpark": "snowflake",
    "sql": "common.sql",
}


class DialectInfo(NamedTuple):
    name: str
    dialect_class_name: str
    provider_name: str


class ProviderInfo(NamedTuple):
    version: str
    data: dict[str, Any]


class HookInfo(NamedTuple):
    hook_class_name: str
    package_name: str
    connection_type: str

    @property
    def connection_id_attribute_name(self) -> str:
        return str(import_string(self.hook_class_name).conn_name_attr)

    @property
    def hook_name(self) -> str:
        return str(import_string(self.hook_class_name).hook_name)


@cache
def _entry_points() -> dict[str, tuple[str, Any]]:
    """Each with its package's version, by the package's name."""
    from importlib.metadata import entry_points

    return {
        name: (entry.dist.version, entry)
        for entry in entry_points(group="apache_airflow_provider")
        if entry.dist and (name := entry.dist.name.lower().replace("_", "-")) != _STANDARD
    }


@cache
def installed_providers() -> dict[str, ProviderInfo]:
    return {name: ProviderInfo(version, entry.load()()) for name, (version, entry) in _entry_points().items()}


def apaches_declarations() -> list[str]:
    """The modules in which Apache's installed providers describe themselves. Finding them imports none."""
    return [entry.module for _, entry in _entry_points().values() if provider_of_module(entry.module)]


def declared(section: str) -> Iterator[tuple[str, Any]]:
    """Each provider's name with each of its entries in a section, such as "filesystems" or "task-decorators"."""
    for name, provider in installed_providers().items():
        for entry in provider.data.get(section) or ():
            yield name, entry


@cache
def hooks_by_connection_type() -> dict[str, HookInfo]:
    hooks = {kind: HookInfo(path, _STANDARD, kind) for kind, path in _STANDARD_HOOKS.items()}
    for name, entry in declared("connection-types"):
        hooks.setdefault(entry["connection-type"], HookInfo(entry["hook-class-name"], name, entry["connection-type"]))
    return hooks


def hook_class_for(conn_type: str | None) -> Any:
    hook = hooks_by_connection_type().get(conn_type or "")
    if hook is None:
        provider = provider_of_connection_type(conn_type or "")
        remedy = install_advice(provider) if provider else "Install the provider that has it."
        raise AirflowException(
            f'Unknown hook type "{conn_type}". {remedy} Or change the connection\'s type to '
            f"one of: {', '.join(sorted(hooks_by_connection_type()))}."
        )
    return import_string(hook.hook_class_name)


def task_decorator_named(kind: str, built_in: Iterable[str]) -> Any:
    paths = {entry["name"]: entry["class-name"] for _, entry in declared("task-decorators")}
    if kind in paths:
        return import_string(paths[kind])
    if kind in _DECORATOR_PROVIDERS:
        raise AttributeError(f"@task.{kind} comes with a provider. {install_advice(_DECORATOR_PROVIDERS[kind])}")
    raise AttributeError(f"Tradewind has no @task.{kind}. It has {', '.join([*built_in, *paths])}.")


def configured_default(section: str, key: str) -> str | None:
    """The default that a provider gives to a setting of its own."""
    for provider in installed_providers().values():
        option = provider.data.get("config", {}).get(section, {}).get("options", {}).get(key)
        if option and option.get("default") is not None:
            return str(option["default"])
    return None


class ProvidersManager:
    @property
    def providers(self) -> dict[str, ProviderInfo]:
        return installed_providers()

    @property
    def hooks(self) -> dict[str, HookInfo]:
        return hooks_by_connection_type()

    @property
    def filesystem_module_names(self) -> list[str]:
        return sorted(module for _, module in declared("filesystems"))

    @property
    def dialects(self) -> dict[str, DialectInfo]:
        return {
            entry["dialect-type"]: DialectInfo(entry["dialect-type"], entry["dialect-class-name"], name)
            for name, entry in declared("dialects")
        }
