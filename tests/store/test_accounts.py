"""Users, sessions and the audit log, on each database."""

from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from tradewind.model.access import Action, Permission, Role, User
from tradewind.services.access import audit

NOON = datetime(2025, 1, 1, 12, tzinfo=UTC)
LATER = NOON + timedelta(hours=1)


def test_a_session_lasts_until_its_time_or_its_users_end(world):
    with world.store.write() as transaction:
        accounts = transaction.accounts
        accounts.save_user(User(username="Ann", roles=("Op",), created_at=NOON))
        accounts.save_user(replace(accounts.user("ANN"), email="ann@example.org"))
        [ann] = accounts.users()
        accounts.add_session("digest", ann, LATER)
        assert accounts.user_of_session("digest", NOON).email == "ann@example.org"
        assert accounts.user_of_session("digest", LATER) is None
        accounts.delete_user(ann)
        # SQLite gives the next user the same id.
        accounts.save_user(User(username="Ann", created_at=NOON))
        assert accounts.user_of_session("digest", NOON) is None


def test_a_role_comes_back_as_it_was_saved(world):
    role = Role("영업", frozenset({Permission(Action.READ, "DAG:sales")}))
    with world.store.write() as transaction:
        transaction.accounts.save_role(Role("영업"))
        transaction.accounts.save_role(role)
        assert transaction.accounts.roles() == [role]


def test_the_audit_log_takes_any_text_and_is_read_by_the_dags_one_may_see(world):
    with world.store.write() as transaction:
        for dag_id in ("mine", "x" * 999, None):
            transaction.audit.add(audit.entry("ann", "pause", "POST /\0\ud800", dag_id=dag_id))
        newest, oldest = transaction.audit.latest(9, {"mine"})
        assert (newest.dag_id, oldest.dag_id) == (None, "mine")
        assert transaction.audit.latest(9, {"mine"}, before=newest.id) == [oldest]
