"""A backend that is out of order ends the search, and one that only lacks or denies a name does not."""

import urllib.error

import pytest
import requests
from botocore.exceptions import ClientError, EndpointConnectionError, NoCredentialsError

from tradewind.authoring.connections import Connection
from tradewind.authoring.exceptions import AirflowNotFoundException
from tradewind.authoring.secret_lookup import SecretsBackendError, asking_first
from tradewind.authoring.secrets_backends import BaseSecretsBackend
from tradewind.authoring.variables import Variable


class Raising(BaseSecretsBackend):
    def __init__(self, error):
        self.error = error

    def get_variable(self, key):
        raise self.error

    def get_conn_value(self, conn_id):
        raise self.error


def aws(code, operation="GetSecretValue"):
    return ClientError({"Error": {"Code": code}}, operation)


def vault(kind, path):
    return type(kind, (Exception,), {"__module__": "hvac.exceptions", "url": f"https://vault/v1/{path}"})()


def http(status, path):
    response = requests.Response()
    response.status_code, response.request = status, requests.Request(url=f"https://safe/{path}")
    return requests.HTTPError(response=response)


@pytest.fixture(autouse=True)
def later_places(monkeypatch):
    monkeypatch.setenv("AIRFLOW_VAR_SHOP_DB", "later")
    monkeypatch.setenv("AIRFLOW_CONN_SHOP_DB", "postgres://later")


@pytest.mark.parametrize(
    "error",
    [
        *(ConnectionRefusedError(), TimeoutError(), RuntimeError("shop_db"), KeyError("VAULT_TOKEN")),
        *(FileNotFoundError(2, "", "/not/mounted/shop_db"), FileNotFoundError(2, "", "/variables.json")),
        *(PermissionError(13, "", "/shop_db"), AirflowNotFoundException("The conn_id `vault` isn't defined")),
        *(NoCredentialsError(), EndpointConnectionError(endpoint_url="shop_db"), aws("ThrottlingException")),
        *(aws("ExpiredTokenException"), aws("AccessDenied", "AssumeRole")),
        *(vault("VaultDown", "kv/shop_db"), vault("Forbidden", "auth/shop_db/login")),
        *(http(503, "shop_db"), http(429, "shop_db"), http(401, "shop_db"), http(403, "token")),
    ],
    ids=repr,
)
def test_an_outage_gives_no_default_and_no_later_value(error):
    with asking_first(Raising(error)):
        for look_up in (lambda: Variable.get("shop_db", "default"), lambda: Connection.get("shop_db")):
            with pytest.raises(SecretsBackendError, match=f"Raising failed with {type(error).__name__}.*'shop_db'"):
                look_up()


@pytest.mark.parametrize(
    "error",
    [
        *(NotImplementedError(), KeyError("variables/SHOP_DB"), FileNotFoundError(2, "", "/shop_db.txt")),
        *(aws("AccessDeniedException"), aws("ValidationException", "GetParameter")),
        *(vault("Forbidden", "kv/data/shop_db"), http(403, "secrets/airflow-shop-db/"), http(400, "get?key=shop_db")),
        *(urllib.error.HTTPError("https://safe/shop_db", 404, "", None, None), AirflowNotFoundException("No shop_db.")),
    ],
    ids=repr,
)
def test_a_name_that_is_absent_denied_or_malformed_is_looked_for_further(error):
    with asking_first(Raising(error)):
        assert Variable.get("shop_db") == Connection.get("shop_db").host == "later"


def test_a_backend_can_look_up_its_own_credentials():
    class LogsIn(BaseSecretsBackend):
        def get_variable(self, key):
            login = Variable.get("shop_db")
            return f"as {login}" if key == "colour" else None

    with asking_first(LogsIn()):
        assert Variable.get("colour") == "as later"


def test_a_task_outlasts_an_outage_by_its_retries(home):
    path = home.out / "variables.json"
    home.run("variables", "set", "region", "stale")
    home.set(
        secrets__backend="airflow.secrets.local_filesystem.LocalFilesystemBackend",
        secrets__backend_kwargs=f'{{"variables_file_path": "{path}"}}',
    )
    source = f"""
    import pathlib
    from airflow.sdk import DAG, Variable, task

    with DAG("d", schedule=None):
        @task(retries=1, retry_delay=0)
        def read(ti):
            Variable.set("begun", "yes")
            if ti.try_number == 2:
                pathlib.Path("{path}").write_text('{{"region": "fresh"}}')
            print("region is", Variable.get("region", default="none"))

        read()
    """
    home.write("d.py", source)
    said = home.run("dags", "test", "d").stdout
    assert "region is fresh" in said and "stale" not in said and "the variable 'region' is not known" in said
