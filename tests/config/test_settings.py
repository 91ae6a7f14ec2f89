import re
from pathlib import Path

import pytest

from tradewind.config.airflow_home import AirflowHome
from tradewind.config.home import Home
from tradewind.config.settings import READ_WHERE_USED, Settings
from tradewind.config.sources import save_setting
from tradewind.model.errors import ConfigError


@pytest.fixture
def settings(tmp_path):
    def read(ours=None, airflows=None, **environ):
        for name, text in (("tradewind.cfg", ours), ("airflow.cfg", airflows)):
            if text is not None:
                (tmp_path / name).write_text(text)
        return Settings({"TRADEWIND_HOME": str(tmp_path), **environ})

    return read


def test_precedence(settings):
    assert settings().parallelism == 32
    assert settings(airflows="[core]\nparallelism = 4").parallelism == 4
    assert settings(ours="[core]\nparallelism = 3").parallelism == 3
    assert settings(AIRFLOW__CORE__PARALLELISM="2").parallelism == 2
    assert settings(AIRFLOW__CORE__PARALLELISM="2", TRADEWIND__CORE__PARALLELISM="1").parallelism == 1


def test_an_older_name_keeps_the_precedence_of_its_source(settings):
    both = "[core]\nmax_active_tasks_per_dag = 16\ndag_concurrency = 8"
    assert settings(airflows=both).max_active_tasks_per_dag == 16
    assert settings(AIRFLOW__CORE__DAG_CONCURRENCY="4").max_active_tasks_per_dag == 4


def test_airflow_config_names_airflows_file(settings, tmp_path):
    (tmp_path / "elsewhere.cfg").write_text("[core]\nparallelism = 5")
    assert settings(AIRFLOW_CONFIG=str(tmp_path / "elsewhere.cfg")).parallelism == 5


@pytest.mark.parametrize("value", ["flows", "./flows  # ours", '"flows"', "'flows' ; ours", "flows\r\n"])
def test_a_value_as_people_write_it(settings, tmp_path, value):
    assert settings(f"\ufeff[Core]\nDags_Folder: {value}").dags_folder == tmp_path / "flows"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("parallelism = 4", "line 1: put a section"),
        ("[core]\nparallelism", "line 2: write a setting"),
        ("[core]\nparallelism = many", "Write a whole number"),
        ("[core]\ndefault_timezone = Asia/Tokio", "Did you mean 'Asia/Tokyo'"),
        ("[core]\ndags_folder = flows\n  parallelism = 4", "runs on into the next line"),
    ],
)
def test_a_bad_setting_names_its_file_and_cause(settings, text, cause):
    with pytest.raises(ConfigError, match=f"tradewind.cfg.*{cause}"):
        settings(text)


def test_misspelt_keys_are_pointed_out_and_a_dags_own_are_not(settings):
    text = "[core]\nparalelism = 1\nparsing_processes = 1\n[databse]\nurl = x\n[billing]\nurl = y"
    warnings = settings(text, TRADEWIND__CORE__DAG_FOLDER="x").misspelt_keys()
    assert [warning.split("'")[-2] for warning in warnings] == [
        "core.parallelism",
        "dag_processor.parsing_processes",
        "database.url",
        "core.dags_folder",
    ]


@pytest.mark.parametrize(
    "text", ["# mine\n[core]\n  parallelism = 4\n", "[core]\nparallelism = 4 # mine\nairflow_version = 2"]
)
def test_saving_a_setting_keeps_the_rest(settings, tmp_path, text):
    save_setting(settings(text).home, "core", "airflow_version", "3")
    assert (settings().airflow_version, settings().parallelism) == ("3", 4)
    assert "# mine" in (tmp_path / "tradewind.cfg").read_text()


@pytest.mark.parametrize(
    ("text", "dialect"),
    [("[webserver]\nweb_server_port = 8080", "2"), ("[dag_processor]\ndag_bundle_config_list = []", "3"), ("", None)],
)
def test_airflows_file_shows_its_version(settings, text, dialect):
    assert AirflowHome(settings(airflows=text)).dialect == dialect


def test_a_home_keeps_its_layout_whichever_variable_names_it(tmp_path):
    assert Home.locate({"TRADEWIND_HOME": str(tmp_path)}).state == tmp_path
    beside = Home.locate({"AIRFLOW_HOME": str(tmp_path)})
    assert beside.state == tmp_path / "tradewind"
    beside.create()
    assert Home.locate({"TRADEWIND_HOME": str(tmp_path)}) == beside


def test_every_setting_is_in_the_docs(settings):
    page = (Path(__file__).parents[2] / "docs" / "settings.md").read_text()
    assert {*settings().given, *READ_WHERE_USED} - set(re.findall(r"`(\w+\.\w+)`", page)) == set()
