"""What each map index is given."""

from datetime import datetime

from airflow import DAG
from airflow.decorators import task, task_group
from airflow.exceptions import AirflowSkipException
from airflow.models import BaseOperator
from airflow.operators.python import get_current_context


class Echo(BaseOperator):
    template_fields = ("text",)

    def __init__(self, text, times=1, **kwargs):
        super().__init__(**kwargs)
        self.text, self.times = text, times

    def execute(self, context):
        return [self.task_id, self.text * self.times, self.retries, self.owner]


@task
def give(value):
    return value


@task
def show(x, y=None):
    return repr([x, y])


@task
def braces(wrap):
    text = "{" + "{ ti.map_index }" + "}"
    return [{"text": text}] if wrap else [text]


def not_two(number):
    if number == 2:
        raise AirflowSkipException("two")
    return number


def named(function, task_id, **options):
    return function.override(task_id=task_id, **options)


with DAG("values", schedule=None, start_date=datetime(2024, 1, 1), default_args={"owner": "ana"}):
    numbers, letters = named(give, "numbers")([1, 2]), named(give, "letters")(["a"])
    named(show, "concat").expand(x=numbers.concat(letters).map(lambda item: f"<{item}>"))
    named(show, "map_skips").expand(x=numbers.map(not_two))
    named(show, "outputs_in_a_list").expand(x=[letters, 0])
    named(show, "pairs").expand(x=named(give, "dict")({"k": 1}))
    named(show, "literal_is_a_template").expand(x=["{{ ti.map_index }}"])
    named(show, "data_is_no_template").expand(x=named(braces, "braces")(False))
    named(show, "not_strict").partial(x=0, y=0).expand_kwargs([{"x": 1}], strict=False)
    named(show, "strict").partial(x=0).expand_kwargs([{"x": 1}])
    Echo.partial(task_id="classic", retries=0).expand(text=["a{{ ti.map_index }}"], times=numbers)
    Echo.partial(task_id="sets_from_a_task", times=1).expand_kwargs(named(braces, "sets")(True))
    Echo.partial(task_id="params", text="{{ params.n }}").expand(params=[{"n": 5}])

    gaps = named(give, "gaps").expand(value=[1, None, 3])
    named(show, "after_gaps").expand(x=gaps)
    named(give, "handed_on")(named(task(lambda values: [len(values), values[-1], list(values)]), "sequence")(gaps))

    @task(map_index_template="{{ shown }} of {{ task.op_kwargs['x'] }}")
    def labelled(x):
        get_current_context()["shown"] = "half"

    labelled.expand(x=["a"])

    @task_group
    def sets(x, y):
        named(show, "second")(named(show, "first")(x), y)

    sets.partial(y="fixed").expand_kwargs([{"x": 1}, {"x": 2}])

    @task
    def pulls(ti=None):
        def plain(value):
            return value if isinstance(value, (str, int, type(None))) else list(value)

        return {
            "only_index": plain(ti.xcom_pull(task_ids="not_strict")),
            "some_indexes": plain(ti.xcom_pull(task_ids="gaps", map_indexes=[2, 1, 0])),
            "missing_index": ti.xcom_pull(task_ids="gaps", map_indexes=1, default="none"),
            "two_tasks": plain(ti.xcom_pull(task_ids=["gaps", "not_strict"], map_indexes=0)),
        }

    [gaps, numbers.operator.dag.get_task("not_strict")] >> pulls()

    @task.run_if(lambda context: context["task"].task_id == "runs")
    @task
    def conditional():
        return "ran"

    named(conditional, "runs")(), named(conditional, "does_not_run")()
    task.skip_if(lambda context: (True, "why"))(named(give, "skip_if"))(1)
