"""Workers, leaders and servers that die, freeze or go away."""

import os
import signal
from types import SimpleNamespace

import pytest

from tests.celery.writing import is_pulsing, let_go, log_of, never_overlapped, ran_once, reaches, source, started, write
from tests.support.cluster import Cluster
from tests.support.home import is_alive, wait_until
from tests.support.services import Postgres, Redis

# Long enough for a heartbeat to get through on a busy machine.
TIMEOUT = 12


def test_a_lost_workers_task_is_dead_before_its_retry_begins(cluster):
    cluster.set(scheduler__task_instance_heartbeat_timeout=TIMEOUT)
    fates = ("killed", "frozen", "all_frozen")
    workers = {fate: cluster.start_worker("-q", fate, waits=False) for fate in fates}
    cluster.start_web(), cluster.start_scheduler()
    for fate in fates:
        write(cluster, fate, f"task(pulse, queue={fate!r}, retries=1)")
    wait_until(lambda: all(is_pulsing(cluster, fate) for fate in fates))
    workers["killed"].process.kill()
    workers["frozen"].process.send_signal(signal.SIGSTOP)
    workers["all_frozen"].signal_all(signal.SIGSTOP)
    cluster.start_worker("-q", ",".join(fates))

    for fate in fates:
        assert reaches(cluster, fate, "success").try_number == 2
        assert f"was not heard for {TIMEOUT} s" in cluster.attempts(fate)[0].reason
    for fate in fates[1:]:
        workers[fate].signal_all(signal.SIGCONT)
        workers[fate].process.terminate()
        assert workers[fate].process.wait() == 0
    for fate in fates:
        wait_until(lambda fate=fate: not workers[fate].processes(), f"the processes of {fate} to end")
        never_overlapped(cluster, fate)
        assert cluster.states(fate) == {"a": "success"}
    [unsent] = workers["frozen"].root.glob("logs/unsent/*")
    assert "could not report on it" in unsent.read_text()
    assert str(unsent) in workers["frozen"].said


def test_a_new_leader_gives_a_silent_worker_time_to_be_heard(cluster):
    cluster.set(scheduler__task_instance_heartbeat_timeout=TIMEOUT)
    worker = cluster.start_worker(waits=False)
    cluster.start_web()
    leader = cluster.start_scheduler()
    write(cluster, "silent", held=True)
    started(cluster, "silent")
    leader.terminate(), leader.wait()

    def look():
        with cluster.store.read() as transaction:
            [row] = transaction.assignments.find().values()
            seen = transaction.assignments.sighting("default")
            silence = (transaction.head.clock() - row.heard_at).total_seconds()
        return SimpleNamespace(silence=silence, is_known_to_leader=seen and seen.heard_at == row.heard_at)

    wait_until(lambda: not look().is_known_to_leader, "a heartbeat while nobody leads")
    worker.process.send_signal(signal.SIGSTOP)
    let_go(cluster, "silent")
    wait_until(lambda: look().silence > TIMEOUT + 1)
    cluster.start_scheduler()
    wait_until(lambda: look().is_known_to_leader, "the new leader to look at its workers")
    worker.process.send_signal(signal.SIGCONT)
    ran_once(cluster, "silent")


def test_a_restarted_worker_adopts_or_reports_what_it_finds(shared):
    worker = shared.start_worker("-q", "restarted")
    asks = "def asks(ti): work(ti); return Variable.get('unset', 'answered')"
    for dag_id in ("goes_on", "ends_meanwhile", "dies_meanwhile"):
        write(shared, dag_id, f"task({'asks' if dag_id == 'goes_on' else 'work'}, queue='restarted')", asks, held=True)
    _, ending, dying = (started(shared, dag_id) for dag_id in ("goes_on", "ends_meanwhile", "dies_meanwhile"))
    worker.process.kill(), worker.process.wait()
    let_go(shared, "ends_meanwhile")
    os.kill(dying, signal.SIGKILL)
    wait_until(lambda: not is_alive(ending))

    worker.start_worker("-q", "restarted")
    ran_once(shared, "ends_meanwhile")
    assert "ended without a result" in reaches(shared, "dies_meanwhile", "failed").reason
    let_go(shared, "goes_on")
    ran_once(shared, "goes_on")
    log = log_of(shared, "goes_on")
    assert (log.count("before the hold"), log.count("Returned value was: answered")) == (1, 1)


