import os
import subprocess
import sys
import zipfile

import pytest

from tradewind.operators.isolation.environments import prepare_virtualenv

HEAD = """
    import sys
    from airflow import DAG
    from airflow.decorators import task

    with DAG("d"):
"""


@pytest.fixture
def index(tmp_path, monkeypatch):
    """The URL of an index with one package. The installer is left with no other source."""
    folder = tmp_path / "index" / "tiny"
    folder.mkdir(parents=True)
    with zipfile.ZipFile(folder / "tiny-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "ANSWER = 42")
        wheel.writestr("tiny-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n")
        wheel.writestr("tiny-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("tiny-1.0.dist-info/RECORD", "")
    (folder / "index.html").write_text('<a href="tiny-1.0-py3-none-any.whl">tiny-1.0-py3-none-any.whl</a>')
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
    return folder.parent.as_uri()


def test_requirements_are_installed_once_into_a_cached_environment(load, runtime, tmp_path, index, monkeypatch):
    for name in ("PYTHONVIRTUALENVOPERATOR.CACHE_KEY", "PYTHON_VIRTUALENV_OPERATOR_CACHE_KEY"):
        monkeypatch.setenv(f"AIRFLOW_VAR_{name}", "1")
    (tmp_path / "needs.txt").write_text("# A comment\ntiny=={{ 1.0 }}\n")
    dag = load(f"""{HEAD}
        @task.virtualenv(
            requirements="needs.txt", index_urls={index!r}, system_site_packages=False, pip_install_options=["-q"],
            venv_cache_path={str(tmp_path / "cache")!r},
        )
        def use(logical_date):
            import importlib.util, tiny
            return [tiny.ANSWER, importlib.util.find_spec("pendulum"), repr(logical_date)]
        use()
    """)
    expected = {"use": [42, None, "datetime.datetime(2024, 3, 1, 0, 0, tzinfo=datetime.timezone.utc)"]}
    assert runtime.results(dag) == expected
    (tmp_path / "index").rename(tmp_path / "gone")
    assert runtime.results(dag) == expected

    [mark] = tmp_path.glob("cache/*/tradewind-complete")
    mark.unlink()
    assert "Installing the requirements failed" in runtime.execute(dag, "use").reason


def test_a_shared_environment_has_our_packages_and_the_dag_folder(load, runtime, tmp_path):
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags" / "beside.py").write_text("NAME = 'beside'")
    dag = load(f"""{HEAD}
        @task.virtualenv(serializer="cloudpickle")
        def use(double, **context):
            import beside
            from airflow.macros import ds_add
            run, day = context["dag_run"], ds_add(context["ds"], 1)
            return [sys.prefix, double(4), beside.NAME, day, run.run_type, run.logical_date.add(days=1).day]
        use(eval("lambda number: number * 2", {{}}))
    """)
    prefix, *rest = runtime.results(dag)["use"]
    assert rest == [8, "beside", "2024-03-02", "scheduled", 2]
    assert prefix != sys.prefix and not os.path.exists(prefix)


def test_a_failure_points_at_the_line_in_the_dag_file(load, runtime, caplog):
    caplog.set_level("INFO")
    dag = load(f"""{HEAD}
        @task.external_python(
            python=sys.executable, inherit_env=False, env_vars={{"ONLY": "this"}},
        )
        def breaks():
            raise KeyError(os.environ["ONLY"], os.environ.get("TRADEWIND_HOME"))
        breaks()
    """)
    assert runtime.execute(dag, "breaks").reason.endswith("exited with code 1. KeyError: ('this', None)")
    assert 'dag_file.py", line 12, in breaks' in caplog.text


def test_a_string_at_the_margin_and_a_date_in_a_zone_come_back_whole(load, runtime):
    dag = load(
        "import sys\nfrom airflow import DAG\nfrom airflow.decorators import task\nwith DAG('d'):\n"
        "    @task.external_python(sys.executable)\n"
        "    async def use():\n"
        "        import pendulum\n"
        "        return ['''a\nb''', pendulum.datetime(2024, 3, 1, tz='Asia/Seoul')]\n"
        "    use()\n"
    )
    text, moment = runtime.results(dag)["use"]
    assert (text, moment.isoformat(), moment.timezone_name) == ("a\nb", "2024-03-01T00:00:00+09:00", "Asia/Seoul")


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ("def use(value, macros): pass", "needs `macros`, which cannot be sent"),
        ("def use(value): pass", "cannot be sent to the other Python with pickle"),
    ],
)
def test_what_cannot_be_sent_is_named(load, runtime, definition, message):
    dag = load(f"""{HEAD}
        @task.external_python(python=sys.executable)
        {definition}
        use(lambda: None)
    """)
    assert message in runtime.execute(dag, "use").reason


def test_prepare_virtualenv_installs_a_file_of_requirements(tmp_path, index):
    needs = tmp_path / "my needs.txt"
    needs.write_text("tiny==1.0\n")
    python = prepare_virtualenv(str(tmp_path / "env"), sys.executable, False, None, str(needs), index_urls=[index])
    assert subprocess.check_output([python, "-c", "import tiny; print(tiny.ANSWER)"], text=True) == "42\n"
