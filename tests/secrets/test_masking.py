import json
import random
import textwrap

import psutil
import pytest

from tests.support.home import wait_until
from tradewind.authoring import masking
from tradewind.authoring.connections import Connection
from tradewind.authoring.mask_filter import StreamMask
from tradewind.config.sensitive import Sensitivity
from tradewind.config.settings import Settings

PASSWORD = "Zq9 'p@ss\"/wörd\\Zq9"
KEY = "-----BEGIN KEY-----\nZq9-first-line\nZq9-second-line\n-----END KEY-----"

DAG = """
    import ctypes, json, logging, multiprocessing, os, signal, subprocess, sys, time
    from datetime import datetime, timedelta
    from airflow import DAG
    from airflow.configuration import conf
    from airflow.decorators import task
    from airflow.hooks.base import BaseHook
    from airflow.models import Variable
    from airflow.operators.bash import BashOperator

    def password():
        return BaseHook.get_connection("db").password

    with DAG("leaky", schedule="@once", start_date=datetime(2024, 1, 1), is_paused_upon_creation=False):
        @task
        def every_way():
            print("before", flush=True)
            db = BaseHook.get_connection("db")
            print("print", db.password)
            print("stderr", db.password, file=sys.stderr)
            logging.info("logging %s", db.password)
            print("forms", db.get_uri(), db.as_json(), db.to_dict(), [db.extra], db.password.encode())
            subprocess.run(["echo", "child", db.password])
            ctypes.CDLL(None).puts(b"c " + db.password.encode())
            ctypes.CDLL(None).fflush(None)
            for byte in f"bytes {db.password}\\n".encode():
                os.write(1, bytes([byte]))
            print("smtp", conf.get("smtp", "smtp_password"))
            print("backend", Variable.get("backend_token"), Variable.get("settings"), Variable.get("colour"))
            fork = multiprocessing.get_context("fork").Process(target=lambda: print("fork", Variable.get("api_key")))
            fork.start()
            fork.join()
            raise ValueError(f"cannot log in with {db.password}")

        @task
        def long_message():
            raise ValueError("x" * 490 + password())

        @task(on_failure_callback=lambda context: print("callback", password()))
        def crash():
            print("last words", password())
            os.kill(os.getpid(), signal.SIGKILL)

        @task(execution_timeout=timedelta(seconds=1))
        def slow():
            print("slow", password())
            time.sleep(600)

        @task
        def short():
            print("hello", BaseHook.get_connection("empty").password, BaseHook.get_connection("tiny").password)

        @task
        def no_secret():
            print("straight to the file:", os.path.isfile("/dev/stdout"), Variable.get("colour"))

        every_way(), long_message(), crash(), slow(), short(), no_secret()
        BashOperator(task_id="lines", bash_command='echo "$K"; echo end', env={"K": "{{ var.value.private_key }}"})
        BashOperator(task_id="fields", bash_command="echo {{ var.value.api_key }}; echo", env={"TOKEN": "Zq9-typed"})
"""
BACKEND = """
    from airflow.secrets import BaseSecretsBackend

    class Vault(BaseSecretsBackend):
        def __init__(self, token):
            self.token = token

        def get_variable(self, key):
            return self.token if key == "backend_token" else None
"""


