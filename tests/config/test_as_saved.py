"""Files as people save them give what a clean file gives, or a refusal that names the cause."""

import pytest

from tradewind.authoring.configuration import conf
from tradewind.authoring.results import _max_map_length
from tradewind.cli.common import json_object
from tradewind.config import secret_files
from tradewind.config.sensitive import Sensitivity
from tradewind.config.settings import current_settings
from tradewind.model.errors import TradewindError
from tradewind.model.secrets import VariableRecord
from tradewind.services.variables import export_variables

SPELLINGS = ["{}", "{}  ", "{}  # checked by ann@example.com", '"{}"', "'{}' # checked"]


@pytest.fixture
def settings_file(tmp_path, monkeypatch):
    monkeypatch.setenv("TRADEWIND_HOME", str(tmp_path))
    current_settings.cache_clear()
    yield tmp_path / "tradewind.cfg"
    current_settings.cache_clear()


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_settings_that_are_read_where_they_are_used(settings_file, spelling):
    text = "[core]\nsensitive_var_conn_names = {}\nmax_map_length = {}\n[smtp]\nsmtp_host = {}\n[mine]\nroom = 'a' #1\n"
    settings_file.write_text(text.format(*map(spelling.format, ["iban,pin", "5000", "mail"])))
    assert Sensitivity(current_settings()).is_sensitive("card_pin")
    assert (_max_map_length(), conf.get("smtp", "smtp_host"), conf.get("mine", "room")) == (5000, "mail", "'a' #1")


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("value", ["mysql://u:p@h/sales", '{"conn_type": "mysql", "schema": "sales"}'])
def test_a_connection_in_an_env_file(tmp_path, spelling, value):
    (tmp_path / "c.env").write_text(f"db={spelling.format(value)}\n")
    assert secret_files.read_connections(str(tmp_path / "c.env"))["db"].schema == "sales"


def test_a_password_in_an_env_file_is_not_taken_for_a_comment(tmp_path):
    (tmp_path / "c.env").write_text("db=mysql://u:12 #34@h/sales\n")
    with pytest.raises(TradewindError, match="Percent-encode"):
        secret_files.read_connections(str(tmp_path / "c.env"))


def test_a_variable_that_an_env_file_gives_in_two_ways_is_refused(home):
    plain = ["a#b", "it's", '{"room": "a #1"}', ""]
    values = [*plain, *(spelling.format("1") for spelling in SPELLINGS[1:])]
    (home.out / "v.env").write_text("".join(f"v{n}={value}\n" for n, value in enumerate(values)))
    refusal = home.run("variables", "import", "v.env", exits=1).stderr
    assert "the value of v4, v5, v6 and v7." in refusal
    assert "Nothing was imported" in refusal
    with pytest.raises(TradewindError, match=r"the value of v\. .* Export to \.json"):
        export_variables([VariableRecord("v", '"1"')], "env")


def test_a_conf_from_a_file_that_windows_saved():
    assert json_object('\ufeff{\r\n  "a": 1\r\n}\r', "--conf") == {"a": 1}


def test_a_template_in_yaml_is_not_taken_for_a_mapping(tmp_path):
    (tmp_path / "v.yaml").write_text("a: 1\nday: {{ ds }}\n")
    with pytest.raises(TradewindError, match=r"line 2 .* Put it in quotes"):
        secret_files.read_entries(str(tmp_path / "v.yaml"))
