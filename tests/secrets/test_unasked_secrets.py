"""Secrets that a task has not asked for: those that come by XCom, and those of its environment."""

import json
import random

from tradewind.authoring.mask_filter import covered_spans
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
