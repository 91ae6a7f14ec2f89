"""Airflow's lineage entities. Files list them as inlets and outlets; they describe, and schedule nothing."""

from dataclasses import dataclass, field
from typing import Any

AUTO = "auto"


@dataclass
class File:
    url: str
    type_hint: str | None = None


@dataclass(kw_only=True)
class User:
    email: str
    first_name: str | None = None
    last_name: str | None = None


@dataclass(kw_only=True)
class Tag:
    tag_name: str


@dataclass(kw_only=True)
class Column:
    name: str
    data_type: str
    description: str | None = None
    tags: list[Tag] = field(default_factory=list)


@dataclass(kw_only=True)
class Table:
    database: str
    cluster: str
    name: str
    tags: list[Tag] = field(default_factory=list)
    description: str | None = None
    columns: list[Column] = field(default_factory=list)
    owners: list[User] = field(default_factory=list)
    extra: dict[str, Any] = field(default_factory=dict)
    type_hint: str | None = None
