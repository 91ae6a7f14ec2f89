"""What users' tests and scripts ask of a DAG that is built."""

import json

import pytest

from tradewind import DAG, EmptyOperator, TaskGroup, task, task_group
from tradewind.authoring.dag_run import DagRun
from tradewind.authoring.specs import describe
from tradewind.authoring.task_group import MappedTaskGroup
from tradewind.authoring.task_instance import TaskInstance


def empty(*task_ids):
    return [EmptyOperator(task_id=each) for each in task_ids]


@pytest.mark.parametrize(
    ("arguments", "kept"),
    [
        ({"task_ids_or_regex": "^lo"}, "extract load start stop"),
        ({"task_ids_or_regex": ["load"], "include_upstream": False}, "load start stop"),
        ({"task_ids": "start", "include_upstream": False}, "start stop"),
        ({"task_ids": "g.", "include_upstream": False}, "g.report"),
        ({"task_ids": ["g.report"], "include_upstream": False, "include_direct_upstream": True}, "g.report load"),
        ({"task_ids": ["load"], "include_upstream": False, "include_downstream": True}, "g.report load start stop"),
    ],
)
def test_a_subset_has_the_chosen_tasks_and_leaves_the_dag_alone(arguments, kept):
    with DAG("d", user_defined_macros={"json": json}) as dag:
        start, extract, load, stop = empty("start", "extract", "load", "stop")
        start >> extract >> load >> stop.as_teardown(setups=start)
        with TaskGroup("g"):
            load >> EmptyOperator(task_id="report")
    before = describe(dag)
    subset = dag.partial_subset(**arguments)
    assert sorted(each.task_id for each in describe(subset).tasks) == kept.split()
    assert all(each.dag is subset for each in subset.task_group)
    assert subset.has_task_group("g") == ("g.report" in kept)
    assert describe(dag) == before


def test_a_subset_of_decorated_and_mapped_tasks():
    with DAG("d") as dag:
        give = dag.task(lambda value: value, task_id="give")
        give.override(task_id="last")(give.override(task_id="each").expand(value=give([1, 2])))
    assert [each.task_id for each in describe(dag.partial_subset(["each"])).tasks] == ["give", "each"]
    assert [each.task_id for each in describe(dag.partial_subset(["last"], include_upstream=False)).tasks] == ["last"]


def test_the_tree_shows_a_task_under_each_upstream_one(capsys):
    with DAG("d") as dag:
        b, a, c = empty("b", "a", "c")
        [b, a] >> c
    dag.tree_view()
    tree = "".join(f"<Task(EmptyOperator): {root}>\n    <Task(EmptyOperator): c>\n" for root in "ab")
    assert capsys.readouterr().out == dag.get_tree_view() == tree


def test_a_group_sorts_its_children():
    with DAG("d") as dag:
        last, first = empty("last", "first")
        with TaskGroup("g") as group:
            leave, back = empty("leave", "back")
        first >> group >> last
        assert dag.task_group.topological_sort() == [first, group, last]
        leave >> (detour := EmptyOperator(task_id="detour")) >> back
        assert dag.task_group.topological_sort() == [first, group, detour, last]


def test_only_an_expanded_group_is_a_mapped_one():
    group = task_group(lambda value: task(print)(value) and None, group_id="g")
    with DAG("d"):
        assert [isinstance(each, MappedTaskGroup) for each in (group(1), group.expand(value=[1]))] == [False, True]


@pytest.mark.parametrize(
    ("owner", "name", "instead"),
    [
        (TaskInstance, "job_id", "ti.id"),
        (TaskInstance, "queued_dttm", "ti.start_date"),
        (TaskInstance, "note", "xcom_push"),
        (DagRun, "note", "dag_run.conf"),
        (DagRun, "clear_number", "ti.try_number"),
    ],
)
def test_a_column_of_airflows_names_what_to_use(owner, name, instead):
    with pytest.raises(AttributeError, match=f"{owner.__name__}.{name}.*{instead}"):
        getattr(object.__new__(owner), name)


@pytest.mark.parametrize("owner", [TaskInstance, DagRun])
def test_a_note_that_a_task_sets_goes_to_its_log(owner, caplog):
    caplog.set_level("INFO")
    noted = object.__new__(owner)
    noted.note = "late"
    assert (noted.note, caplog.messages) == ("late", ["Note: late"])
