"""The edges that setups, teardowns and mapped groups make."""

from airflow import DAG
from airflow.decorators import setup, task, task_group, teardown
from airflow.operators.empty import EmptyOperator
from airflow.utils.task_group import TaskGroup


def op(task_id):
    return EmptyOperator(task_id=task_id)


def pair(name):
    first = op(f"{name}_setup")
    return op(f"{name}_teardown").as_teardown(setups=first)


@task
def work(value=None):
    return value


with DAG("blocks", schedule=None):
    outside = op("outside")
    with pair("a") as scope:
        op("a1") >> op("a2")
        op("a3")
        scope.add_task(outside)
    opening, closing = op("b_setup").as_setup(), op("b_teardown").as_teardown()
    opening >> closing
    with opening:
        op("b1")
    with op("c_teardown").as_teardown():
        op("c1")
    with op("d_teardown").as_teardown(setups=[op("d_setup1"), op("d_setup2")]):
        with TaskGroup("d"):
            op("one") >> op("two")

with DAG("nested_blocks", schedule=None):
    with pair("outer"):
        op("before")
        with pair("inner"):
            op("deep")

with DAG("decorated", schedule=None):

    @setup
    def create():
        return 1

    @teardown(on_failure_fail_dagrun=True)
    @task(retries=2)
    def remove(cluster):
        pass

    made = create()
    create.override(task_id="create_more")() >> work.expand(value=[1]) >> remove.override(task_id="remove_more")(0)
    with remove(made):
        work(work(made))

with DAG("groups", schedule=None):
    with TaskGroup("plain") as plain:
        first = op("setup")
        first >> [op("x"), op("y")] >> op("teardown").as_teardown(setups=first)
    with TaskGroup("two") as two:
        op("work") >> op("inner").as_teardown() >> op("outer").as_teardown()
    with TaskGroup("goes_on") as goes_on:
        op("work") >> op("teardown").as_teardown() >> op("more")
    plain >> two >> goes_on >> op("end")

with DAG("mapped", schedule=None):

    @task_group
    def each(name, fixed):
        op("aside")
        with TaskGroup("inner"):
            work(fixed) >> work(name)

    each.partial(fixed=work(0)).expand(name=work([1])) >> op("end")
    work.expand(value=work([2]).zip(work([3]))) >> work.expand(value=[work(4), 5])

with DAG("scopes", schedule=None):
    first = op("setup")
    first >> op("a") >> op("b") >> op("c") >> op("teardown").as_teardown(setups=first) >> op("after")
    op("lone_setup").as_setup() >> op("d") >> op("e") >> op("f")
    first.dag.get_task("b") >> op("aside")
