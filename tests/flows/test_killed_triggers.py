"""When a trigger is told to stop the job that it waits for."""

from tests.support.home import wait_until

SOURCE = """
    import asyncio, os
    from datetime import timedelta
    from airflow.sdk import DAG, BaseOperator
    from airflow.triggers.base import BaseTrigger

    class Job(BaseTrigger):
        def __init__(self, name):
            self.name, self.has_run = name, False
        def serialize(self):
            return f"{__name__}.Job", {"name": self.name}
        def note(self, event):
            with open(f"{os.environ['OUT']}/{self.name}", "a") as file:
                print(event, file=file)
        async def run(self):
            self.has_run = True
            self.note("run")
            await asyncio.Event().wait()
            yield
        async def on_kill(self):
            await asyncio.sleep(0)
            self.note("kill" if self.has_run else "kill anew")
            raise OSError("The cluster is away.")
        async def cleanup(self):
            self.note("cleanup")

    class Waits(BaseOperator):
        def execute(self, context):
            timeout = timedelta(seconds=0.5) if self.task_id == "late" else None
            self.defer(trigger=Job(self.task_id), method_name="execute", timeout=timeout)

    with DAG("d", schedule=None, is_paused_upon_creation=False):
        for name in ("late", "cleared", "marked", "paused", "kept", "unseen", "resting"):
            Waits(task_id=name)
"""


def test_only_a_user_who_ends_the_task_kills_its_job(home):
    def wait_for(name, events):
        wait_until(lambda: len(home.lines(name)) >= len(events), f"{events} of {name}")
        assert sorted(home.lines(name)) == sorted(events)

    home.write("d.py", SOURCE)
    home.run("dags", "trigger", "d", "-r", "r")
    scheduler = home.start_scheduler()
    for name in ("cleared", "marked", "paused", "kept", "unseen", "resting"):
        wait_for(name, ["run"])
    wait_until(lambda: home.states("d")["late"] == "failed")
    home.run("tasks", "mark", "d", "marked", "r", "success", "-y")
    wait_for("marked", ["run", "kill", "cleanup"])
    assert home.lines("marked") == ["run", "kill", "cleanup"]
    assert "The cluster is away" in home.log("d", "r", "marked")
    home.run("tasks", "clear", "d", "-t", "cleared", "-y")
    wait_for("cleared", ["run", "kill", "cleanup", "run"])

    home.run("dags", "pause", "d")
    wait_for("paused", ["run", "cleanup"])
    home.run("tasks", "mark", "d", "paused", "r", "failed", "-y")
    wait_for("paused", ["run", "cleanup", "kill anew", "cleanup"])
    home.run("dags", "unpause", "d")
    wait_for("kept", ["run", "cleanup", "run"])
    scheduler.terminate()
    scheduler.wait()
    scheduler = home.start_scheduler()
    so_far = ["run", "cleanup", "run", "run"]
    for name in ("kept", "unseen", "resting"):
        wait_for(name, so_far)
    scheduler.terminate()
    scheduler.wait()

    home.run("dags", "pause", "d")
    home.run("tasks", "clear", "d", "-t", "unseen", "-y")
    assert home.lines("unseen") == [*so_far, "kill anew", "cleanup"]
    home.start_scheduler()
    home.run("tasks", "mark", "d", "resting", "r", "failed", "-y")
    wait_for("resting", [*so_far, "kill anew", "cleanup"])
    assert (home.lines("kept"), len(home.lines("unseen"))) == (so_far, 6)
    assert not [event for event in home.lines("late") if "kill" in event]
