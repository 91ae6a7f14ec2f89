"""Secrets that a task has not asked for: those that come by XCom, and those of its environment."""

import json
import random
import re
from contextlib import closing

import pytest

from tests.support.web import Web
from tradewind.authoring import masking
from tradewind.authoring.mask_filter import covered_spans
from tradewind.authoring.triggers import exact_json
from tradewind.authoring.xcom_json import from_json
from tradewind.model import secret_marks
from tradewind.worker.inherited_secrets import secrets_of

PASSING_ON = """
    from airflow.sdk import DAG, Variable, task

    with DAG("d", schedule=None):
        @task
        def find():
            return [f"ftp://etl:{Variable.get('api_key')}@north", "ftp://south"]

        @task
        def relay(addresses):
            return addresses

        @task
        def fetch(address):
            print("fetching", address)
            raise OSError(f"cannot reach {address} of {len(address)}")

        fetch.expand(address=relay(find()))
"""


def test_a_secret_that_came_by_xcom_is_masked_in_labels_reasons_and_logs(home):
    home.run("variables", "set", "api_key", "Zq9-é🙂")
    home.write("d.py", PASSING_ON)
    said = home.run("dags", "test", "d", exits=1)
    assert "fetching ftp://etl:***@north" in said.stdout and "Zq9" not in said.stdout + said.stderr
    instances = home.instances("d")
    assert [(instances[name].label, instances[name].reason) for name in ("fetch[0]", "fetch[1]")] == [
        ("address='ftp://etl:***@north'", "OSError: cannot reach ftp://etl:***@north of 22"),
        ("address='ftp://south'", "OSError: cannot reach ftp://south of 11"),
    ]


NUMBERS_AND_SCRIPTS = """
    from airflow.sdk import DAG, Variable, task

    with DAG("d", schedule=None):
        @task
        def find():
            return [int(Variable.get("pin_secret")), f"für {Variable.get('password')}é", 7654321]

        @task
        def relay(values):
            return values

        @task
        def use(value):
            print("using", repr(value), len(str(value)))

        use.expand(value=relay(find()))
"""


def test_a_secret_that_is_a_number_or_has_no_ascii_is_masked_after_an_xcom(home):
    home.run("variables", "set", "pin_secret", "918273645")
    home.run("variables", "set", "password", "пароль🙂")
    home.write("d.py", NUMBERS_AND_SCRIPTS)
    said = home.run("dags", "test", "d").stdout
    assert all(f"using {each}" in said for each in ("*** 9", "'für ***é' 12", "7654321 7"))
    assert not re.search("918273645|пароль", said + repr(home.instances("d")))


TRIGGERING = """
    from datetime import datetime
    from airflow.sdk import DAG, task
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator

    with DAG("first", schedule="@once", start_date=datetime(2024, 1, 1), is_paused_upon_creation=False):
        conf = {"url": "ftp://etl:{{ var.value.api_key }}@north"}
        TriggerDagRunOperator(task_id="t", trigger_dag_id="second", conf=conf)

    with DAG("second", schedule=None, params={"url": ""}, is_paused_upon_creation=False):
        @task
        def fetch(dag_run):
            print("fetching", dag_run.conf["url"], len(dag_run.conf["url"]))
            raise OSError(dag_run.conf)

        fetch(), BashOperator(task_id="bash", bash_command="echo {{ params.url }}; echo")
"""


def test_a_secret_in_the_conf_of_a_triggered_run_is_masked_by_its_tasks(home):
    home.run("variables", "set", "api_key", "Zq9-api")
    home.write("d.py", TRIGGERING)
    home.start_scheduler()
    [run] = home.finished_runs("second")
    logs = [home.log("second", run.run_id, name) for name in ("fetch", "bash")]
    assert "fetching ftp://etl:***@north 23" in logs[0] and "ftp://etl:***@north" in logs[1]
    assert "Zq9" not in "".join(logs) + home.instances("second")["fetch"].reason
    with closing(Web(home)) as web:
        page = web.client().get(f"/dags/second/runs/{run.run_id}").text
    assert "Zq9" not in page and "@north" in page


@pytest.mark.parametrize("secret", ["918273", "-1.5e+30", "пароль", "🙂é\u2028", "éé\nüü\ud800"])
def test_marks_of_numbers_and_other_scripts_change_no_value(secret):
    value = json.loads(secret) if secret.isascii() else {secret: f'\t"ü{secret}ü\\'}
    plain = json.dumps([12, "\t34", value, "é"])
    text = secret_marks.marked(plain, lambda string: covered_spans(string, [secret]))
    assert json.loads(text.encode()) == json.loads(plain)
    assert secret_marks.secrets_in(text) == set(secret.rstrip("\ud800").split("\n"))
    for end in range(len(text) + 1):
        shown = secret_marks.starred(text[:end])
        assert shown.isascii() and secret[:2] not in shown
    assert not secret_marks.secrets_in(json.dumps(value, ensure_ascii=False))


