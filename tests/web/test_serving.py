"""`webserver`, `api-server` and `standalone`, as processes."""

import os
import signal
import socket
import subprocess
import sys

import psutil
import pytest

from tests.support.home import error_of, is_alive, wait_until
from tests.support.web import http_client, served_address
from tradewind.config.settings import Settings
from tradewind.config.web import WebSettings
from tradewind.model.errors import ConfigError

ONCE = """
    from datetime import datetime
    from airflow import DAG
    from airflow.operators.empty import EmptyOperator

    with DAG("once", schedule_interval="@once", start_date=datetime(2024, 1, 1), is_paused_upon_creation=False):
        EmptyOperator(task_id="only")
"""


def listening(pid):
    return [each.laddr for each in psutil.Process(pid).net_connections() if each.status == psutil.CONN_LISTEN]


def test_the_first_start_makes_an_admin_and_binds_loopback_whatever_airflow_cfg_says(airflow_home):
    home = airflow_home
    (home.root / "airflow.cfg").write_text("[webserver]\nweb_server_host = 0.0.0.0\n[api]\nhost = 0.0.0.0\n")
    process = home.start("webserver", "--debug", "-w", "4")
    address, file = served_address(process), home.state / "admin_password.txt"
    password = file.read_text().strip()
    assert [each.ip for each in listening(process.pid)] == ["127.0.0.1"]
    assert file.stat().st_mode & 0o777 == 0o600
    with http_client(address) as client:
        assert client.get("/users").status_code == 303
        assert client.get("/users", auth=("admin", password)).status_code == 200
    process.terminate()
    assert process.wait() == 0
    told = process.output.read_text()
    assert str(file) in told
    assert '"GET /users HTTP/1.1" 200' in told
    assert password not in told
    assert "Traceback" not in told
    home.run("users", "reset-password", "-u", "admin", "-p", "chosen")
    assert not file.exists()


def test_as_a_daemon_it_makes_no_admin_where_there_are_users(home):
    home.run("users", "create", "-u", "ann", "-r", "Admin", "-p", "chosen")
    home.run("api-server", "-D", "-H", "localhost")
    pid = int((home.state / "api-server.pid").read_text())
    [(_, port)] = wait_until(lambda: listening(pid), "the daemon to listen")
    with http_client(f"http://localhost:{port}") as client:
        assert client.get("/users", auth=("ann", "chosen")).status_code == 200
    assert [user["username"] for user in home.rows("users", "list")] == ["ann"]
    os.kill(pid, signal.SIGTERM)
    wait_until(lambda: not is_alive(pid))
    assert not (home.state / "api-server.pid").exists()


def test_standalones_server_comes_back_if_killed_and_ends_with_its_parent(home):
    process = home.start("standalone")
    served_address(process)

    def servers():
        return [each for each in psutil.Process(process.pid).children() if is_alive(each.pid) and listening(each.pid)]

    [first] = servers()
    first.kill()
    wait_until(lambda: process.output.read_text().count("Serving the web UI") == 2, "a second server")
    [second] = servers()
    process.kill()
    wait_until(lambda: not is_alive(second.pid), "the server to end")


def test_a_port_in_use_does_not_stop_the_scheduling(home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is in use" in error_of(home.run("webserver", "-D", "-p", port, exits=1))
        home.set(webserver__web_server_port=port)
        process = home.start("standalone")
        wait_until(lambda: "Scheduling goes on" in process.output.read_text(), "the server to give up")
    assert f"Port {port} is in use" in process.output.read_text()
    home.write("once.py", ONCE)
    assert home.finished_runs("once")[0].state == "success"


def test_https_needs_its_files(home):
    assert "both a certificate and its key" in error_of(home.run("webserver", "--ssl-cert", "a.pem", exits=1))
    assert "Cannot use a.pem" in error_of(home.run("webserver", "--ssl-cert", "a.pem", "--ssl-key", "b.pem", exits=1))


def test_settings(home):
    def read(**variables):
        return WebSettings.read(Settings({"TRADEWIND_HOME": str(home.root), **variables}))

    assert (read().host, read().port, read().prefix) == ("127.0.0.1", 8080, "")
    assert read(AIRFLOW__API__HOST="0.0.0.0").host == "0.0.0.0"
    (home.root / "tradewind.cfg").write_text("[webserver]\nweb_server_host = ::1\nweb_server_port = 81  # ours\n")
    assert (read().host, read().port, read(AIRFLOW__API__PORT="82").port) == ("::1", 81, 82)
    for name, text in {
        "API__PORT": "65536",
        "API__BASE_URL": "//other.invalid",
        "API__MAXIMUM_PAGE_LIMIT": "0",
    }.items():
        with pytest.raises(ConfigError, match=f"TRADEWIND__{name}"):
            read(**{f"TRADEWIND__{name}": text})


def test_other_commands_do_not_load_the_web(home):
    command = [sys.executable, "-X", "importtime", "-m", "tradewind", "dags", "list"]
    loaded = subprocess.run(command, env=home.env, capture_output=True, text=True, check=True).stderr
    assert "sqlalchemy" in loaded
    assert not [name for name in ("fastapi", "uvicorn", "argon2") if name in loaded]
