"""The fsspec file system behind each protocol and connection."""

import inspect
from collections.abc import Callable
from functools import cache, cached_property
from importlib import import_module
from typing import Any

from tradewind.authoring.provider_registry import declared

_LOCAL = ("", "file", "local")
_PROVIDER_OF = {"s3": "amazon[s3fs]", "gs": "google", "gcs": "google", "abfs": "microsoft-azure"}


class ObjectStore:
    def __init__(
        self, protocol: str, conn_id: str | None, fs: Any = None, storage_options: dict[str, Any] | None = None
    ) -> None:
        self.protocol, self.conn_id, self.storage_options = protocol, conn_id, storage_options
        if fs is not None:
            self.fs = fs

    def __str__(self) -> str:
        return _alias(self.protocol, self.conn_id)

    @cached_property
    def fs(self) -> Any:
        return get_fs(self.protocol, self.conn_id, self.storage_options)


_attached: dict[str, ObjectStore] = {}


def attach(
    protocol: str | None = None,
    conn_id: str | None = None,
    alias: str | None = None,
    encryption_type: str | None = "",
    fs: Any = None,
    storage_options: dict[str, Any] | None = None,
) -> ObjectStore:
    """The store of that name, made on first use. Airflow does nothing with `encryption_type` either."""
    name = alias or _alias(protocol or "", conn_id)
    if name not in _attached or fs is not None:
        if not protocol:
            raise ValueError(f"No store is attached as {name!r}. Give its protocol.")
        _attached[name] = ObjectStore(protocol, conn_id, fs, storage_options)
    return _attached[name]


def has_fs(scheme: str) -> bool:
    return scheme in _LOCAL or _providers_factory(scheme) is not None


def get_fs(scheme: str, conn_id: str | None = None, storage_options: dict[str, Any] | None = None) -> Any:
    fsspec, options = import_module("fsspec"), storage_options or {}
    if scheme not in _LOCAL and (factory := _providers_factory(scheme)):
        return (
            factory(conn_id, options) if options or len(inspect.signature(factory).parameters) > 1 else factory(conn_id)
        )
    # Without a provider the connection would be ignored, and whatever credentials lie about would be used.
    if scheme not in _LOCAL and (conn_id or scheme not in fsspec.available_protocols()):
        package = _PROVIDER_OF.get(scheme)
        remedy = f"Run `pip install 'apache-airflow-providers-{package}'`." if package else "Install its provider."
        raise ValueError(f"No filesystem registered for scheme {scheme}. {remedy}")
    return fsspec.filesystem(scheme or "file", **options)


@cache
def _providers_factory(scheme: str) -> Callable[..., Any] | None:
    # The likeliest first, as each takes seconds to import.
    names = sorted((name for _, name in declared("filesystems")), key=lambda name: not name.endswith(f".{scheme}"))
    return next((module.get_fs for module in map(import_module, names) if scheme in module.schemes), None)


def _alias(protocol: str, conn_id: str | None) -> str:
    return f"{protocol}-{conn_id}" if conn_id else protocol
