"""Tasks on a worker, with nothing failing but the broker's promises."""

import base64
import json
import re
import socket
from datetime import UTC, datetime

import pytest
import redis
import requests

from tests.celery.writing import let_go, log_of, notes, ran_once, reaches, source, started, write
from tests.support.home import error_of, is_alive, wait_until
from tests.support.web import PASSWORD
from tradewind.model.calls import PullXComs
from tradewind.web.access import SESSION_COOKIE


class Queue:
    """One of the installation's queues, as Redis holds it."""

    def __init__(self, cluster, name):
        self.client = redis.Redis.from_url(cluster.env["TRADEWIND__CELERY__BROKER_URL"])
        self._cluster, self._name = cluster, name

    @property
    def key(self):
        with self._cluster.store.read() as transaction:
            return f"tradewind:{transaction.assignments.namespace()}:{self._name}"

    def messages(self):
        return self.client.lrange(self.key, 0, -1)

    def ticket(self):
        [message] = wait_until(self.messages, "a message")
        return json.loads(base64.b64decode(json.loads(message)["body"]))[0]

    def deliver(self, message):
        self.client.lpush(self.key, message)
        wait_until(lambda: not self.messages(), "a worker to take the message")


def xcoms(cluster, dag_id):
    with cluster.store.read() as transaction:
        found = transaction.xcoms.pull(PullXComs(dag_id, cluster.runs(dag_id)[0].run_id, None))
    return {each.key: json.loads(each.json) for each in found}


def test_a_task_reaches_the_installation_with_no_credentials(shared):
    before = """
        import multiprocessing, re
        from airflow.hooks.base import BaseHook
        from airflow.triggers.base import BaseTrigger, TriggerEvent

        class Echo(BaseTrigger):
            def __init__(self, word):
                self.word = word
            def serialize(self):
                return f"{__name__}.Echo", {"word": self.word}
            async def run(self):
                yield TriggerEvent(self.word)

        class Defers(BaseOperator):
            def execute(self, context):
                self.defer(trigger=Echo(BaseHook.get_connection("db").password), method_name="resume")
            def resume(self, context, event):
                note("resumed", event)

        def ask():
            Variable.set("colour", "teal")
            fork = multiprocessing.get_context("fork").Process(target=lambda: note("fork", Variable.get("colour")))
            fork.start(), fork.join()
            note("credentials", [name for name in os.environ if re.search("DATABASE__|FERNET|BROKER", name)])

        def call_back(context):
            print("the callback saw", Variable.get("colour"))
    """
    shared.run("connections", "add", "db", "--conn-uri", "postgresql://etl:hunter22@db/sales")
    write(shared, "reach", "task(ask, on_success_callback=call_back) >> Defers(task_id='b')", before)
    reaches(shared, "reach", "success", "b")
    assert shared.lines("reach") == ["fork teal", "credentials []", "resumed hunter22"]
    wait_until(lambda: "the callback saw teal" in log_of(shared, "reach"))
    assert [each.host for each in shared.attempts("reach")] == [socket.gethostname()] * 3
    wait_until(lambda: not list(shared.worker.root.glob("workers/*/attempts/*")), "the worker to clear up")
    assert not {"tradewind.db", "secret.key"} & {path.name for path in shared.worker.root.iterdir()}
    assert not list(shared.worker.root.glob("logs/*"))


def test_a_log_and_a_pushed_value_show_while_the_task_runs(shared):
    write(shared, "live", "task(push)", "def push(ti): ti.xcom_push('early', 1); work(ti)", held=True)
    wait_until(lambda: "before the hold" in log_of(shared, "live") and xcoms(shared, "live") == {"early": 1})
    reaches(shared, "live", "running")
    let_go(shared, "live")
    ran_once(shared, "live")
    assert log_of(shared, "live").endswith("The attempt ended: success\n")


def test_what_callbacks_push_is_stored(shared):
    before = """
        def seen(context):
            time.sleep(1)
            context["ti"].xcom_push("first", 1)

        def unseen(context):
            getattr(context["ti"], "xcom_" + "push")("return_value", "replaced")

        def read(ti):
            return note(ti.xcom_pull("a", key="first")) or "returned"
    """
    body = "task(lambda: None, on_success_callback=seen) >> task(read, 'b', on_success_callback=unseen)"
    write(shared, "pushing", body, before)
    reaches(shared, "pushing", "success", "b")
    assert shared.lines("pushing") == ["1"]
    wait_until(lambda: xcoms(shared, "pushing") == {"first": 1, "return_value": "replaced"})


