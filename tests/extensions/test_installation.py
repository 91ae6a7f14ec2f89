"""Plugins, policies and zips under a scheduler."""

import asyncio
import os
import signal
import textwrap
import zipfile

from tests.support.home import wait_until
from tradewind.config.settings import Settings
from tradewind.model.states import Dialect
from tradewind.scheduler.parents import Parents
from tradewind.scheduler.parser import Parser

OLD_PLUGIN = """
    import os
    from airflow.models import BaseOperator
    from airflow.plugins_manager import AirflowPlugin

    class Greet(BaseOperator):
        def execute(self, context):
            pass

    def word():
        return "first"

    class Old(AirflowPlugin):
        name = "old"
        operators, macros, listeners = [Greet], [word], [os]

        @classmethod
        def on_load(cls):
            with open(os.environ["OUT"] + "/loads", "a") as file:
                print(os.environ.get("AIRFLOW_CTX_DAG_ID"), file=file)
"""


def save(home, name, source):
    (home.root / name).parent.mkdir(exist_ok=True)
    (home.root / name).write_text(textwrap.dedent(source))


def once(dag_id, command, head=""):
    return (
        f"from datetime import datetime\nfrom airflow import DAG\nfrom airflow.operators.bash import BashOperator\n"
        f"{head}\n"
        f"with DAG({dag_id!r}, schedule_interval='@once', start_date=datetime(2024, 1, 1),"
        " is_paused_upon_creation=False):\n"
        f"    BashOperator(task_id='t', bash_command={command!r})\n"
    )


def state_of(home, dag_id):
    return home.finished_runs(dag_id)[0].state


def error_in(home, name):
    with home.store.read() as transaction:
        return next((file.error for file in transaction.dags.files() if file.path.endswith(name)), None)


def test_a_plugin_is_loaded_only_by_what_uses_it(home):
    save(home, "plugins/a_broken.py", "raise OSError('no such thing')  # offers `lost`")
    save(home, "plugins/ancient.py", OLD_PLUGIN)
    imports = (
        "from airflow.operators.old import Greet\nfrom airflow.operators import Greet as Same\nassert Greet is Same"
    )
    home.write("imports.py", once("imports", "true", imports))
    home.write("macro.py", once("macro", "echo {{ macros.old.word() }} >> $OUT/words"))
    home.write("plain.py", once("plain", "true"))
    home.write("lost.py", once("lost", "echo {{ macros.lost.f() }}"))
    scheduler = home.start_scheduler()
    assert [state_of(home, name) for name in ("imports", "macro", "plain", "lost")] == [*["success"] * 3, "failed"]
    assert "a_broken.py does not load" in home.instances("lost")["t"].reason
    # A macro that is not found is looked for in every plugin.
    assert set(home.lines("loads")) == {"None", "macro", "lost"}
    wait_until(lambda: "listeners of the plugin old are NEVER CALLED" in scheduler.output.read_text())

    save(home, "plugins/ancient.py", OLD_PLUGIN.replace("first", "later"))
    home.write("again.py", once("again", "echo {{ macros.old.word() }} >> $OUT/words"))
    home.finished_runs("again")
    assert home.lines("words") == ["first", "later"]
    [row] = home.rows("plugins", exits=1)
    assert (row["name"], row["macros"], row["no_effect"]) == ("old", ["ancient.word"], ["listeners: os"])


def test_an_installed_package_offers_a_plugin(home):
    save(home, "site/ancient.py", OLD_PLUGIN)
    save(home, "site/ancient-1.dist-info/METADATA", "Name: ancient\nVersion: 1\n")
    save(home, "site/ancient-1.dist-info/entry_points.txt", "[airflow.plugins]\nold = ancient:Old\n")
    home.env["PYTHONPATH"] = str(home.root / "site")
    home.write("macro.py", once("macro", "echo got-$(echo {{ macros.old.word() }})"))
    assert "got-first" in home.run("tasks", "test", "macro", "t").stdout


def test_zips_and_policies_are_watched(home):
    def pack(dag_id):
        with zipfile.ZipFile(home.out / "draft.zip", "w") as archive:
            archive.writestr("inner.py", once("NAME", "true", "from shelf import NAME").replace("'NAME'", "NAME"))
            archive.writestr("shelf/__init__.py", f"NAME = {dag_id!r}")
        (home.out / "draft.zip").replace(home.dags / "bundle.zip")

    pack("one")
    home.write("slow.py", "import airflow, time  # dag\ntime.sleep(1)")
    home.start_scheduler()
    assert state_of(home, "one") == "success"
    policies = """
        def get_dagbag_import_timeout(path):
            return 0.2 if path.endswith("slow.py") else 30

        def policy(task):
            task.pool_slots = 2

        def task_instance_mutation_hook(ti):
            ti.queue = "any"
            if ti.dag_id == "three":
                ti.pool = "other"
    """
    save(home, "config/airflow_local_settings.py", policies)
    assert "still running after 0.2 s" in wait_until(lambda: error_in(home, "slow.py"))
    pack("two")
    assert (state_of(home, "two"), home.instances("two")["t"].pool_slots) == ("success", 2)
    pack("three")
    assert state_of(home, "three") == "failed"
    assert "task_instance_mutation_hook sets `pool`" in home.instances("three")["t"].reason


def test_a_parse_is_tried_again_if_its_parent_dies_before_it_forks(home, monkeypatch):
    monkeypatch.setenv("TRADEWIND_HOME", str(home.root))
    settings = Settings(os.environ)
    settings.home.create()
    path = home.write("plain.py", once("plain", "true"))

    async def parse():
        parents = Parents(settings)
        try:
            pid = parents._parent(frozenset())._process.pid
            os.kill(pid, signal.SIGSTOP)
            asyncio.get_running_loop().call_soon(os.kill, pid, signal.SIGKILL)
            return await Parser(home.store, settings).parse(str(path), Dialect.AIRFLOW_2, parents)
        finally:
            parents.close()

    parsed = asyncio.run(parse())
    assert (parsed.file.error, len(parsed.dags)) == (None, 1)


def test_a_trigger_in_a_zip_resumes_its_task(home):
    trigger = """
        import asyncio
        from airflow.triggers.base import BaseTrigger, TriggerEvent

        class Slow(BaseTrigger):
            def serialize(self):
                return "shelf.Slow", {}

            async def run(self):
                await asyncio.sleep(0.2)
                yield TriggerEvent("back")
    """
    dag = """
        from airflow.sdk import DAG, BaseOperator
        from shelf import Slow

        class Waits(BaseOperator):
            def execute(self, context):
                self.defer(trigger=Slow(), method_name="resume")

            def resume(self, context, event):
                print("resumed:", event)

        with DAG("waits"):
            Waits(task_id="t")
    """
    with zipfile.ZipFile(home.dags / "bundle.zip", "w") as archive:
        archive.writestr("shelf/__init__.py", textwrap.dedent(trigger))
        archive.writestr("waits.py", textwrap.dedent(dag))
    assert "resumed: back" in home.run("dags", "test", "waits").stdout
