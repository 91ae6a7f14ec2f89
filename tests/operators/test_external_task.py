from datetime import timedelta

import pytest

from tests.authoring.harness import DAY, MemoryRuntime, instance_of, load_all, run_of
from tradewind.authoring.exceptions import AirflowException, AirflowSkipException, TaskDeferred
from tradewind.authoring.specs import describe
from tradewind.model.calls import DagView, FindDag
from tradewind.model.states import RunState, TaskState
from tradewind.operators.sensors.external_task import ExternalTaskSensor
from tradewind.operators.triggers.other_dags import DagStateTrigger

CONTEXT = {"logical_date": DAY, "ds": "2024-03-01"}


class Source(MemoryRuntime):
    """An installation that holds only the DAG that is waited for."""

    def __init__(self, dag):
        super().__init__()
        self.dag = dag

    def ask(self, call):
        if isinstance(call, FindDag):
            return DagView(describe(self.dag), "", False, True) if call.dag_id == "source" else None
        return super().ask(call)

    def add_run(self, states, day=DAY):
        """A list of states is those of a mapped task."""
        run = run_of(self.dag, day)
        self.runs[run.run_id] = run
        for task_id, given in states.items():
            for index, state in enumerate(given) if isinstance(given, list) else [(-1, given)]:
                self.instances.append(instance_of(run, task_id, map_index=index, state=TaskState(state)))
        return run


@pytest.fixture
def source(tmp_path):
    text = """
        from airflow.sdk import DAG, TaskGroup
        from airflow.operators.empty import EmptyOperator
        with DAG("source"):
            EmptyOperator(task_id="a")
            with TaskGroup("outer", prefix_group_id=False):
                EmptyOperator(task_id="b")
                with TaskGroup("inner", prefix_group_id=False):
                    EmptyOperator(task_id="c")
    """
    [dag] = load_all(tmp_path / "dag_file.py", text)
    with Source(dag).installed() as installation:
        yield installation


def sensor(**arguments):
    return ExternalTaskSensor(**{"task_id": "s", "external_dag_id": "source"} | arguments)


@pytest.mark.parametrize(
    ("awaited", "states", "is_over"),
    [
        ({"external_task_id": "a"}, {"a": ["success", "running"]}, False),
        ({"external_task_id": "a"}, {"a": ["success", "success", "removed"]}, True),
        ({"external_task_ids": ["a", "b"]}, {"a": ["success", "success"], "b": "running"}, False),
        ({"external_task_ids": ["a", "b"]}, {"a": "success"}, False),
        ({"external_task_group_id": "outer"}, {"b": "success", "c": "running"}, False),
        ({"external_task_group_id": "outer"}, {"a": "failed", "b": "success", "c": "success"}, True),
        ({"external_task_group_id": "typo"}, {"a": "success"}, False),
    ],
)
def test_every_instance_that_is_meant_must_get_there(source, awaited, states, is_over):
    source.add_run(states)
    assert sensor(**awaited).poke(CONTEXT) is is_over


def test_a_function_may_read_the_context_and_name_several_dates(source):
    def dates(date, ds, context):
        assert ds == context["ds"]
        return [date, date - timedelta(days=1)]

    waiting = sensor(external_task_id="a", execution_date_fn=dates)
    source.add_run({"a": "success"})
    assert not waiting.poke(CONTEXT)
    source.add_run({"a": "success"}, DAY - timedelta(days=1))
    assert waiting.poke(CONTEXT)


@pytest.mark.parametrize(("state", "ending"), [("failed", AirflowException), ("skipped", AirflowSkipException)])
def test_a_deferred_sensor_ends_when_one_task_of_its_group_does(source, first_event, state, ending):
    waiting = sensor(
        external_task_group_id="outer", failed_states=["failed"], skipped_states=[TaskState.SKIPPED], deferrable=True
    )
    with pytest.raises(TaskDeferred) as deferred:
        waiting.execute(CONTEXT)
    event = first_event(deferred.value.trigger, lambda: source.add_run({"b": "success", "c": state}))
    assert event.payload == {"status": state}
    with pytest.raises(ending) as raised:
        waiting.execute_complete(CONTEXT, event.payload)
    assert isinstance(raised.value, AirflowSkipException) is (state == "skipped")


@pytest.mark.parametrize("by_date", [False, True])
def test_the_trigger_for_a_runs_state(source, first_event, by_date):
    run = source.add_run({})
    trigger = DagStateTrigger("source", ["success", RunState.FAILED], [DAY if by_date else run.run_id])
    _, found = first_event(trigger, lambda: setattr(run, "state", RunState.FAILED)).payload
    assert found[run.run_id] == "failed"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"external_dag_id": "other", "check_existence": True}, "no DAG 'other'"),
        ({"external_task_group_id": "outter", "check_existence": True}, "Did you mean 'outer'"),
        ({"external_task_id": "a", "external_task_group_id": "outer"}, "Keep one"),
        ({"allowed_states": ["skipped"]}, "which no run has"),
        ({"failed_states": ["success"]}, "more than once"),
    ],
)
def test_mistakes_are_named(source, arguments, message):
    with pytest.raises(AirflowException, match=message):
        sensor(**arguments).poke(CONTEXT)
