"""A worker's logs on S3."""

import signal
import subprocess
import sys

import pytest

from tests.celery.writing import let_go, reaches, started, write
from tests.logs.conftest import _no_real_aws  # noqa: F401
from tests.support.home import wait_until

_S3 = "import time; from tests.logs.building import S3Server; print(S3Server().connection, flush=True); time.sleep(600)"


@pytest.fixture
def s3(request):
    """In a process of its own, which can be frozen."""
    command = [sys.executable, "-c", _S3]
    with subprocess.Popen(command, cwd=request.config.rootpath, stdout=subprocess.PIPE, text=True) as process:
        yield process
        process.kill()


def test_a_log_shows_live_and_storage_that_hangs_holds_up_no_result(cluster, s3):
    worker = cluster.start_worker(waits=False)
    cluster.set(logging__remote_base_log_folder="s3://bucket/logs", logging__remote_log_conn_id="logs")
    cluster.env["AIRFLOW_CONN_LOGS"] = s3.stdout.readline()
    web = cluster.start_web()
    cluster.start_scheduler()
    secret = "def tell(ti): Variable.set('api_key', 'hunter22'); print('key', Variable.get('api_key')); work(ti)"
    write(cluster, "stored", "task(tell) >> task(lambda: print('meanwhile'), 'b')", secret, held=True)
    started(cluster, "stored")

    def log(task_id):
        return cluster.run("tasks", "logs", "stored", task_id, cluster.runs("stored")[0].run_id).stdout

    wait_until(lambda: "key ***\nbefore the hold" in log("a"))
    s3.send_signal(signal.SIGSTOP)
    let_go(cluster, "stored")
    reaches(cluster, "stored", "success", "b")
    assert "The log storage" not in web.output.read_text(), "the results waited until a request to it had timed out"
    s3.send_signal(signal.SIGCONT)
    worker.process.terminate()
    assert worker.process.wait() == 0
    assert (log("a").count("before the hold"), log("a").count("ended: success"), log("b").count("meanwhile")) == (
        1,
        1,
        1,
    )
    assert not list(cluster.root.glob("logs/dag_id=*"))
