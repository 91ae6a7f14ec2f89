"""Users, their sessions, custom roles, and what DAG files grant to roles."""

from collections.abc import Iterable
from datetime import datetime

import msgspec
from msgspec.structs import asdict
from sqlalchemy import Connection, Text, bindparam, delete, insert, select, type_coerce, update

from tradewind.model.access import Role, User
from tradewind.store.access_tables import account, role, web_session
from tradewind.store.statements import chunks, records, select_records
from tradewind.store.tables import dag, dag_version

_USERS = select_records(account, User)
_USER_NAMED = _USERS.where(account.c.login == bindparam("login"))
_USER_OF_SESSION = _USERS.join(web_session).where(
    web_session.c.digest == bindparam("digest"), web_session.c.expires_at > bindparam("now")
)


class _Grants(msgspec.Struct):
    """The one field of a `DagSpec` that is wanted, so that its tasks are not built."""

    access_control: dict[str, tuple[str, ...]] = {}


class Accounts:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def users(self) -> list[User]:
        return records(self._connection, User, _USERS.order_by(account.c.login))

    def user(self, username: str) -> User | None:
        return next(iter(records(self._connection, User, _USER_NAMED, {"login": username.lower()})), None)

    def save_user(self, user: User) -> None:
        row = asdict(user) | {"login": user.username.lower()}
        user_id = row.pop("id")
        self._connection.execute(update(account).where(account.c.id == user_id) if user_id else insert(account), row)

    def delete_user(self, user: User) -> None:
        self._connection.execute(delete(account).where(account.c.id == user.id))

    def roles(self) -> list[Role]:
        return records(self._connection, Role, select_records(role, Role).order_by(role.c.name))

    def save_role(self, record: Role) -> None:
        self.delete_role(record.name)
        self._connection.execute(insert(role), asdict(record))

    def delete_role(self, name: str) -> None:
        self._connection.execute(delete(role).where(role.c.name == name))

    def add_session(self, digest: str, user: User, expires_at: datetime) -> None:
        self._connection.execute(insert(web_session).values(digest=digest, account_id=user.id, expires_at=expires_at))

    def user_of_session(self, digest: str, now: datetime) -> User | None:
        return next(iter(records(self._connection, User, _USER_OF_SESSION, {"digest": digest, "now": now})), None)

    def end_session(self, digest: str) -> None:
        self._connection.execute(delete(web_session).where(web_session.c.digest == digest))

    def end_sessions_of(self, user: User) -> None:
        self._connection.execute(delete(web_session).where(web_session.c.account_id == user.id))

    def forget_expired_sessions(self, now: datetime) -> None:
        self._connection.execute(delete(web_session).where(web_session.c.expires_at <= now))

    def dag_versions(self) -> dict[str, str]:
        return {row.dag_id: row.version for row in self._connection.execute(select(dag.c.dag_id, dag.c.version))}

    def access_control_of(self, versions: Iterable[str]) -> dict[str, dict[str, tuple[str, ...]]]:
        query = select(dag_version.c.version, type_coerce(dag_version.c.spec, Text))
        return {
            version: msgspec.json.decode(text, type=_Grants).access_control
            for some in chunks(versions)
            for version, text in self._connection.execute(query.where(dag_version.c.version.in_(some)))
        }