def test_what_passes_to_a_trigger_or_back_tells_of_its_secrets(monkeypatch):
    monkeypatch.setattr(masking, "_secrets", set())
    monkeypatch.setattr(masking, "_forms", frozenset({"Zq9-api"}))
    text = exact_json(("key=Zq9-api", 1))
    monkeypatch.setattr(masking, "_forms", frozenset())
    assert masking.redact(from_json(text)) == ("key=***", 1)


def test_marks_change_no_value_and_are_found_again():
    chance, pieces = random.Random(0), ["a", "b", "\\", '"', "u0041", "é", "🙂", "\n", "\0", " "]
    for _ in range(2000):
        secret = f"S{''.join(chance.choices(pieces, k=3))}T"
        around = ["".join(chance.choices(pieces, k=4)) for _ in range(3)]
        plain = json.dumps({around[0]: [f"{around[1]}{secret}{around[2]}", 1]})
        text = secret_marks.marked(plain, lambda string, secret=secret: covered_spans(string, [secret]))
        assert json.loads(text) == json.loads(plain)
        assert secret in secret_marks.secrets_in(text) and not secret_marks.secrets_in(plain)
        assert "***" in secret_marks.starred(text) and secret_marks.starred(plain) == plain


def test_which_of_the_environments_values_are_secret():
    environment = {
        "TRADEWIND__DATABASE__URL": "postgresql://tradewind:p%40ss-1@db/tradewind?sslmode=require&sslpassword=p+ss-2",
        "TRADEWIND__CORE__FERNET_KEY": "new-key=, old-key=",
        "AIRFLOW__CELERY__BROKER_URL": "redis://:redis@redis:6379/0",
        "AIRFLOW_CONN_SHOP": json.dumps({"login": "etl-1", "password": "pass-3", "extra": '{"token": "pass-4"}'}),
        "AIRFLOW_VAR_SECRET_OF_SHOP": "pass-5",
        "AWS_SECRET_ACCESS_KEY": "pass-6",
        "PGPASSWORD": "postgres",
        "AIRFLOW_VAR_REGION": "north-1",
        "TOKENIZERS_PARALLELISM": "false-1",
        "HTTPS_PROXY": "http://proxy:3128/a@b",
    }
    assert secrets_of(environment) == {
        *("p%40ss-1", "p@ss-1", "p+ss-2", "p ss-2", "new-key=", "old-key=", ":redis@"),
        *("pass-3", "pass-4", "pass-5", "pass-6"),
    }


UNASKED = """
    import multiprocessing, os, subprocess, sys
    from airflow.sdk import DAG, Variable, task
    from airflow.providers.standard.operators.bash import BashOperator

    def echo(queue):
        print("fork", queue.get(), flush=True)

    with DAG("d", schedule=None):
        @task
        def prints():
            print(os.environ)
            sys.stderr.buffer.write(os.environb[b"TRADEWIND__CORE__FERNET_KEY"] + b" as bytes\\n")
            sys.stderr.flush()
            subprocess.run(["env"], capture_output=True)
            print("straight to the file:", os.path.isfile("/dev/stdout"))
            raise OSError(os.environ["SHOP_URL"])

        @task
        def system():
            os.system("env")

        @task
        def early_program():
            with subprocess.Popen(["cat"], stdin=subprocess.PIPE, text=True) as cat:
                cat.communicate(f"cat {Variable.get('api_key')}")

        @task
        def early_fork():
            forks = multiprocessing.get_context("fork")
            queue = forks.SimpleQueue()
            fork = forks.Process(target=echo, args=[queue])
            fork.start()
            queue.put(Variable.get("api_key"))
            fork.join()

        @task
        def pool():
            class Shell:
                run = os.system

            with multiprocessing.get_context("fork").Pool(1) as forks:
                assert forks.map(os.system, ["env"]) == [Shell().run("true")]

        @task
        def no_filter():
            sys.executable = "/nowhere"
            os.system("echo still logged")
            try:
                print(Variable.get("api_key"))
            except OSError as error:
                print(error)

        pool(), no_filter()
        prints(), system(), early_program(), early_fork(), BashOperator(task_id="bash", bash_command="env; echo")
"""


def test_the_environment_and_processes_that_began_before_the_first_secret_are_masked(home):
    home.set(core__fernet_key=f"Zq9{'A' * 40}=")
    home.env["SHOP_URL"] = "postgresql://etl:Zq9-db@db/shop"
    home.run("variables", "set", "api_key", "Zq9-api")
    home.write("d.py", UNASKED)
    said = home.run("dags", "test", "d", exits=1)
    [run], instances = home.runs("d"), home.instances("d")
    logs = {name: home.log("d", run.run_id, name) for name in instances}
    assert "Zq9" not in "".join([*logs.values(), said.stdout, said.stderr])
    assert all("postgresql://etl:***@db/shop" in logs[name] for name in ("prints", "system", "bash", "pool"))
    assert [name for name, instance in instances.items() if instance.state != "success"] == ["prints"]
    assert "still logged\nThe process that masks secrets in the log did not start" in logs["no_filter"]
    assert "*** as bytes\nstraight to the file: True" in logs["prints"]
    assert "cat ***" in logs["early_program"] and "fork ***" in logs["early_fork"]
    assert instances["prints"].reason == "OSError: postgresql://etl:***@db/shop"
