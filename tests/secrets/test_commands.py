"""The values and file contents that are expected here came from Airflow 3.3."""

import json
import stat
import sys

import pytest
import yaml
from cryptography.fernet import Fernet

from tradewind.cli.old_spellings import modernise
from tradewind.config import secret_files
from tradewind.config.keys import Cipher
from tradewind.config.settings import Settings
from tradewind.model.errors import ConfigError, TradewindError

URI = "postgres://etl:p%40ss%2Fword@db.invalid:5433/sales?sslmode=require&api_key=k3y-value"
EXPORTED = {
    "conn_type": "postgres",
    "description": "Sales",
    "login": "etl",
    "password": "p@ss/word",
    "host": "db.invalid",
    "port": 5433,
    "schema": "sales",
    "extra": '{"sslmode": "require", "api_key": "k3y-value"}',
}
VARIABLES = {
    "text": "héllo",
    "number": 5,
    "tables": ["a", "b"],
    "settings": {"limit": 5},
    "noted": {"value": "x", "description": "why"},
    "nothing": None,
}
LOCAL_BACKEND = "airflow.secrets.local_filesystem.LocalFilesystemBackend"


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def saved(home, name, content):
    (home.out / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return home.out / name


def stored(home):
    with home.store.read() as transaction:
        secrets = transaction.secrets(Cipher(Settings(home.env)))
        return {each.key: each.value for each in secrets.variables()}, secrets.connections()


def test_variables_go_in_and_come_out(home):
    # Airflow turns the first into 1.1 on the way back, and drops the unit of the second.
    fragile = {"version": "1.10", "weight": {"value": 1, "unit": "kg"}}
    home.run("variables", "import", saved(home, "in.json", VARIABLES | fragile))
    values = {row["key"]: row["val"] for row in home.rows("variables", "list", "--show-values")}
    assert values == {
        "text": "héllo",
        "number": "5",
        "tables": '[\n  "a",\n  "b"\n]',
        "settings": '{\n  "limit": 5\n}',
        "noted": "x",
        "nothing": "null",
        "version": "1.10",
        "weight": '{\n  "value": 1,\n  "unit": "kg"\n}',
    }
    assert home.run("variables", "get", "settings", "--json").stdout == "{'limit': 5}\n"
    exported = saved(home, "out.json", "readable by all")
    home.run("variables", "export", exported)
    assert json.loads(exported.read_text()).items() >= VARIABLES.items()
    assert mode(exported) == 0o600
    home.run("variables", "delete", "weight")
    assert "Variable weight does not exist" in home.run("variables", "get", "weight", exits=1).stderr
    home.run("variables", "import", exported)
    assert stored(home)[0] == values


def test_an_import_is_all_or_nothing(home):
    home.run("variables", "set", "old", "-1")
    home.run("variables", "import", saved(home, "bad.json", {"new": "1", "x" * 300: "2"}), exits=1)
    both = saved(home, "both.env", "new=1\nold=2\n")
    assert "old" in home.run("variables", "import", both, "-a", "fail", exits=1).stderr
    home.run("connections", "import", saved(home, "bad.yaml", "good: http://h\nbad: {host: h}"), exits=1)
    assert stored(home) == ({"old": "-1"}, [])
    assert "Skipped, as they exist: old." in home.run("variables", "import", both, "-a", "skip").stderr
    assert stored(home)[0] == {"new": "1", "old": "-1"}


def test_connections_go_in_and_come_out(home):
    home.run("connections", "add", "db", "--conn-uri", URI, "--conn-description", "Sales")
    assert "already exists" in home.run("connections", "add", "db", "--conn-type", "http", exits=1).stderr
    [row] = home.rows("connections", "get", "db", "--show-values")
    assert (row["password"], row["port"], row["get_uri"]) == ("p@ss/word", "5433", URI)
    [row] = home.rows("connections", "list")
    assert row["extra_dejson"] == {"sslmode": "require", "api_key": "***"}
    assert row["get_uri"] == "postgres://etl:***@db.invalid:5433/sales?sslmode=require&api_key=***"
    assert row["password"] == "***"

    assert json.loads(home.run("connections", "export", "-").stdout) == {"db": EXPORTED}
    assert home.run("connections", "export", "-", "--file-format", "env").stdout == f"db={URI}\n"
    home.run("connections", "export", "c.yaml")
    assert yaml.safe_load((home.out / "c.yaml").read_text()) == {"db": EXPORTED}
    home.run("connections", "export", "c.env", "--serialization-format", "json")
    assert (home.out / "c.env").read_text() == f"db={json.dumps(EXPORTED)}\n"
    before = stored(home)
    home.run("connections", "delete", "db")
    home.run("connections", "import", "c.env")
    assert stored(home) == before
    changed = saved(home, "changed.env", "db=http://other.invalid")
    assert "--overwrite" in home.run("connections", "import", changed).stderr
    home.run("connections", "import", changed, "--overwrite")
    assert [each.host for each in stored(home)[1]] == ["other.invalid"]


def test_no_file_of_the_home_holds_a_secret_in_the_clear(home):
    home.run("connections", "add", "db", "--conn-uri", URI)
    home.run("variables", "set", "plain_name", "v4lue-of-variable")
    contents = b"".join(path.read_bytes() for path in home.root.rglob("*") if path.is_file())
    assert b"plain_name" in contents
    assert [each for each in (b"p@ss", b"p%40ss", b"k3y-value", b"v4lue-of") if each in contents] == []
    assert mode(home.state / "secret.key") == 0o600


def test_the_fernet_key_may_come_from_airflows_file_a_command_or_the_backend(airflow_home):
    home, key = airflow_home, Fernet.generate_key().decode()
    (home.root / "airflow.cfg").write_text(f"[core]\nfernet_key = {key}\n")
    home.run("variables", "set", "greeting", "hello")
    assert not (home.state / "secret.key").exists()
    (home.root / "airflow.cfg").write_text(f"[core]\nfernet_key = {Fernet.generate_key().decode()}\n")
    assert "key that is not here" in home.run("variables", "get", "greeting", exits=1).stderr

    by_command = home.env | {"AIRFLOW__CORE__FERNET_KEY_CMD": f"echo {key}"}
    assert Fernet(key).decrypt(Cipher(Settings(by_command)).seal("text")) == b"text"
    with pytest.raises(ConfigError, match="fernet_key_cmd exited with code 3"):
        Cipher(
            Settings(home.env | {"AIRFLOW__CORE__FERNET_KEY_CMD": f"{sys.executable} -Sc 'raise SystemExit(3)'"})
        ).seal("")

    configs = saved(home, "configs.json", {"the_key": key})
    home.set(secrets__backend=LOCAL_BACKEND, secrets__backend_kwargs=json.dumps({"configs_file_path": str(configs)}))
    home.set(core__fernet_key_secret="the_key")
    assert home.rows("variables", "list", "--show-values") == [{"key": "greeting", "val": "hello"}]


def test_get_looks_where_a_task_would(home):
    home.env |= {"AIRFLOW_VAR_NAME": "environment", "AIRFLOW_CONN_DB": "http://environment.invalid"}
    assert "AIRFLOW_VAR_NAME" in home.run("variables", "set", "name", "store").stderr
    assert home.run("variables", "get", "name").stdout == "environment\n"
    files = {
        "variables_file_path": str(saved(home, "v.yaml", "name: backend")),
        "connections_file_path": str(saved(home, "c.env", f"db={URI}")),
    }
    home.set(secrets__backend=LOCAL_BACKEND, secrets__backend_kwargs=json.dumps(files))
    assert home.run("variables", "get", "name").stdout == "backend\n"
    [row] = home.rows("connections", "get", "db")
    assert (row["host"], row["password"]) == ("db.invalid", "***")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("variables -s my_key my_value", "variables set my_key my_value"),
        ("variables -j --get my_key -d 5", "variables get -j my_key -d 5"),
        ("variables -x my_key", "variables delete my_key"),
        ("connections -a --conn_id my_db --conn_uri=a_b://h", "connections add my_db --conn-uri=a_b://h"),
        ("connections --conn_id=my_db -d", "connections delete my_db"),
        ("variables set -s value", "variables set -s value"),
        ("connections -h", "connections -h"),
    ],
)
def test_airflow_1s_flags_become_commands(old, new):
    assert modernise(old.split()) == new.split()


