"""Custom roles. Airflow's five are built in, and cannot be changed."""

import json
from collections.abc import Iterable
from typing import TypeVar

import msgspec

from tradewind.config.secret_files import MAX_FILE_BYTES
from tradewind.model.access import Action, Permission, Resource, Role
from tradewind.model.errors import NotFoundError, TradewindError, UsageError, did_you_mean
from tradewind.services.access.rights import BUILT_IN_ROLES, ONE_DAG, ONLY_AS_LISTED, RUNS_OF_ONE_DAG, Rulebook
from tradewind.services.installation import Installation
from tradewind.store.transaction import Transaction

T = TypeVar("T")

MAX_NAME_LENGTH = 250

# Airflow's menus, and pages that we lack or that need no permission here. Its exported roles are full of them.
_MENU_ACTION = "menu_access"
_WITHOUT_EFFECT = frozenset(
    {"Admin", "Asset Aliases", "Browse", "Cluster Activity", "DAG Dependencies", "DAG Versions", "DAG Warnings"}
    | {"Docs", "Documentation", "HITL Detail", "My Password", "My Profile", "Passwords", "Permission Views"}
    | {"Permissions", "Plugins", "Providers", "SLA Misses", "Task Reschedules", "Triggers", "User Stats Chart"}
    | {"View Menus"}
)
_RENAMED = {"Datasets": Resource.ASSET, "can_dag_read": Action.READ, "can_dag_edit": Action.EDIT}


def list_roles(installation: Installation) -> list[Role]:
    with installation.store.read() as transaction:
        return [*BUILT_IN_ROLES.values(), *transaction.accounts.roles()]


def find_role(installation: Installation, name: str) -> Role:
    found = {role.name: role for role in list_roles(installation)}
    if name not in found:
        raise unknown_role(name, found)
    return found[name]


def dags_granting(installation: Installation) -> dict[str, list[str]]:
    """For each role that an `access_control` names, whether or not it exists, the DAGs that name it."""
    found: dict[str, list[str]] = {}
    for dag_id, grants in sorted(Rulebook(installation).grants_by_dag().items()):
        for name in grants:
            found.setdefault(name, []).append(dag_id)
    return found


def create_roles(installation: Installation, roles: Iterable[Role]) -> list[str]:
    """Gives the names of those that were new. One that exists stays as it is."""
    with installation.store.write() as transaction:
        taken = {*BUILT_IN_ROLES, *(role.name for role in transaction.accounts.roles())}
        new = {role.name: role for role in roles if role.name not in taken}
        for role in new.values():
            check_name(role.name, "A role's name")
            transaction.accounts.save_role(role)
    return list(new)


def delete_roles(installation: Installation, names: list[str]) -> None:
    """Its users lose it, so that a later role of that name does not come to them."""
    with installation.store.write() as transaction:
        for role in [_custom(transaction, name) for name in names]:
            transaction.accounts.delete_role(role.name)
        for user in transaction.accounts.users():
            if (kept := tuple(name for name in user.roles if name not in names)) != user.roles:
                transaction.accounts.save_user(msgspec.structs.replace(user, roles=kept))


def replace_role(installation: Installation, role: Role) -> None:
    with installation.store.write() as transaction:
        _custom(transaction, role.name)
        transaction.accounts.save_role(role)


def change_permissions(
    installation: Installation, names: list[str], *, add: Iterable[Permission] = (), remove: Iterable[Permission] = ()
) -> None:
    added, removed = frozenset(add), frozenset(remove)
    with installation.store.write() as transaction:
        for role in [_custom(transaction, name) for name in names]:
            transaction.accounts.save_role(Role(role.name, (role.permissions - removed) | added))


def permissions_named(actions: Iterable[str], resources: Iterable[str]) -> frozenset[Permission]:
    """Each action on each resource, without those that have no effect here."""
    known_actions = [_action(name) for name in actions if name != _MENU_ACTION]
    known_resources = [_resource(name) for name in resources if known_actions and name not in _WITHOUT_EFFECT]
    return frozenset(Permission(action, resource) for action in known_actions for resource in known_resources)


def actions_by_resource(role: Role) -> dict[str, list[Action]]:
    found: dict[str, list[Action]] = {}
    for action, resource in sorted(role.permissions, key=lambda each: (each.resource, each.action)):
        found.setdefault(str(resource), []).append(action)
    return found


class _Entry(msgspec.Struct):
    """A line of Airflow's export."""

    name: str
    resource: str = ""
    action: str = ""


def as_json(roles: Iterable[Role], *, pretty: bool) -> str:
    entries = [
        _Entry(role.name, resource, ",".join(actions))
        for role in roles
        for resource, actions in (actions_by_resource(role) or {"": []}).items()
    ]
    return json.dumps(msgspec.to_builtins(entries), indent=4 if pretty else None) + "\n"


def read_roles(path: str) -> list[Role]:
    """Without the built-in ones."""
    found: dict[str, frozenset[Permission]] = {}
    for each in read_export(path, list[_Entry | str]):
        entry = _Entry(each) if isinstance(each, str) else each
        if entry.name not in BUILT_IN_ROLES:
            granted = permissions_named(filter(None, entry.action.split(",")), filter(None, [entry.resource]))
            found[entry.name] = found.get(entry.name, frozenset()) | granted
    return [Role(name, permissions) for name, permissions in found.items()]


def read_export(path: str, shape: type[T]) -> T:
    with open(path, "rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise TradewindError(f"{path} is larger than {MAX_FILE_BYTES >> 20} MiB. Split it.")
    try:
        return msgspec.json.decode(data, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise TradewindError(f"Cannot read {path}: {error}. Give JSON as `export` writes it.") from None


def check_name(name: str, what: str) -> None:
    if not name or name != name.strip() or len(name.lower()) > MAX_NAME_LENGTH or not name.isprintable():
        raise UsageError(f"{what} is printable text of 1 to {MAX_NAME_LENGTH} characters, with no space at its ends.")


def unknown_role(name: str, known: Iterable[str]) -> NotFoundError:
    hint = did_you_mean(name, known) or " Make it with `tradewind roles create`, or see `tradewind roles list`."
    return NotFoundError(f"There is no role {name!r}.{hint}")


def _custom(transaction: Transaction, name: str) -> Role:
    if name in BUILT_IN_ROLES:
        raise TradewindError(f"{name} is built in and cannot be changed. Make a role of your own, and give users that.")
    roles = {role.name: role for role in transaction.accounts.roles()}
    if name not in roles:
        raise unknown_role(name, [*BUILT_IN_ROLES, *roles])
    return roles[name]


def _action(name: str) -> Action:
    try:
        return Action(_RENAMED.get(name, name))
    except ValueError:
        raise UsageError(f"There is no action {name!r}. Use {', '.join(Action)}.") from None


def _resource(name: str) -> str:
    if name.startswith((ONE_DAG, RUNS_OF_ONE_DAG)):
        check_name(name.partition(":")[2], "A DAG's id")
        return name
    if name == ONLY_AS_LISTED.resource:
        return name
    try:
        return Resource(_RENAMED.get(name, name))
    except ValueError:
        hint = did_you_mean(name, map(str, Resource)) or f" Use {ONE_DAG}DAG_ID, or one of {', '.join(Resource)}."
        raise UsageError(f"There is no resource {name!r}.{hint}") from None
