import json
import shutil
import signal
import subprocess

from tests.deploy.staging import DEPLOY, Image, Machine, compose_services, install_in, need, unit
from tests.support.home import is_alive, wait_until
from tests.support.services import Postgres, free_port
from tests.support.web import http_client

DAG = """
from tradewind import DAG, BashOperator

with DAG("d", schedule=None, is_paused_upon_creation=False):
    BashOperator(
        task_id="t",
        bash_command="echo $$ >> $OUT/pids; echo home $TRADEWIND_HOME url [$TRADEWIND__DATABASE__URL]; "
        "until [ -e $OUT/go ]; do sleep 0.05; done; echo all done",
    )
"""


def test_the_compose_file_runs_a_task_on_a_worker_and_the_web_shows_its_log(home, tmp_path, private_server):
    need("tini", "curl", "pgrep", "redis-server")
    folder, image = tmp_path / "deploy", Image()
    folder.mkdir()
    make_env = shutil.copy(DEPLOY / "make-env", folder)
    subprocess.run([make_env], check=True, capture_output=True)
    written = (folder / ".env").read_text()
    subprocess.run([make_env], check=True, capture_output=True)
    assert ((folder / ".env").read_text(), (folder / ".env").stat().st_mode & 0o777) == (written, 0o600)
    services = compose_services(dict(line.split("=", 1) for line in written.splitlines()))
    (folder / "dags/d.py").write_text(DAG)
    install_in(tmp_path / "venv")

    # What the postgres image does with its environment.
    postgres, wanted = private_server(Postgres), services["postgres"]["environment"]
    postgres.execute(f"CREATE USER {wanted['POSTGRES_USER']} PASSWORD '{wanted['POSTGRES_PASSWORD']}'")
    postgres.execute(f"CREATE DATABASE {wanted['POSTGRES_DB']} OWNER {wanted['POSTGRES_USER']}")

    ports = {"postgres:5432": postgres.port, "redis:6379": free_port(), "web:8080": free_port()}
    moves = {"/opt/tradewind": tmp_path / "venv", "0.0.0.0": "127.0.0.1"}
    moves |= {address: f"127.0.0.1:{port}" for address, port in ports.items()}
    machines = {}
    for name, service in services.items():
        # Not the passwords, in which a port's digits may turn up.
        own = moves | {value: value for line in written.splitlines() for value in [line.partition("=")[2]]}
        own |= {address.partition(":")[2]: port for address, port in ports.items()}
        for volume in service.get("volumes", []):
            source, target, *_ = volume.split(":") if ":" in volume else (f"{name}-own", volume)
            if source.startswith("./"):
                (own["/var/lib/tradewind"] / target.removeprefix("/var/lib/tradewind/")).symlink_to(folder / source)
            else:
                own[target] = tmp_path / source
                own[target].mkdir(exist_ok=True)
        base = image.env if "build" in service else {"PATH": f"{Postgres.programs()}:{home.env['PATH']}"}
        machines[name] = Machine(home, name, own, base | service["environment"])
    scheduler, web, worker = (machines[name] for name in ("scheduler", "web", "worker"))

    [link] = [each for each in image.arguments_of("RUN") if "link-airflow" in each]
    assert worker.run(link).returncode == 0
    assert not any(machines[name].passes(services[name]["healthcheck"]) for name in services.keys() - {"postgres"})
    machines["redis"].start([*services["redis"]["command"], "--bind", "127.0.0.1"])
    for name, service in services.items():
        if "build" in service:
            machines[name].start([image.entrypoint[0], "-s", *image.entrypoint[1:], *service["command"]])
        wait_until(lambda: machines[name].passes(service["healthcheck"]), f"{name} to be healthy")  # noqa: B023

    triggered = scheduler.run("airflow dags trigger d -r r")
    assert triggered.returncode == 0, triggered.stderr
    login = ("admin", web.run("cat /var/lib/tradewind/admin_password.txt").stdout.strip())
    with http_client(f"http://127.0.0.1:{ports['web:8080']}") as client:
        token = client.post("/auth/token", json={"username": login[0], "password": login[1]}).json()["access_token"]
        client.headers["Authorization"] = f"Bearer {token}"
        task = "/api/v1/dags/d/dagRuns/r/taskInstances/t"
        wait_until(lambda: f"home {tmp_path}/worker-own url []" in client.get(f"{task}/logs/1").text, "the live log")

        # As `docker stop` does: the worker finishes its task first.
        worker.process.send_signal(signal.SIGTERM)
        wait_until(lambda: "Taking no more tasks" in worker.output.read_text())
        (home.out / "go").touch()
        assert worker.process.wait() == 0
        shutil.rmtree(tmp_path / "worker-own")
        wait_until(lambda: client.get(task).json()["state"] == "success")
        assert "INFO - all done" in client.get("/dags/d/runs/r/tasks/t/log").json()["text"]

    for machine in (scheduler, web):
        machine.process.send_signal(signal.SIGTERM)
        assert machine.process.wait() == 0
    for machine in (scheduler, web, worker):
        assert all(json.loads(line)["event"] for line in machine.output.read_text().splitlines())


def test_a_task_survives_a_restart_of_the_schedulers_unit(home, tmp_path):
    install_in(tmp_path / "venv")
    home.write("d.py", DAG)
    service = unit("scheduler")
    moves = {"/opt/tradewind": tmp_path / "venv", "/var/lib/tradewind": home.root}
    host = Machine(home, "host", moves, service["Environment"])
    home.run("dags", "trigger", "d")
    host.start(service["ExecStart"])
    [pid] = wait_until(lambda: home.lines("pids"))

    # What systemd signals in a stop.
    main = [each for each in home.processes() if each.pid == host.process.pid]
    for process in main if service.get("KillMode") == "process" else home.processes():
        process.terminate()
    assert host.process.wait() == 0
    assert is_alive(int(pid))

    host.start(service["ExecStart"])
    wait_until(lambda: host.output.read_text().count("Scheduling the DAGs") == 2)
    (home.out / "go").touch()
    assert (home.finished_runs("d")[0].state, home.lines("pids")) == ("success", [pid])


def test_the_units_run_the_commands_that_compose_does():
    services = compose_services(dict.fromkeys(["POSTGRES_PASSWORD", "REDIS_PASSWORD", "FERNET_KEY"], "x"))
    for name in ("web", "worker"):
        assert " ".join(services[name]["command"]).startswith(unit(name)["ExecStart"].rpartition("/")[2])
    assert unit("worker")["KillMode"] == "process"
    assert unit("worker")["EnvironmentFile"] != unit("scheduler")["EnvironmentFile"]
