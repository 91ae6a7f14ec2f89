"""Users and roles. Nobody may do more here than in Airflow."""

import json
import os
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from tradewind.migrate.airflow.database import View
from tradewind.migrate.airflow.job import Job
from tradewind.migrate.airflow.named_things import Keeper, Shelf
from tradewind.model.access import Action, Permission, Resource, Role, User
from tradewind.model.errors import UsageError
from tradewind.model.states import Dialect
from tradewind.services.access import passwords
from tradewind.services.access.rights import ADMIN, BUILT_IN_ROLES, ONE_DAG, ONLY_AS_LISTED, PARTS_OF_A_DAG
from tradewind.services.access.roles import check_name, permissions_named
from tradewind.store.transaction import Transaction

_MANAGES_ACCESS = {Permission(Action.EDIT, Resource.USER), Permission(Action.EDIT, Resource.ROLE)}
_NO_PASSWORD = "; set one with `tradewind users reset-password`"


class _Person(Struct, frozen=True):
    username: str
    roles: tuple[str, ...]
    email: str = ""
    first_name: str = ""
    last_name: str = ""
    password_hash: str | None = None
    # The simple auth manager keeps it in the clear.
    password: str | None = None


class _Accounts(NamedTuple):
    # By Airflow's name.
    roles: dict[str, frozenset[Permission]]
    people: list[_Person]


def bring_accounts(job: Job, view: View) -> None:
    manager = job.origin.setting("core", "auth_manager").rpartition(".")[2]
    has_fab_users = view.count("ab_user") > 0
    if not manager:
        # The environment of Airflow's servers, which we do not see, may name the manager.
        is_simple = view.dialect is Dialect.AIRFLOW_3 and job.origin.setting("core", "simple_auth_manager_users")
        manager = "FabAuthManager" if has_fab_users and not is_simple else "SimpleAuthManager"
    if manager != "FabAuthManager":
        job.report.leave("users", f"in tables that Airflow's {manager} does not use", count=view.count("ab_user"))
    if manager == "FabAuthManager":
        _bring(job, _from_tables(job, view))
    elif manager != "SimpleAuthManager":
        job.report.warnings.append(f"Users are not imported from {manager}. Make them with `tradewind users create`.")
    elif view.dialect is Dialect.AIRFLOW_3:
        _bring(job, _from_settings(job))
    else:
        _bring(job, _from_tables(job, view))


def _from_tables(job: Job, view: View) -> _Accounts:
    actions, resources, role_names = (
        {row.id: row.name for row in view.find(table, "id name")}
        for table in ("ab_permission", "ab_view_menu", "ab_role")
    )
    pairs = {row.id: row for row in view.find("ab_permission_view", "id permission_id view_menu_id")}
    granted: dict[str, set[Permission]] = {name: set() for name in role_names.values()}
    for row in view.find("ab_permission_view_role", "permission_view_id role_id"):
        pair, role = pairs.get(row.permission_view_id), role_names.get(row.role_id)
        if pair and role and pair.permission_id in actions and pair.view_menu_id in resources:
            action, resource = actions[pair.permission_id], resources[pair.view_menu_id]
            try:
                granted[role] |= permissions_named([action], [resource])
            except UsageError:
                job.report.leave("permissions", "on something that Tradewind lacks", f"{action} on {resource}")
    if Resource.BACKFILL not in resources.values():
        # There a backfill is nothing but its runs.
        for permissions in granted.values():
            if (Action.READ, Resource.DAG_RUN) in permissions:
                permissions.add(Permission(Action.READ, Resource.BACKFILL))
    held: dict[int, set[int]] = {}
    for row in view.find("ab_user_role", "user_id role_id"):
        held.setdefault(row.user_id, set()).add(row.role_id)
    for row in view.find("ab_user_group", "user_id group_id"):
        through_group = view.find("ab_group_role", "role_id", group_id=row.group_id)
        held.setdefault(row.user_id, set()).update(each.role_id for each in through_group)
    people, logs_in_elsewhere = [], _logs_in_elsewhere(job)
    for row in view.find("ab_user", "id username email first_name last_name password active"):
        if not row.active:
            job.report.leave("users", "not active in Airflow", row.username)
            continue
        password_hash = row.password if passwords.is_from_werkzeug(row.password or "") else None
        if logs_in_elsewhere:
            password_hash = None
            job.report.leave("passwords", f"Airflow asks LDAP, OAuth or a proxy{_NO_PASSWORD}", row.username)
        elif password_hash is None:
            job.report.leave("passwords", f"not a scrypt or PBKDF2 hash{_NO_PASSWORD}", row.username)
        roles = tuple(role_names[each] for each in held.get(row.id, ()) if each in role_names)
        people.append(_Person(row.username, roles, row.email, row.first_name, row.last_name, password_hash))
    return _Accounts({name: frozenset(permissions) for name, permissions in granted.items()}, people)


