"""Secrets that a task has not asked for: those that come by XCom, and those of its environment."""

import json
import random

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