def test_a_large_log_and_a_large_value_arrive_whole(shared):
    before = """
        def large():
            os.write(1, "".join(f"line {number:099}\\n" for number in range(30_000)).encode())
            return "x" * 6_000_000
    """
    write(shared, "large", "task(large)", before)
    reaches(shared, "large", "success")
    lines = [line for line in log_of(shared, "large").splitlines() if line.startswith("line ")]
    assert lines == [f"line {number:099}" for number in range(30_000)]
    assert xcoms(shared, "large") == {"return_value": "x" * 6_000_000}


def test_clearing_stops_a_running_task_before_it_starts_again(shared):
    write(shared, "cleared", held=True)
    pid = started(shared, "cleared")
    shared.run("tasks", "clear", "cleared", "-y")
    wait_until(lambda: len(shared.lines("cleared")) == 2)
    assert not is_alive(pid)
    let_go(shared, "cleared")
    reaches(shared, "cleared", "success")
    assert notes(shared, "cleared") == ["start 1", "start 2", "end 2"]


def test_a_queued_task_waits_for_its_queue_and_starts_once_whatever_the_broker_does(shared):
    queue = Queue(shared, "gpu")
    write(shared, "queued", "task(work, queue='gpu', retries=1)", held=True)
    first = queue.ticket()
    assert reaches(shared, "queued", "queued").started_at is None
    assert all(key.startswith(b"tradewind:") for key in queue.client.scan_iter())

    [revoked] = queue.messages()
    queue.client.delete(queue.key)
    assert queue.ticket() == first, "a message that the broker lost is published again"

    shared.run("tasks", "clear", "queued", "-y")
    [message, _] = wait_until(lambda: len(messages := queue.messages()) == 2 and messages)
    queue.client.lpush(queue.key, message, json.dumps(json.loads(message) | {"body": "e30="}))
    before = datetime.now(UTC)
    worker = shared.start_worker("-q", "other,gpu")
    started(shared, "queued")
    assert reaches(shared, "queued", "running").started_at > before
    queue.deliver(message)
    let_go(shared, "queued")
    reaches(shared, "queued", "success")
    wait_until(lambda: not list(worker.root.glob("workers/*/attempts/*")))
    queue.deliver(message), queue.deliver(revoked)

    worker.process.terminate()
    assert worker.process.wait() == 0
    ran_once(shared, "queued")
    assert shared.instances("queued")["a"].max_tries == 1
    assert "not one of Tradewind's" in worker.said
    assert first[1] not in worker.said + shared.scheduler.output.read_text() + shared.web.output.read_text()


def test_a_token_is_good_for_one_claim_and_a_key_for_one_attempt(shared):
    write(shared, "claimed", "task(work, queue='by_hand'), task(work, 'b', queue='by_hand_too')")
    (attempt_id, token), (other_id, _) = Queue(shared, "by_hand").ticket(), Queue(shared, "by_hand_too").ticket()
    run_id = shared.runs("claimed")[0].run_id

    def post(name, body, key="mine"):
        return requests.post(shared.execution_url + name, json=body, headers={"X-Attempt-Key": f"{attempt_id}.{key}"})

    def report(key="mine", **fields):
        body = {"host": "far", "reports": [{"attempt_id": attempt_id, "key": key, **fields}]}
        return post("reports", body, key).json()[0]

    def ask(call, key="mine"):
        return post("calls", {"attempt_id": attempt_id, "key": key, "call": call}, key)

    variable = {"type": "GetVariable", "key": "absent"}
    assert report(token="wrong") == report(attempt_id=other_id, token=token) == {"standing": "refused"}
    assert ask(variable, token).status_code == 403
    order = report(token=token)["order"]
    assert order["fileloc"] == "claimed.py"
    assert report(token=token)["order"]["sources"] == order["sources"], "the same claim again, as after a lost reply"
    assert report("theirs", token=token) == report(attempt_id=other_id) == {"standing": "refused"}
    assert [ask(variable, key).status_code for key in ("mine", "theirs", token)] == [200, 403, 403]
    others_state = {"type": "GetState", "owner": ["claimed", run_id, "b", -1], "key": "k"}
    assert "only its own" in ask(others_state).json()["refusal"]
    others_xcom = {"type": "PushLateXCom", "after": [others_state["owner"], 1, other_id], "key": "k", "json": "1"}
    assert "its own try" in ask(others_xcom).json()["refusal"]
    assert post("reports", {"padding": "x" * (5 << 20)}, "theirs").status_code == 403
    assert post("reports", {"host": "far", "reports": [{"attempt_id": "../x"}]}).status_code == 400
    for secret in (token, "mine", f"{attempt_id}.mine"):
        users_api = f"http://127.0.0.1:{shared.port}/api/v2/dags"
        assert requests.get(users_api, headers={"Authorization": f"Bearer {secret}"}).status_code == 401
    with shared.store.read() as transaction:
        assert token not in repr(transaction.assignments.find())

    report(outcome={"result": "success"})
    report(outcome={"result": "failed"})
    reaches(shared, "claimed", "success")
    assert ask(variable).status_code == 200, "for its callbacks"
    report(lets_go=True)
    assert (ask(variable).status_code, report(token=token)) == (403, {"standing": "refused"})
    assert [each.host for each in shared.attempts("claimed") if each.task_id == "a"] == ["far"]


