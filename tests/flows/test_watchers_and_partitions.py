"""What the scenarios v3_watchers and v3_partitions cannot show: pausing, failure, and taking up from stored rows."""

from tests.support.home import wait_until

WATCHED = """
    import asyncio, os
    from pathlib import Path
    from airflow.sdk import DAG, Asset, AssetWatcher, task
    from airflow.triggers.base import BaseEventTrigger, TriggerEvent

    def note(name, line):
        with Path(os.environ["OUT"], name).open("a") as file:
            print(line, file=file)

    class Counts(BaseEventTrigger):
        def serialize(self):
            return f"{__name__}.Counts", {}

        async def run(self):
            count = self.asset_state_store.get("count", 0)
            self.asset_state_store.set("count", count + 1)
            if count == 0:
                raise ConnectionError("no broker yet")
            yield TriggerEvent(count)
            await asyncio.Event().wait()

        async def cleanup(self):
            note("cleanups", "done")

    inbox = Asset("inbox", watchers=[AssetWatcher("counts", Counts())])
    with DAG("d", schedule=[inbox], is_paused_upon_creation=False):
        @task
        def look(triggering_asset_events):
            note("seen", [event.extra["payload"] for event in triggering_asset_events[inbox]])
        look()
"""

FANNED = """
    from airflow.sdk import DAG, Asset, FanOutMapper, IdentityMapper, PartitionedAssetTimetable, SegmentWindow, task

    keyed, plain = Asset("keyed"), Asset("plain")
    with DAG("source"):
        @task(outlets=[keyed, plain])
        def emit(outlet_events):
            outlet_events[keyed].add_partitions("k")
        emit()

    same = IdentityMapper()
    fan = FanOutMapper(upstream_mapper=same, window=SegmentWindow(["a", "b", "c"]), downstream_mapper=same)
    schedule = PartitionedAssetTimetable(assets=keyed | plain, default_partition_mapper=fan)
    with DAG("fan", schedule=schedule, max_active_runs=1, is_paused_upon_creation=False):
        @task.bash
        def waits(triggering_asset_events):
            [event] = triggering_asset_events[keyed]
            return f"echo {event.partition_key} >> $OUT/began; until [ -e $OUT/go ]; do sleep 0.05; done"
        waits()
"""


def test_a_watcher_starts_again_after_failing_and_runs_only_while_its_dag_is_unpaused(home):
    home.write("d.py", WATCHED)
    home.start_scheduler()
    home.finished_runs("d")
    assert "no broker yet" in (home.state / "logs/dag_id=d/watchers.log").read_text()
    home.run("dags", "pause", "d")
    wait_until(lambda: len(home.lines("cleanups")) == 2, "the watcher to stop")
    home.run("dags", "unpause", "d")
    home.finished_runs("d", 2)
    assert home.lines("seen") == ["[1]", "[2]"]


def test_each_key_of_a_fan_out_runs_once_though_the_scheduler_dies_between_them(home):
    home.write("d.py", FANNED)
    home.run("dags", "test", "source")
    scheduler = home.start_scheduler()
    wait_until(lambda: home.lines("began"), "the first key")
    scheduler.kill()
    scheduler.wait()
    (home.out / "go").touch()
    home.start_scheduler()
    runs = home.finished_runs("fan", 3)
    assert [(run.partition_key, run.state) for run in runs] == [(key, "success") for key in "abc"]
    assert home.lines("began") == ["k"] * 3
    with home.store.read() as transaction:
        assert transaction.assets.waiting() == []
        [refusal] = transaction.audit.latest(5, dag_id="fan")
    assert "plain has no partition key" in refusal.detail
