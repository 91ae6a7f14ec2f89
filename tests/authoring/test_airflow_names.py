import importlib
import importlib.util
import os
import subprocess
import sys
import textwrap

import pytest

import tradewind
from tradewind.airflow_names import hook
from tradewind.airflow_names.table import NAMES


@pytest.fixture(autouse=True)
def installed():
    hook.install()


def python(source, path=""):
    command = [sys.executable, "-c", textwrap.dedent(source)]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(path)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.parametrize("module", NAMES)
def test_every_name_in_the_table_is_served(module):
    served = importlib.import_module(module)
    assert [name for name in NAMES[module] if getattr(served, name) is None] == []


def test_one_class_is_behind_the_paths_of_every_era():
    paths = ["operators", "operators.bash_operator", "operators.bash", "providers.standard.operators.bash"]
    assert {importlib.import_module(f"airflow.{path}").BashOperator for path in paths} == {tradewind.BashOperator}


def test_a_missing_name_raises_what_fallbacks_expect():
    import airflow.models

    with pytest.raises(ImportError, match=r"no airflow.models.BaseOperater. Did you mean 'BaseOperator'"):
        from airflow.models import BaseOperater  # noqa: F401
    with pytest.raises(ModuleNotFoundError, match=r"Tradewind has no module airflow\.www"):
        import airflow.www
    assert not hasattr(airflow.models, "DagPickle")
    assert importlib.util.find_spec("airflow.www") is None


def test_an_installed_airflow_gives_only_its_providers(tmp_path):
    files = {
        "__init__.py": "raise SystemExit('the real one')",
        "jobs.py": "",
        "providers/standard/__init__.py": "raise SystemExit('the real one')",
        "providers/common/shop/__init__.py": "from airflow.sdk import BaseOperator\nclass Shop(BaseOperator): pass",
    }
    for name, text in files.items():
        (tmp_path / "airflow" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "airflow" / name).write_text(text)
    source = """
        import importlib.util, tradewind.as_airflow, airflow
        from airflow.providers.common.shop import Shop
        from airflow.providers.standard.operators.bash import BashOperator
        print(airflow.__version__[:3], issubclass(Shop, tradewind.BaseOperator), BashOperator.__module__)
        print(importlib.util.find_spec("airflow.jobs"))
    """
    assert python(source, tmp_path) == ["3.3", "True", "tradewind.operators.bash", "None"]


def test_importing_the_package_is_light():
    assert python("import sys, tradewind; print(*[m for m in sys.modules if 'tradewind' in m])") == ["tradewind"]


def test_every_native_name_is_there():
    assert [name for name in tradewind.__all__ if not callable(getattr(tradewind, name))] == []


def test_preloading_leaves_nothing_behind():
    source = """
        import os, sys, threading
        from tradewind.airflow_names import hook
        before = set(os.listdir("/dev/fd")), dict(os.environ)
        hook.preload()
        from tradewind.worker.rehearsal import rehearse_in_full
        rehearse_in_full()
        from airflow import DAG
        print(before == (set(os.listdir("/dev/fd")), dict(os.environ)), threading.active_count())
        print(DAG("d").file_dialect, "sqlalchemy" in sys.modules, "jsonschema" in sys.modules)
    """
    assert python(source) == ["True", "1", "None", "False", "False"]


def test_settings_as_files_read_them(configure, tmp_path):
    (tmp_path / "tradewind.cfg").write_text("[shop]\nlimit = 5\nlive = true")
    configure(core__default_timezone="Asia/Seoul", shop__region="kr")
    from airflow.configuration import conf
    from airflow.exceptions import AirflowConfigException
    from airflow.settings import DAGS_FOLDER, TIMEZONE
    from airflow.utils import timezone

    assert TIMEZONE.name == "Asia/Seoul"
    assert timezone.datetime(2024, 1, 1).isoformat() == "2024-01-01T00:00:00+09:00"
    assert DAGS_FOLDER == conf.get("core", "DAGS_FOLDER") == str(tmp_path / "dags")
    assert (conf.getint("shop", "limit"), conf.getboolean("shop", "live")) == (5, True)
    assert conf.getsection("shop") == {"limit": "5", "live": "true", "region": "kr"}
    assert conf.get("shop", "absent", fallback=None) is None
    with pytest.raises(AirflowConfigException, match=r"\[shop\] absent is not set"):
        conf.get("shop", "absent")


def test_settings_as_a_dict_hide_secrets_unless_asked(configure, tmp_path):
    (tmp_path / "tradewind.cfg").write_text("[shop]\nlimit = 5\napi_key = hunter2222")
    configure(shop__url="https://me:hunter3333@shop.example")
    from airflow.configuration import conf

    assert conf.as_dict()["shop"] == {"limit": "5", "api_key": "< hidden >", "url": "< hidden >"}
    shown = conf.as_dict(display_source=True, display_sensitive=True)
    assert shown["shop"]["api_key"] == ("hunter2222", "tradewind.cfg")
    assert shown["shop"]["url"][1] == "env var"
    assert shown["core"]["parallelism"] == ("32", "default")


@pytest.mark.parametrize("package", ["airflow.decorators", "airflow.sdk.definitions.decorators"])
def test_the_module_task_group_does_not_hide_the_decorator(package):
    module = importlib.import_module(f"{package}.task_group")
    assert importlib.import_module(package).task_group is module.task_group is tradewind.task_group


def test_common_compat_is_served_where_it_is_not_installed():
    source = """
        import importlib, tradewind.as_airflow
        from tradewind.airflow_names.stand_ins import STAND_INS
        from airflow.providers.common.compat.sdk import DAG, timezone
        for module, names in STAND_INS.items():
            assert all(getattr(importlib.import_module(module), name) is not None for name in names)
        print(DAG.__module__, timezone.datetime(2024, 3, 1).isoformat())
        print(importlib.util.find_spec("airflow.providers.common.sql"))
    """
    assert python(source) == ["tradewind.authoring.dag", "2024-03-01T00:00:00+00:00", "None"]


def test_installed_examples_and_an_installed_common_compat_are_the_ones_imported(tmp_path):
    for package in ("example_dags", "providers/common/compat", "providers/common/compat/sdk"):
        (tmp_path / "airflow" / package).mkdir(parents=True)
        (tmp_path / "airflow" / package / "__init__.py").write_text("DAG = 'installed'")
    source = """
        import tradewind.as_airflow
        from airflow import example_dags
        from airflow.providers.common.compat import sdk
        print(example_dags.DAG, sdk.DAG)
    """
    assert python(source, tmp_path) == ["installed", "installed"]


@pytest.mark.parametrize(
    ("statement", "advice"),
    [
        ("from airflow.jobs.job import Job", "tradewind jobs check"),
        ("from airflow.utils.log.file_task_handler import FileTaskHandler", "tradewind tasks logs"),
        ("from airflow.contrib.operators.sqoop_operator import SqoopOperator", "retired its provider"),
        ("from airflow.contrib.operators.shop_operator import ShopOperator", "install that provider"),
    ],
)
def test_a_part_that_we_lack_says_what_to_use(statement, advice):
    with pytest.raises(ImportError, match=advice):
        exec(statement)


def test_a_listener_can_be_defined():
    from airflow.listeners import hookimpl

    assert hookimpl(len) is hookimpl(tryfirst=True)(len) is len