def test_a_task_waits_for_its_workers_copy_of_the_file_and_never_runs_a_stale_one(shared):
    worker = shared.add_worker(own_dags=True)
    worker.set(celery__dag_sync_timeout=8)
    worker.write("lagging.py", source("lagging", "task(lambda: note('stale'), queue='lagging')"))
    worker.write("imports.py", source("imports", "task(work, queue='lagging')", "import shelf"))
    worker.write("shelf.py", "VERSION = 1")
    worker.start_worker("-q", "lagging")
    shared.write("shelf.py", "VERSION = 2")
    for dag_id, before in (("lagging", ""), ("absent", ""), ("imports", "import shelf")):
        write(shared, dag_id, "task(work, queue='lagging')", before)
    worker.wait_for("lagging.py on the worker .* differs")
    worker.copy(shared.dags / "lagging.py")
    ran_once(shared, "lagging")
    assert "differs from the scheduler's copy. Waiting up to 8 s" in log_of(shared, "lagging")
    for dag_id, words in (("absent", f"{worker.dags}/absent.py is missing"), ("imports", f"{worker.dags}/shelf.py on")):
        assert words in reaches(shared, dag_id, "failed").reason
        assert words in log_of(shared, dag_id)
        assert words in worker.said
        assert shared.lines(dag_id) == []


@pytest.mark.parametrize("signals", [1, 2])
def test_one_term_drains_and_a_second_stops_the_tasks(shared, signals):
    name = f"drain{signals}"
    worker = shared.start_worker("-q", name, "-c", 2)
    write(
        shared,
        name,
        f"task(work, queue={name!r}) >> task(work, 'b', queue={name!r}, trigger_rule='all_done')",
        held=True,
    )
    started(shared, name)
    worker.run("celery", "stop") if signals == 1 else worker.process.terminate()
    worker.wait_for("Taking no more tasks")
    let_go(shared, name) if signals == 1 else worker.process.terminate()
    assert worker.process.wait() == 0
    reaches(shared, name, "queued", "b")
    assert shared.states(name)["a"] == ("success" if signals == 1 else "failed")
    assert notes(shared, name) == ["start 1", "end 1"][: 3 - signals]
    wait_until(lambda: not worker.processes(), "the worker's processes to end")
    if signals == 1:
        assert "names no running worker" in error_of(worker.run("celery", "stop", exits=1))


def test_an_outcome_does_not_wait_for_log_storage_that_is_down_and_the_log_follows(shared):
    blocked = shared.state / "logs" / "dag_id=stuck"
    blocked.parent.mkdir(exist_ok=True)
    blocked.touch()
    write(shared, "stuck", "task(lambda: os.write(1, b'a line\\n' * 200_000))")
    reaches(shared, "stuck", "success")
    shared.worker.wait_for("cannot be stored yet")
    blocked.unlink()
    wait_until(lambda: log_of(shared, "stuck").endswith("The attempt ended: success\n"))
    assert log_of(shared, "stuck").count("a line\n") == 200_000


def test_a_second_worker_in_a_home_leaves_the_first_to_be_stopped_and_warns_in_json(shared):
    worker = shared.start_worker("-q", "first")
    first = worker.process
    (worker.root / "tradewind.cfg").write_text("[celery]\nworker_concurency = 1\n[logging]\njson_logs = True\n")
    worker.start_worker("-q", "second").process.terminate()
    assert worker.process.wait() == 0
    misspelt, taken, *_ = [json.loads(line)["event"] for line in worker.said.splitlines()]
    assert "worker_concurency" in misspelt
    assert f"names the worker {first.pid}" in taken
    worker.run("celery", "stop")
    assert first.wait() == 0


def test_the_page_of_a_queued_task_does_not_show_its_try_as_running(shared):
    write(shared, "unserved", "task(work, queue='unserved')")
    reaches(shared, "unserved", "queued")
    shared.run("users", "create", "-u", "ann", "-p", PASSWORD, "-r", "Viewer", "-f", "A", "-l", "B", "-e", "a@b.c")
    site = f"http://127.0.0.1:{shared.port}"
    token = requests.post(f"{site}/auth/token", json={"username": "ann", "password": PASSWORD}).json()["access_token"]
    address = f"{site}/dags/unserved/runs/{shared.runs('unserved')[0].run_id}/tasks/a"
    page = requests.get(address, cookies={SESSION_COOKIE: token}).text
    assert re.search(r'Try 1 <[^>]*data-state="(\w+)"', page)[1] == "queued"
