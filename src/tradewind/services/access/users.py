"""Users. A change of password, or a deletion, ends the user's sessions and tokens at once."""

import json
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec.structs import replace

from tradewind.config.secret_files import write_private
from tradewind.model.access import Role, User
from tradewind.model.errors import NotFoundError, TradewindError, UsageError, did_you_mean
from tradewind.services.access import audit
from tradewind.services.access.passwords import hash_password, random_password
from tradewind.services.access.rights import ADMIN, BUILT_IN_ROLES
from tradewind.services.access.roles import check_name, dags_granting, read_export, unknown_role
from tradewind.services.installation import Installation
from tradewind.store.transaction import Transaction

FIRST_ADMIN = "admin"


class Profile(msgspec.Struct, frozen=True):
    """A user as Airflow exports one."""

    username: str
    roles: tuple[str, ...]
    email: str = ""
    firstname: str = ""
    lastname: str = ""


def list_users(installation: Installation) -> list[User]:
    with installation.store.read() as transaction:
        return transaction.accounts.users()


def find_user(installation: Installation, username: str) -> User:
    with installation.store.read() as transaction:
        return _named(transaction, username)


def user_with_email(installation: Installation, email: str) -> User:
    for user in list_users(installation):
        if user.email.lower() == email.lower():
            return user
    raise NotFoundError(f"No user has the address {email!r}. See `tradewind users list`.")


def create_user(installation: Installation, profile: Profile, password: str) -> bool:
    """False if the name is taken, and then nothing is changed."""
    password_hash, named_by_dags = hash_password(password), dags_granting(installation)
    check_name(profile.username, "A user name")
    with installation.store.write() as transaction:
        if transaction.accounts.user(profile.username):
            return False
        user = _with_profile(_new(profile, password_hash), profile)
        _save(transaction, user, named_by_dags)
    _forget_first_password(installation, user)
    return True


def save_profiles(installation: Installation, profiles: Iterable[Profile]) -> list[str]:
    """All or none. Gives the names of the users that are new, who have no password yet."""
    named_by_dags, new = dags_granting(installation), []
    with installation.store.write() as transaction:
        for profile in profiles:
            check_name(profile.username, "A user name")
            if not (user := transaction.accounts.user(profile.username)):
                new.append(profile.username)
            _save(transaction, _with_profile(user or _new(profile, None), profile), named_by_dags)
    return new


def update_user(installation: Installation, profile: Profile, password: str | None, *, by: User) -> None:
    password_hash = None if password is None else hash_password(password)
    named_by_dags = dags_granting(installation)
    with installation.store.write() as transaction:
        user = _named(transaction, profile.username)
        if user.id == by.id and ADMIN in user.roles and ADMIN not in profile.roles:
            raise TradewindError(f"You cannot take {ADMIN} from yourself. Ask another admin to.")
        changed = replace(_with_profile(user, profile), password_hash=password_hash or user.password_hash)
        _save(transaction, changed, named_by_dags)
        if password_hash:
            transaction.accounts.end_sessions_of(user)
    if password_hash:
        _forget_first_password(installation, user)


def add_role(installation: Installation, username: str, role: str) -> None:
    _change(installation, username, lambda user: replace(user, roles=tuple(sorted({*user.roles, role}))))


def remove_role(installation: Installation, username: str, role: str) -> None:
    def without(user: User) -> User:
        if role not in user.roles:
            raise TradewindError(f"{user.username} does not have the role {role!r}. See `tradewind users list`.")
        return replace(user, roles=tuple(name for name in user.roles if name != role))

    _change(installation, username, without)


def set_password(installation: Installation, username: str, password: str) -> User:
    password_hash = hash_password(password)
    with installation.store.write() as transaction:
        user = replace(_named(transaction, username), password_hash=password_hash)
        transaction.accounts.save_user(user)
        transaction.accounts.end_sessions_of(user)
    _forget_first_password(installation, user)
    return user


def delete_user(installation: Installation, username: str, *, by: User | None = None) -> None:
    with installation.store.write() as transaction:
        user = _named(transaction, username)
        if by and by.id == user.id:
            raise TradewindError("You cannot delete yourself. Ask another admin to.")
        transaction.accounts.delete_user(user)
    _forget_first_password(installation, user)


def first_password_file(installation: Installation) -> Path:
    return installation.settings.home.state / "admin_password.txt"


def ensure_first_admin(installation: Installation) -> str | None:
    """Where there is no user at all, make an admin. Gives the password if it did."""
    if list_users(installation):
        return None
    password = random_password()
    profile = Profile(FIRST_ADMIN, (ADMIN,))
    user = _new(profile, hash_password(password))
    with installation.store.write() as transaction:
        if transaction.accounts.users():
            return None
        # Before the commit, so that there is never an admin whose password nobody can learn.
        write_private(str(first_password_file(installation)), f"{password}\n")
        transaction.accounts.save_user(user)
        transaction.audit.add(audit.entry("", "create first admin", FIRST_ADMIN))
    return password


def read_profiles(path: str) -> list[Profile]:
    return read_export(path, list[Profile])


def as_json(users: Iterable[User]) -> str:
    return json.dumps(msgspec.to_builtins(list(map(profile_of, users))), indent=4, sort_keys=True) + "\n"


def profile_of(user: User) -> Profile:
    return Profile(user.username, user.roles, user.email, user.first_name, user.last_name)


def _new(profile: Profile, password_hash: str | None) -> User:
    return User(
        username=profile.username, roles=profile.roles, password_hash=password_hash, created_at=datetime.now(UTC)
    )


def _with_profile(user: User, profile: Profile) -> User:
    roles = tuple(sorted(set(profile.roles)))
    return replace(user, email=profile.email, first_name=profile.firstname, last_name=profile.lastname, roles=roles)


def _change(installation: Installation, username: str, change: Callable[[User], User]) -> None:
    named_by_dags = dags_granting(installation)
    with installation.store.write() as transaction:
        _save(transaction, change(_named(transaction, username)), named_by_dags)


def _save(transaction: Transaction, user: User, named_by_dags: Iterable[str]) -> None:
    if ":" in user.username:
        raise UsageError("A user name cannot hold a colon, at which basic auth splits it.")
    for what, text in (("An address", user.email), ("A first name", user.first_name), ("A last name", user.last_name)):
        if text:
            check_name(text, what)
    for other in transaction.accounts.users() if user.email else ():
        if other.id != user.id and other.email.lower() == user.email.lower():
            raise TradewindError(f"{other.username} has the address {user.email} already. Give another.")
    known = {*BUILT_IN_ROLES, *(role.name for role in transaction.accounts.roles())}
    for name in set(user.roles) - known:
        if name not in named_by_dags:
            raise unknown_role(name, known.union(named_by_dags))
        # A DAG's `access_control` names it, so it is no slip of the finger.
        check_name(name, "A role's name")
        transaction.accounts.save_role(Role(name))
    transaction.accounts.save_user(user)


def _named(transaction: Transaction, username: str) -> User:
    if username.isprintable() and (user := transaction.accounts.user(username)):
        return user
    hint = did_you_mean(username, [user.username for user in transaction.accounts.users()])
    raise NotFoundError(f"There is no user {username!r}.{hint or ' See `tradewind users list`.'}")


def _forget_first_password(installation: Installation, user: User) -> None:
    if user.username == FIRST_ADMIN:
        first_password_file(installation).unlink(missing_ok=True)