def test_outages_are_waited_out_and_lose_no_result(tmp_path, private_server, request):
    database, broker = private_server(Postgres, durable=False), private_server(Redis, durable=False)
    cluster = Cluster(tmp_path / "home", database.new_database(), broker.url_of())
    request.addfinalizer(cluster.close)
    worker = cluster.start_worker(waits=False)
    web, leader = cluster.start_web(), cluster.start_scheduler()

    def end_meanwhile(dag_id, *then):
        write(cluster, dag_id, "task(work) >> task(lambda: None, 'b')", held=True)
        pid = started(cluster, dag_id)
        for step in then:
            step()
        let_go(cluster, dag_id)
        wait_until(lambda: not is_alive(pid))

    def goes_on(dag_id):
        reaches(cluster, dag_id, "success", "b")
        ran_once(cluster, dag_id)
        assert log_of(cluster, dag_id).endswith("The attempt ended: success\n")

    end_meanwhile("no_database", database.stop)
    worker.wait_for("cannot use the database")
    database.start()
    goes_on("no_database")

    end_meanwhile("no_broker", broker.kill)
    reaches(cluster, "no_broker", "queued", "b")
    wait_until(lambda: "The broker" in leader.output.read_text())
    broker.start()
    goes_on("no_broker")

    end_meanwhile("no_web", web.kill, web.wait)
    worker.wait_for("cannot be reached")
    cluster.start_web()
    goes_on("no_web")

    write(cluster, "unclaimed", "task(work, queue='late')")
    reaches(cluster, "unclaimed", "queued")
    cluster.start_standby()
    end_meanwhile("no_leader", leader.terminate, leader.wait)
    goes_on("no_leader")
    cluster.start_worker("-q", "late", waits=False)
    ran_once(cluster, "unclaimed")
    assert broker.password not in worker.said + leader.output.read_text()


@pytest.fixture
def local_cluster(tmp_path, new_database):
    """Its schedulers run the tasks themselves."""
    made = Cluster(tmp_path / "home", new_database("postgresql"))
    made.set(scheduler__task_instance_heartbeat_timeout=TIMEOUT)
    yield made
    made.close()


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGTERM, signal.SIGSTOP], ids=lambda fate: fate.name)
def test_a_schedulers_own_tasks_survive_a_takeover_by_another_machine(local_cluster, fate):
    cluster = local_cluster
    old = cluster.start_standby()
    asks = "def asks(ti): work(ti); return Variable.get('unset', 'answered')"
    write(
        cluster, "survives", "task(asks, retries=1) >> task(lambda ti: note(ti.xcom_pull('a')), 'b')", asks, held=True
    )
    started(cluster, "survives")
    new = cluster.start_standby()
    old.process.send_signal(fate)
    new.wait_for("Scheduling the DAGs")

    def heard_at():
        with cluster.store.read() as transaction:
            [row] = transaction.assignments.find().values()
        return row.heard_at

    taken_over = heard_at()
    wait_until(lambda: heard_at() > taken_over, "the keeper's heartbeat")
    let_go(cluster, "survives")
    reaches(cluster, "survives", "success", "b")
    assert [line.split()[0] for line in cluster.lines("survives")] == ["start", "end", "answered"]
    if fate is signal.SIGSTOP:
        old.process.send_signal(signal.SIGCONT)
        old.wait_for("Standing by")
    wait_until(lambda: {each.pid for each in old.processes()} <= {old.process.pid}, "the guard and the keeper to end")


def test_a_scheduler_takes_over_from_a_backfill_command_on_another_machine(local_cluster):
    cluster = local_cluster
    (cluster.out / "hold-filled").touch()
    cluster.write(
        "filled.py", source("filled").replace('"@once"', '"@daily", catchup=False').replace("=False):", "=True):")
    )
    command = cluster.start("dags", "backfill", "filled", "-s", "2024-01-01", "-e", "2024-01-01", "-y")
    started(cluster, "filled")
    cluster.add_machine().start_standby().wait_for("Scheduling the DAGs")
    let_go(cluster, "filled")
    assert command.wait() == 0, command.output.read_text()
    ran_once(cluster, "filled")


def test_a_lost_schedulers_own_task_is_dead_before_its_retry_begins(local_cluster):
    cluster = local_cluster
    old = cluster.start_standby()
    write(cluster, "lost", "task(pulse, retries=1)")
    cluster.start_standby()
    wait_until(lambda: is_pulsing(cluster, "lost"))
    old.signal_all(signal.SIGSTOP)
    assert reaches(cluster, "lost", "success").try_number == 2
    old.signal_all(signal.SIGCONT)
    old.wait_for("Standing by")
    wait_until(lambda: [each.pid for each in old.processes()] == [old.process.pid])
    never_overlapped(cluster, "lost")
    assert [each.result for each in cluster.attempts("lost")] == ["failed", "success"]
