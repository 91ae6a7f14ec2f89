"""What `check` says of the parts of Airflow that Tradewind lacks."""

import textwrap

import pytest

from tests.support.home import Home

FILES = {
    "dags/lazy.py": """
        from typing import TYPE_CHECKING
        import airflow.settings
        from airflow import DAG
        from airflow.decorators import task
        from airflow.models import DagRun, Variable
        from airflow.utils.session import create_session, provide_session
        from sqlite3 import connect as Session
        if TYPE_CHECKING:
            from airflow.www.views import AirflowBaseView
        try:
            from airflow.jobs.base_job import BaseJob
        except ImportError:
            BaseJob = None

        with DAG("lazy", schedule_interval=None):
            @task(executor_config={"pod": 1})
            def work():
                from airflow.executors.local_executor import LocalExecutor  # finds: unsupported-name
                from airflow.providers.snowflake.hooks.snowflake import SnowflakeHook  # finds: unsupported-name
                from airflow.models import Variables  # finds: unsupported-name
                SCHEMA_VERSION = 2
                if SCHEMA_VERSION > 1:
                    from airflow.jobs.job import Jobs  # finds: unsupported-name
                from airflow.www import app  # tradewind: ignore[unsupported-name]
                LocalExecutor.start, Variables.get, Variable.get("a"), DagRun.find()
                Variable.get_everything()  # finds: unsupported-name
                airflow.settings.no_such_thing  # finds: unsupported-name
                with create_session() as opened:
                    opened.query(DagRun)  # finds: unsupported-name
                own = Session(":memory:")
                own.execute("select 1")
            work()

        @provide_session
        def tidy(session=None):
            session.execute("delete from xcom")  # finds: unsupported-name
            session.commit()
    """,
    "dags/helpers/late.py": """
        def only_a_task_imports_this():
            import airflow.api_connexion  # finds: unsupported-name
    """,
    "dags/users.py": """
        from concurrent.futures import ThreadPoolExecutor
        from airflow import DAG
        from airflow.operators.bash import BashOperator
        shared = {"run_as_user": "etl"}  # finds: unsupported-argument
        dict(executor=ThreadPoolExecutor)
        with DAG("users", schedule_interval=None, default_args=shared):  # finds: import-error
            BashOperator(task_id="a", bash_command="id", run_as_user=None)
            BashOperator(task_id="b", bash_command="id", executor="KubernetesExecutor")  # finds: unsupported-argument
    """,
    "plugins/watch.py": """\
        from airflow.plugins_manager import AirflowPlugin  # finds: unsupported-plugin
        class Listener: ...
        class Watch(AirflowPlugin):
            name = "watch"
            listeners = [Listener()]
            appbuilder_menu_items = [{"name": "Wiki"}]
    """,
    "airflow.cfg": """
        [core]
        executor = CeleryExecutor  # finds: unsupported-setting
        parallelism = 3
        XCOM_BACKEND = company.s3_backend.Backend  # finds: unsupported-setting
        enable_xcom_pickling = 0
        default_impersonation =
        [logging]
        base_log_folder = /srv/airflow/logs
        [scheduler]
        max_tis_per_query = 512
        use_job_schedule = False  # finds: unsupported-setting
        [webserver]
        secret_key = hunter2
        navbar_color = hunter2
        [api]
        auth_backends = airflow.api.auth.backend.basic_auth, airflow.api.auth.backend.session
        [company]
        region = north
    """,
    "webserver_config.py": """
        from flask_appbuilder.const import AUTH_LDAP
        AUTH_TYPE = AUTH_LDAP  # finds: unsupported-setting
    """,
}


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("gaps") / "airflow", "AIRFLOW_HOME")
    for name, text in FILES.items():
        (home.root / name).parent.mkdir(exist_ok=True)
        (home.root / name).write_text(textwrap.dedent(text))
    home.env["AIRFLOW__CORE__DEFAULT_IMPERSONATION"] = "etl"
    yield home, home.run("check", "-o", "plain", exits=1)
    home.close()


def test_each_gap_is_reported_at_its_line_and_nothing_else_is(checked):
    home, done = checked
    expected = {
        f"{home.root / name}:{number}: {line.partition('# finds: ')[2]}"
        for name, text in FILES.items()
        for number, line in enumerate(text.splitlines(), 1)
        if "# finds: " in line
    }
    found = [" ".join(line.split()[:2]) for line in done.stdout.splitlines()]
    assert sorted(found) == sorted({*expected, "AIRFLOW__CORE__DEFAULT_IMPERSONATION:1: unsupported-setting"})
    assert "Did you mean 'Variable'?" in done.stdout
    assert "1 silenced" in done.stderr


def test_what_only_has_no_effect_is_named_without_its_value(checked):
    _, done = checked
    assert "`executor_config` has no effect." in done.stderr
    assert "the appbuilder_menu_items of the plugin watch (Wiki) have no effect." in done.stderr
    assert "have no effect here: scheduler.max_tis_per_query, webserver.navbar_color." in done.stderr
    assert "hunter2" not in done.stdout + done.stderr


def test_one_file_is_checked_without_the_installation(checked):
    home, _ = checked
    found = home.rows("check", home.dags / "users.py", exits=1)
    assert {each["rule"] for each in found} == {"import-error", "unsupported-argument"}