def test_no_way_of_writing_shows_a_secret(home):
    extra = {"nested": {"api_key": 'Zq9"extra'}, "region": "north"}
    home.env |= {
        "AIRFLOW_CONN_DB": json.dumps({"conn_type": "postgres", "login": "etl", "password": PASSWORD, "extra": extra}),
        "AIRFLOW_CONN_EMPTY": '{"conn_type": "http", "password": ""}',
        "AIRFLOW_CONN_TINY": "http://user:ll@host",
        "AIRFLOW__SMTP__SMTP_PASSWORD_CMD": "echo Zq9-smtp",
        "AIRFLOW_VAR_BACKEND_TOKEN": "shadowed",
    }
    home.set(secrets__backend="vault.Vault", secrets__backend_kwargs='{"token": "Zq9-backend"}')
    # A timeout that waited for the masking process to end would never finish.
    home.set(core__killed_task_cleanup_time=600, core__airflow_version=2)
    (home.root / "plugins").mkdir()
    (home.root / "plugins" / "vault.py").write_text(textwrap.dedent(BACKEND))
    variables = {"private_key": KEY, "api_key": "Zq9-api", "colour": "yellow", "settings": '{"password": "Zq9-in"}'}
    (home.out / "v.json").write_text(json.dumps(variables))
    home.run("variables", "import", "v.json")
    home.write("leaky.py", DAG)
    home.start_scheduler()
    [run] = home.finished_runs("leaky")

    def log(task_id):
        return home.log("leaky", run.run_id, task_id)

    ways = ["print", "stderr", "logging", "child", "\nc", "bytes", "smtp", "fork", "cannot log in with"]
    assert [way for way in ways if f"{way} ***\n" not in log("every_way")] == []
    assert "before\nprint ***\nstderr ***\n" in log("every_way")
    assert 'backend *** {"password": "***"} yellow' in log("every_way")
    assert "postgres://etl:***@" in log("every_way")
    assert log("every_way").endswith("The attempt ended: failed\n")
    assert log("lines").count("***") >= 4
    assert "slow ***" in log("slow")
    assert "hello None ll\n" in log("short")
    assert "straight to the file: True yellow" in log("no_secret")
    wait_until(lambda: "last words ***\n" in log("crash"), "the last words")
    wait_until(lambda: "callback ***\n" in log("crash"), "the callback")
    assert home.instances("leaky")["every_way"].reason == "ValueError: cannot log in with ***"

    rendered = home.run("tasks", "test", "leaky", "fields", "2024-01-01", "--dry-run").stdout
    assert "echo ***" in rendered
    assert "{'TOKEN': '***'}" in rendered
    rule = "# " + "-" * 58
    bannered = home.run("tasks", "render", "leaky", "fields", "2024-01-01").stdout
    assert f"{rule}\n# property: env\n{rule}\n{{'TOKEN': '***'}}\n" in bannered
    assert "echo ***" in bannered
    tried = home.run("tasks", "test", "leaky", "every_way", "2024-01-01", exits=1)
    assert "print ***" in tried.stdout
    assert "Zq9" not in tried.stdout + tried.stderr
    of_the_source = ("dags", "bytecode")
    written = [path for path in home.state.rglob("*") if path.is_file() and path.parent.name not in of_the_source]
    assert [path for path in written if b"Zq9" in path.read_bytes()] == []
    wait_until(lambda: not any(_filters_of(home)), "the filters to end")


def _filters_of(home):
    for process in psutil.process_iter(["cmdline", "cwd"]):
        yield process.info["cwd"] == str(home.out) and "output_filter.py" in " ".join(process.info["cmdline"] or ())


@pytest.mark.parametrize("seed", range(5))
def test_a_stream_is_masked_the_same_wherever_it_is_cut(seed):
    chance = random.Random(seed)
    for _ in range(300):
        secrets = {bytes(chance.choices(b"ab\n", k=chance.randint(2, 6))) for _ in range(3)}
        text = bytes(chance.choices(b"ab\nc", k=40))
        whole = StreamMask(secrets).feed(text, is_last=True)
        assert not any(secret in whole for secret in secrets)
        mask, cuts = StreamMask(secrets), sorted(chance.sample(range(40), 12))
        pieces = [mask.feed(text[start:end]) for start, end in zip([0, *cuts], [*cuts, 40], strict=True)]
        assert b"".join(pieces) + mask.feed(b"", is_last=True) == whole


def test_only_what_may_begin_a_secret_is_held_back():
    mask = StreamMask({b"hunter2", b"r2-d2"})
    assert [mask.feed(b"progress 5%"), mask.feed(b" hunt"), mask.feed(b"er2-d2.")] == [b"progress 5%", b" ", b"***."]


def test_redact_goes_by_name_and_by_value(monkeypatch):
    monkeypatch.setattr(masking, "_forms", frozenset())
    monkeypatch.setattr(masking, "_secrets", set())
    Connection("db", password="s3cret-word", extra={"token": "t0ken-text", "region": "north-east"})
    Connection("stock", password="airflow")
    value = {"My-API-Key": ["a", {"b": "c"}], "note": ("s3cret-word t0ken-text north-east airflow", 5)}
    assert masking.redact(value) == {"My-API-Key": ["***", {"b": "***"}], "note": ("*** *** north-east airflow", 5)}


def test_settings_add_sensitive_names_or_turn_them_off(home):
    home.set(core__sensitive_var_conn_names="pin, Card-Number")
    assert Sensitivity(Settings(home.env)).hidden({"the card number": "1", "x": "2"}) == {
        "the card number": "***",
        "x": "2",
    }
    home.set(core__hide_sensitive_var_conn_fields="False")
    assert not Sensitivity(Settings(home.env)).is_sensitive("password")
