"""Each page's commands and code, run in the order in which it gives them."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.docs.blocks import PAGES, ROOT, blocks_of
from tests.docs.exceptions import is_only_parsed
from tests.docs.reader import Reader
from tests.migrate.recorded import Recorded
from tests.support.home import wait_until
from tests.support.web import http_client

STORIES = ROOT / "tests/stories/dags"
FOLLOWED = {}


def follows(page):
    def register(test):
        FOLLOWED[test.__name__] = page
        return test

    return register


@pytest.fixture
def reader(request, tmp_path):
    reader = Reader(FOLLOWED[request.node.name], tmp_path)
    yield reader
    reader.home.close()
    assert reader.unread == []


@pytest.mark.parametrize("page", sorted(PAGES))
def test_each_block_is_run_or_is_a_listed_exception(page):
    to_run = [block.text for block in blocks_of(page) if block.is_code and not is_only_parsed(block)]
    assert page in FOLLOWED.values() or not to_run, "follow the page here, or list its blocks in exceptions.py"


@follows("README.md")
def test_readme(reader):
    reader.follow()


@follows("quickstart.md")
def test_quickstart(reader):
    reader.follow(until="$ tradewind connections add", failing="tradewind dags backfill")
    reader.follow()
    assert [run.state for run in reader.home.finished_runs("report", 4)] == ["success"] * 4


@follows("migrating.md")
def test_migrating(reader):
    Recorded(airflow := reader.folder / "airflow", 2)
    reader.stand_in("airflow", "exit 0")
    reader.own_words["sales"] = "daily"
    # The recorded DAGs have time traps.
    reader.follow(failing="tradewind check")
    assert "daily" in (reader.home.root / "hand_back_to_airflow.py").read_text()
    assert (airflow / "tradewind/tradewind.db").exists()


@follows("crontab.md")
def test_crontab(reader):
    [table] = [block.text for block in blocks_of(reader.page) if block.language == "text"]
    reader.stand_in("crontab", f"""[ "$1" = -e ] || cat <<'END'\n{table}END""")
    reader.own_words["import-crontab"] = "import-crontab --timezone Europe/Berlin"
    shown = reader.take("from tradewind")
    reader.follow()
    written = (reader.home.dags / "cron_backup.py").read_text().splitlines()
    assert [line for line in written if not line.strip().startswith(("#", "user="))] == shown.text.splitlines()


@follows("scheduling.md")
def test_scheduling(reader):
    reader.has("schedules.py")
    reader.follow()


@follows("backfills.md")
def test_backfills(reader):
    reader.has(STORIES / "daily_greeting.py")
    reader.follow()
    assert [run.state for run in reader.home.runs("daily_greeting")] == ["success"] * 4


@follows("troubleshooting.md")
def test_troubleshooting(reader):
    home = reader.home
    reader.has("stuck_sales.py")
    home.start_scheduler()
    wait_until(lambda: [run.state for run in home.runs("sales")] == ["failed", "running"])
    reader.own_words = {"DAG_ID": "sales", "TASK_ID": "load", "RUN": "2024-01-01"}
    reader.follow()


@follows("checking.md")
def test_checking(reader):
    home = reader.home
    # With catch-up it would gain a finding as the years pass.
    source = (STORIES / "seoul_month_close.py").read_text().replace("max_active_runs=1", "catchup=False")
    home.write("seoul_month_close.py", source)
    reader.follow(until="$ tradewind simulate", failing="tradewind check")
    (home.dags / "seoul_month_close.py").unlink()
    reader.has("sales.py")
    changed = shutil.copytree(home.dags, home.root / "branch/dags") / "sales.py"
    changed.write_text(changed.read_text().replace("0 6 * * *", "0 6 * * 1-5"))
    reader.follow()


@follows("extending.md")
def test_extending(reader):
    reader.has("sales.py")
    (reader.folder / "test_sales.py").write_text(reader.take("from airflow.models import DagBag").text)
    done = subprocess.run([sys.executable, "-m", "pytest"], env=reader.home.env, cwd=reader.folder, capture_output=True)
    assert b"1 passed" in done.stdout, done.stdout.decode()
    reader.follow()


@follows("web.md")
def test_web(reader):
    reader.has()
    reader.serve("tradewind webserver")
    reader.answer = "a new password\n"
    reader.follow()
    with http_client(reader.url) as client:
        for name in ("ann", "admin"):
            assert client.get("/api/v1/dags", auth=(name, "a new password")).json()["total_entries"] == 2


@follows("api.md")
def test_api(reader):
    reader.has("sales.py")
    reader.home.run("dags", "reserialize")
    reader.serve("tradewind webserver")
    reader.own_words["PASSWORD"] = (reader.home.root / "admin_password.txt").read_text().strip()
    reader.follow()
    assert [run.conf for run in reader.home.runs("sales")] == [{"region": "eu"}]


@follows("production.md")
def test_production(reader):
    home = reader.home
    home.env["TRADEWIND_HOME"] = str(home.root)
    logs = home.root / "logs/dag_id=sales"
    logs.mkdir(parents=True)
    for name in ("old.log", "new.log"):
        (logs / name).touch()
    os.utime(logs / "old.log", (0, 0))
    reader.follow()
    assert [path.name for path in logs.iterdir()] == ["new.log"]
