"""Which executor and broker count, and what is said of those that cannot be used."""

import subprocess
import sys

import pytest

from tests.support.home import error_of
from tradewind.config.celery import WORKER_VARIABLE, broker_address, execution_url, uses_celery
from tradewind.config.settings import Settings
from tradewind.model.errors import ConfigError
from tradewind.scheduler.remote.broker import check_broker

SERVER = {"TRADEWIND__DATABASE__URL": "postgresql://db/tradewind"}


@pytest.fixture
def settings(tmp_path):
    return lambda **environ: Settings({"AIRFLOW_HOME": str(tmp_path), **environ})


def test_a_trial_beside_airflow_takes_nothing_of_its_celery(settings, tmp_path):
    (tmp_path / "airflow.cfg").write_text(
        "[core]\nexecutor = CeleryExecutor\nexecution_api_server_url = http://airflow:8080/execution/\n"
        "[celery]\nbroker_url = redis://airflow/0\nbroker_url_cmd = echo redis://airflow/1\n"
        "[webserver]\nbase_url = http://airflow:8080\n"
    )
    assert not uses_celery(settings(**SERVER))
    assert not uses_celery(settings(AIRFLOW__CORE__EXECUTOR="CeleryExecutor"))
    assert uses_celery(settings(AIRFLOW__CORE__EXECUTOR="CeleryExecutor", **SERVER))
    assert execution_url(settings()) == "http://localhost:8080/execution"
    with pytest.raises(ConfigError, match=r"never read from airflow\.cfg"):
        broker_address(settings())
    (tmp_path / "tradewind.cfg").write_text("[celery]\nbroker_url = redis://ours/0  # a comment\n")
    assert broker_address(settings()).url == "redis://ours/0"


@pytest.mark.parametrize("name", ["KubernetesExecutor", "LocalExecutor,CeleryExecutor"])
def test_another_executor_is_refused_by_name(settings, name):
    with pytest.raises(ConfigError, match=f"{name}.*Write LocalExecutor or CeleryExecutor"):
        uses_celery(settings(TRADEWIND__CORE__EXECUTOR=name))


@pytest.mark.parametrize(
    "url",
    [
        "amqp://guest:s3cret@rabbit//",
        ":s3cret@redis:6379/0",
        "s3cret:x@redis:6379/0",
        "redis://:s3cret@redis:port/0",
        "redis://:s3cret@redis/zero",
        "redis://:s3cret/more@redis/0",
        "redis://:s3cret#more@redis/0",
        "redis://user:12?s3cret@redis/0",
        "redis://:s3cret@[redis/0",
        "//:s3cret@redis/0",
    ],
)
def test_a_wrong_broker_url_is_refused_without_its_password(settings, url):
    with pytest.raises(ConfigError, match=r"\[celery\] broker_url .*(Use Redis|Write it as)") as refusal:
        broker_address(settings(TRADEWIND__CELERY__BROKER_URL=url))
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize("command", ["scheduler", "worker"])
def test_a_wrong_password_ends_the_command_in_one_line(home, redis_server, command):
    home.set(core__executor="CeleryExecutor", celery__broker_url=f"redis://:s3cret@127.0.0.1:{redis_server.port}/0")
    assert error_of(home.run(command, exits=1)) == (
        f"Error: The broker redis://127.0.0.1:{redis_server.port}/0 refused the login. "
        "Correct the password in [celery] broker_url."
    )


def test_what_else_the_broker_refuses(settings, redis_server, monkeypatch):
    def refusal(url):
        with pytest.raises(ConfigError) as raised:
            check_broker(broker_address(settings(TRADEWIND__CELERY__BROKER_URL=url)))
        assert redis_server.password not in str(raised.value)
        return str(raised.value)

    assert "refused the login" in refusal(f"redis://127.0.0.1:{redis_server.port}/0")
    assert "DB index is out of range. Correct [celery] broker_url" in refusal(redis_server.url_of(99999))
    assert "Correct [celery] broker_url" in refusal(redis_server.url_of(0) + "?colour=teal")
    monkeypatch.setitem(sys.modules, "celery", None)
    assert refusal(redis_server.url_of(0)).endswith("Install Tradewind with its `celery` extra.")


def test_a_flag_that_is_not_supported_is_refused_by_name(home):
    assert "--team is not supported" in error_of(home.run("celery", "worker", "--team", "a", exits=2))


def test_the_scheduler_and_the_web_server_do_not_load_celery_unasked():
    program = "import sys, tradewind.scheduler.loop, tradewind.web.app; print({'celery', 'redis'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_a_command_in_a_workers_task_makes_no_database_of_its_own(home):
    home.env[WORKER_VARIABLE] = "1"
    assert "a Celery worker has no way" in error_of(home.run("dags", "list", exits=1))
    assert not (home.state / "tradewind.db").exists()
