"""Imported users log in as before, and may do no more than before."""

from tests.migrate.recorded import Recorded, left, run_import
from tradewind.config.settings import Settings
from tradewind.model.access import Action, Resource
from tradewind.services.access.logins import Logins
from tradewind.services.access.rights import Rulebook
from tradewind.services.installation import Installation

READ, EDIT = Action.READ, Action.EDIT


def revoke(airflow, role, *resources):
    for resource in resources:
        airflow.sql(
            "DELETE FROM ab_permission_view_role WHERE role_id = (SELECT id FROM ab_role WHERE name = ?) AND "
            "permission_view_id IN (SELECT p.id FROM ab_permission_view p JOIN ab_view_menu v ON v.id = view_menu_id "
            "WHERE v.name = ?)",
            role,
            resource,
        )


def test_rights_are_never_widened(airflow_home, request):
    home = airflow_home
    airflow = Recorded(home.root, 2)
    revoke(airflow, "Viewer", "XComs")
    run_import(home, "etl")
    installation = Installation(Settings(home.env), print)
    request.addfinalizer(installation.store.close)

    def may(username, action, resource, dag_id=None):
        with installation.store.read() as transaction:
            user = transaction.accounts.user(username)
        return Rulebook(installation).rights_of(user).may(action, resource, dag_id)

    assert Logins(installation).check_password("Ann", "ann-password", "here").roles == ("analysts",)
    assert may("ann", EDIT, Resource.DAG, "etl") and may("ann", READ, Resource.DAG_RUN, "etl")
    assert not may("ann", READ, Resource.DAG, "daily") and not may("ann", READ, Resource.TASK_LOG, "etl")
    assert may("vera", READ, Resource.TASK_LOG, "etl") and not may("vera", READ, Resource.XCOM, "etl")
    assert may("otto", EDIT, Resource.CONNECTION) and not may("otto", EDIT, Resource.XCOM, "etl")

    # A role of ours that names only a DAG would get all its parts.
    revoke(airflow, "analysts", "DAG Runs", "Task Instances")
    (home.root / "webserver_config.py").write_text("# AUTH_TYPE = AUTH_DB\nAUTH_TYPE = AUTH_LDAP\n")
    report = run_import(home, "etl")
    assert may("ann", READ, Resource.DAG, "etl") and not may("ann", READ, Resource.TASK_LOG, "etl")
    assert list(left(report, "passwords").values()) == [["ada", "vera", "otto", "ann"]]
    with installation.store.read() as transaction:
        assert {user.password_hash for user in transaction.accounts.users()} == {None}


def test_a_name_that_is_taken_here_gives_nobody_its_rights(airflow_home):
    home = airflow_home
    Recorded(home.root, 2)
    home.run("roles", "create", "analysts")
    home.run("users", "create", "-u", "ADA", "-r", "Viewer", "-p", "ours", "-e", "a@example.com", "-f", "A", "-l", "A")
    report = run_import(home, "etl")
    assert left(report, "users") == {"Tradewind has its own of that name": ["ada"]}
    with home.store.read() as transaction:
        assert [transaction.accounts.user(name).roles for name in ("ada", "ann")] == [("Viewer",), ()]