def _logs_in_elsewhere(job: Job) -> bool:
    """Then a stored password is one that Airflow would not accept."""
    named = job.origin.setting("fab", "config_file") or job.origin.setting("webserver", "config_file")
    for path in (Path(os.path.expanduser(named)), job.origin.root / "webserver_config.py"):
        if path.is_file():
            chosen = re.findall(r"(?m)^\s*AUTH_TYPE\s*=\s*([\w.]+)", path.read_text(errors="replace"))
            return any(each.rpartition(".")[2] not in ("AUTH_DB", "1") for each in chosen)
    return False


def _from_settings(job: Job) -> _Accounts:
    origin = job.origin
    roles = {name: BUILT_IN_ROLES[name].permissions for name in ("Viewer", "User", "Op", ADMIN)}
    # There it takes an Op to make an asset event.
    roles["User"] -= {Permission(Action.CREATE, Resource.ASSET)}
    if origin.flag("core", "simple_auth_manager_all_admins"):
        job.report.warnings.append("Airflow asks nobody to log in, and Tradewind does. See `tradewind users create`.")
        return _Accounts({}, [])
    named = origin.setting("core", "simple_auth_manager_passwords_file")
    path = origin.root / os.path.expanduser(named or "simple_auth_manager_passwords.json.generated")
    try:
        known = dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        known = {}
    listed = origin.setting("core", "simple_auth_manager_users") or ("admin:admin" if "admin" in known else "")
    people = []
    for entry in filter(None, map(str.strip, listed.split(","))):
        username, role, *teams = *entry.split(":"), ""
        if any(teams):
            job.report.leave("users", "kept to a team, where Tradewind would give them all DAGs", username)
            continue
        password = known.get(username)
        if not (isinstance(password, str) and 0 < len(password) <= passwords.MAX_PASSWORD_LENGTH):
            password = None
            job.report.leave("passwords", f"not in {path}{_NO_PASSWORD}", username)
        people.append(_Person(username, (role.title(),) if role.title() in roles else (), password=password))
    return _Accounts({name: roles[name] for person in people for name in person.roles}, people)


def _role_here(name: str, permissions: frozenset[Permission]) -> Role:
    if built_in := BUILT_IN_ROLES.get(name):
        # Who manages users and roles can give themselves the rest.
        if permissions == built_in.permissions or (name == ADMIN and permissions >= _MANAGES_ACCESS):
            return built_in
        name = f"{name} (Airflow)"
    names_no_part = not any(each.resource in PARTS_OF_A_DAG for each in permissions)
    if names_no_part and any(each.resource.startswith(ONE_DAG) for each in permissions):
        permissions |= {ONLY_AS_LISTED}
    return Role(name, permissions)


def _bring(job: Job, accounts: _Accounts) -> None:
    roles = {name: _role_here(name, each) for name, each in accounts.roles.items() if _is_fit(job, "roles", name)}
    custom = {role.name: role for role in roles.values() if role.name not in BUILT_IN_ROLES}
    foreign = Keeper(job, Shelf("role", _get_role, _put_role)).bring(custom)
    people: dict[str, _Person] = {}
    for person in accounts.people:
        if person.username.lower() in people:
            job.report.leave("users", "another's name differs only by case", person.username)
        elif _is_fit(job, "users", person.username):
            names = {roles[name].name for name in person.roles if name in roles}
            for name in names & foreign:
                job.report.leave(
                    "users' roles", "Tradewind has its own role of that name", f"{person.username}: {name}"
                )
            people[person.username.lower()] = replace(person, roles=tuple(sorted(names - foreign)))
    Keeper(job, Shelf("user", _get_person, _put_person, _remove_person)).bring(people)


def _is_fit(job: Job, what: str, name: str) -> bool:
    try:
        check_name(name, "A name")
    except UsageError:
        pass
    else:
        if what != "users" or ":" not in name:
            return True
    job.report.leave(what, "a name that Tradewind does not allow", repr(name))
    return False


def _get_role(transaction: Transaction, name: str) -> Role | None:
    return next((role for role in transaction.accounts.roles() if role.name == name), None)


def _put_role(transaction: Transaction, role: Role) -> None:
    transaction.accounts.save_role(role)


def _get_person(transaction: Transaction, login: str) -> _Person | None:
    user = transaction.accounts.user(login)
    if user is None:
        return None
    return _Person(user.username, user.roles, user.email, user.first_name, user.last_name, user.password_hash)


def _put_person(transaction: Transaction, person: _Person) -> None:
    before = transaction.accounts.user(person.username)
    user = User(
        id=before.id if before else 0,
        created_at=before.created_at if before else datetime.now(UTC),
        username=person.username,
        email=person.email,
        first_name=person.first_name,
        last_name=person.last_name,
        roles=person.roles,
        password_hash=passwords.hash_password(person.password) if person.password else person.password_hash,
    )
    transaction.accounts.save_user(user)
    if before and before.password_hash != user.password_hash:
        transaction.accounts.end_sessions_of(before)


def _remove_person(transaction: Transaction, person: _Person) -> None:
    if user := transaction.accounts.user(person.username):
        transaction.accounts.delete_user(user)
