import json
from datetime import timedelta

import pytest

from tests.authoring.harness import MemoryRuntime
from tradewind import DAG, BaseOperator
from tradewind.authoring.masking import mask_secret
from tradewind.authoring.provider_bases import BaseAsyncOperator, ResumableJobMixin
from tradewind.authoring.provider_support import BaseOperatorLink
from tradewind.authoring.stored_models import XCom, XComDecoder, XComEncoder


class Store(dict):
    set = dict.__setitem__


class Job(ResumableJobMixin, BaseOperator):
    def submit_job(self, context):
        context["steps"].append("submit")
        return "new"

    def get_job_status(self, job_id, context):
        return job_id

    def is_job_active(self, status):
        return status == "active"

    def is_job_succeeded(self, status):
        return status == "done"

    def poll_until_complete(self, job_id, context):
        context["steps"].append(f"poll {job_id}")

    def get_job_result(self, job_id, context):
        context["steps"].append(f"result {job_id}")


@pytest.mark.parametrize(
    ("earlier", "durable", "steps", "kept"),
    [
        (None, True, ["submit", "poll new", "result new"], "new"),
        ("active", True, ["poll active"], "active"),
        ("done", True, ["result done"], "done"),
        ("failed", True, ["submit", "poll new", "result new"], "new"),
        ("active", False, ["submit", "poll new", "result new"], "active"),
    ],
)
def test_a_retry_follows_the_job_of_the_try_before(earlier, durable, steps, kept):
    context = {"steps": [], "task_state_store": Store(remote_job_id=earlier)}
    Job(task_id="job", default_args={"durable": durable}).execute_resumable(context)
    assert (context["steps"], context["task_state_store"]["remote_job_id"]) == (steps, kept)


def test_links_are_stored_even_when_the_task_or_another_link_fails():
    class Console(BaseOperatorLink):
        name = "Console"

        def get_link(self, operator, *, ti_key):
            return f"https://console.example/{XCom.get_value(ti_key=ti_key, key='job')}?key=link-secret-1"

    class Dated(Console):
        name = "Dated"

        def get_link(self, operator, dttm):
            return f"https://logs.example/{dttm.year > 2000}"

    class Broken(Console):
        name = "Broken"

        def get_link(self, operator, *, ti_key):
            raise KeyError("job")

    class Remote(BaseAsyncOperator):
        operator_extra_links = (Broken(), Console(), Dated())

        async def aexecute(self, context):
            mask_secret("link-secret-1")
            context["ti"].xcom_push("job", "j-7")
            raise ValueError("The job failed.")

    with DAG("d") as dag:
        Remote(task_id="remote")
    with MemoryRuntime().installed() as runtime:
        assert "The job failed" in runtime.execute(dag, "remote").reason
    [links] = [json.loads(each.json) for each in runtime.xcoms if each.key == "_links"]
    assert links == {"Console": "https://console.example/j-7?key=***", "Dated": "https://logs.example/True"}


def test_xcom_values_pass_through_the_json_module():
    value = {"wait": timedelta(seconds=3), "pair": (1, 2)}
    assert json.loads(json.dumps(value, cls=XComEncoder), cls=XComDecoder) == value
