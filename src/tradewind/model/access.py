"""Who may do what. Actions and resources are spelt as Airflow spells them, so that exported roles carry over."""

from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct


class Action(StrEnum):
    READ = "can_read"
    CREATE = "can_create"
    EDIT = "can_edit"
    DELETE = "can_delete"


class Resource(StrEnum):
    DAG = "DAGs"
    DAG_RUN = "DAG Runs"
    DAG_CODE = "DAG Code"
    TASK_INSTANCE = "Task Instances"
    TASK_LOG = "Task Logs"
    XCOM = "XComs"
    BACKFILL = "Backfills"
    IMPORT_ERROR = "ImportError"
    ASSET = "Assets"
    POOL = "Pools"
    VARIABLE = "Variables"
    CONNECTION = "Connections"
    CONFIG = "Configurations"
    JOB = "Jobs"
    AUDIT_LOG = "Audit Logs"
    USER = "Users"
    ROLE = "Roles"
    # What anyone who may read anything may read, such as the schedule playground.
    WEBSITE = "Website"


class Permission(NamedTuple):
    action: Action
    # A `Resource`, or one DAG's share of it: "DAG:sales" or "DAG Run:sales".
    resource: str


class Role(Struct, frozen=True):
    name: str
    permissions: frozenset[Permission] = frozenset()


class User(Struct, frozen=True, kw_only=True):
    username: str
    email: str = ""
    first_name: str = ""
    last_name: str = ""
    roles: tuple[str, ...] = ()
    # None until a password is set. Such a user cannot log in.
    password_hash: str | None = None
    created_at: datetime
    # The store gives it.
    id: int = 0


class AuditEntry(Struct, frozen=True, kw_only=True):
    at: datetime
    username: str
    event: str
    # The request's method and path, or what a command acted on.
    target: str = ""
    dag_id: str | None = None
    # The HTTP status of the answer. None for a command.
    status: int | None = None
    address: str = ""
    detail: str = ""
    id: int = 0