def test_yaml_keeps_digits_as_they_were_typed(tmp_path):
    (tmp_path / "v.yaml").write_text(
        "pin: 012345\nat: 12:30\nversion: 1.10\nday: 2024-01-01\nno: 5\nbase: &b {a: 1}\nmore: {<<: *b, a: 2}"
    )
    assert secret_files.read_entries(str(tmp_path / "v.yaml")) == {
        "pin": "012345",
        "at": "12:30",
        "version": "1.10",
        "day": "2024-01-01",
        "no": 5,
        "base": {"a": 1},
        "more": {"a": 2},
    }


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("v.json", '{"a": "hunter2", "a": 2}', "'a' twice"),
        ("v.yaml", "a: hunter2\na: 2", "'a' twice"),
        ("v.env", "a=1\nhunter2", "line 2"),
        ("v.yaml", "a: 1\nb: 'hunter2", "line 2"),
        ("v.yaml", "a: !!python/name:os.getcwd hunter2", "not valid YAML"),
        ("v.yaml", "a: &a [*a]", "nested more than 100 levels"),
        ("v.json", '["hunter2"]', "one mapping"),
    ],
)
def test_a_bad_file_is_refused_without_showing_a_value(tmp_path, name, content, problem):
    (tmp_path / name).write_text(content)
    with pytest.raises(TradewindError, match=problem) as refusal:
        secret_files.read_entries(str(tmp_path / name))
    assert "hunter2" not in str(refusal.value)
