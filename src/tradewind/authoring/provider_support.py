"""What providers build on, besides operators, hooks and connections."""

import functools
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, ClassVar


class BaseOperatorLink(ABC):
    """A link from a task to a page of the service that ran it."""

    operators: ClassVar[list[type]] = []

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    def xcom_key(self) -> str:
        return f"_link_{type(self).__name__}"

    @abstractmethod
    def get_link(self, operator: Any, *, ti_key: Any) -> str: ...


@dataclass
class HookLineage:
    inputs: list[Any] = field(default_factory=list)
    outputs: list[Any] = field(default_factory=list)
    extra: list[Any] = field(default_factory=list)


class NoOpCollector:
    """Hooks report what they read and write to a collector. Airflow too drops that unless a plugin reads it."""

    has_collected = False
    # common.compat patches a collector that lacks this attribute.
    _extra: ClassVar[dict[str, Any]] = {}

    def add_extra(self, *args: object, **kwargs: object) -> None:
        pass

    add_input_asset = add_output_asset = add_input_dataset = add_output_dataset = create_asset = add_extra

    @property
    def collected_assets(self) -> HookLineage:
        return HookLineage()


@dataclass
class AssetDetails:
    """common.compat offers this beside `Asset`, for the sake of auth managers."""

    id: str | None = None


def is_valid_dotpath(path: object) -> bool:
    return isinstance(path, str) and all(part.isidentifier() for part in path.split("."))


def qualname(o: Any, use_qualname: bool = False, exclude_module: bool = False) -> str:
    """The dotted path of a class or function, or of an instance's class."""
    while isinstance(o, functools.partial):
        o = o.func
    is_named = callable(o) and hasattr(o, "__qualname__")
    named = o if is_named else type(o)
    name: str = named.__name__ if is_named and not (use_qualname or exclude_module) else named.__qualname__
    return name if exclude_module else f"{named.__module__}.{name}"


def iter_namespace(ns: ModuleType) -> Iterator[pkgutil.ModuleInfo]:
    return pkgutil.iter_modules(ns.__path__, f"{ns.__name__}.")
