import pytest

from tests.authoring.harness import instance_of, run_of
from tradewind import DAG, BashOperator, task, task_group
from tradewind.authoring.exceptions import InvalidArgument
from tradewind.authoring.execution import render_task
from tradewind.authoring.specs import describe
from tradewind.model.calls import PullXComs
from tradewind.model.mapping import Expansion, FixedLength, OutputLength, ProductLength


@task
def give(value):
    return value


@task
def count(expanded_ti_count=None, value=None):
    return expanded_ti_count


@task_group
def group(value):
    count()


def test_the_spec_says_how_long_and_by_which_group(runtime):
    with DAG("d") as dag:
        group.expand(value=give([1, 2]))
        BashOperator.partial(task_id="shell", retries=3).expand(bash_command=["true"], env=give([{}]))
    tasks = {each.task_id: each for each in describe(dag).tasks}
    assert tasks["group.count"].expansion == Expansion(OutputLength("give"), "group")
    assert tasks["shell"].expansion == Expansion(ProductLength((FixedLength(1), OutputLength("give__1"))))
    assert (tasks["shell"].operator, tasks["shell"].retry.retries) == ("BashOperator", 3)
    runtime.execute_every_index(dag)
    assert runtime.returned("group.count", 1) == [2]


def test_an_index_fetches_only_its_own_item_of_a_mapped_task(runtime):
    with DAG("d") as dag:
        give.override(task_id="second").expand(value=give.expand(value=[None, "b", "c"]))
    runtime.execute_every_index(dag)
    assert [call.map_indexes for call in runtime.calls if isinstance(call, PullXComs)] == [(1,), (2,)]


@pytest.mark.parametrize(
    ("value", "reason"),
    [(None, "left none"), ("ab", "is a str"), ({1}, "is a set"), ([1, 2, 3], "at most 2, or raise")],
)
def test_a_result_that_cannot_be_mapped_over_fails_its_source(runtime, configure, value, reason):
    configure(core__max_map_length="2")
    with DAG("d") as dag:
        count.expand(value=give(value))
    outcome = runtime.execute(dag, "give")
    assert outcome.result == "failed"
    assert reason in outcome.reason


def test_an_index_is_labelled_by_its_input_with_secrets_hidden(runtime):
    with DAG("d") as dag:
        give.expand(value=[{"password": "hunter2222", "table": "orders"}, "x" * 5000])
        give.override(task_id="broken", map_index_template="{{ missing }}").expand(value=[1])
    runtime.execute_every_index(dag)
    labels = {(ti.task_id, ti.map_index): (ti.state, ti.label) for ti in runtime.instances}
    assert labels["give", 0] == ("success", "value={'password': '***', 'table': 'orders'}")
    assert len(labels["give", 1][1]) < 100
    assert labels["broken", 0] == ("success", "value=1")


def test_a_label_hides_an_argument_with_a_sensitive_name(runtime):
    @task
    def call(api_key, region="eu"):
        pass

    @task_group
    def calls(token):
        call(token)

    with DAG("d") as dag:
        call.expand(api_key=["hunter2222"])
        call.override(task_id="sets").expand_kwargs([{"api_key": 1234, "region": "kr"}])
        calls.expand(token=["hunter3333"])
    runtime.execute_every_index(dag)
    assert {ti.task_id: ti.label for ti in runtime.instances} == {
        "call": "api_key='***'",
        "sets": "api_key='***', region='kr'",
        "calls.call": "token='***'",
    }


def test_what_is_set_on_a_mapped_task_later_reaches_its_indexes(runtime):
    seen = []
    with DAG("d") as dag:
        give.expand(value=[1]).operator.on_success_callback = lambda context: seen.append(context["task"].op_kwargs)
    runtime.execute_every_index(dag)
    assert seen == [{"value": 1}]
    assert dag.task_ids == ["give"]


def test_rendering_one_index(runtime):
    with DAG("d") as dag:
        shell = BashOperator.partial(task_id="shell").expand(bash_command=["a", "b {{ ds }}"])
    run = run_of(dag)
    assert render_task(shell, run, instance_of(run, "shell", map_index=1))["bash_command"] == "b 2024-03-01"
    assert "--map-index" in runtime.execute(dag, "shell").reason


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: give.expand(), "needs something to map over"),
        (lambda: give.expand(value="ab"), "`value` is a str"),
        (lambda: give.expand(valeu=[1]), "Did you mean 'value'"),
        (lambda: give.partial(value=1).expand(value=[1]), "given twice"),
        (lambda: give.expand(value=give(1)["key"]), "Only a task's return value"),
        (lambda: give.expand_kwargs([1]), "list of dicts"),
        (lambda: give(1).map(give), "plain function"),
        (lambda: BashOperator.partial(task_id="a", comand="x"), "no argument `comand`"),
        (lambda: BashOperator.partial(task_id="a").expand(task_id=["x"]), "given twice"),
        (lambda: task_group(lambda x: give.expand(value=x), group_id="g").expand(x=[[1]]), "cannot be nested"),
        (lambda: task_group(lambda x: give.expand(value=[1]), group_id="g").expand(x=[1]), "cannot be nested"),
        (lambda: task_group(lambda x: group.expand(value=[1]), group_id="g").expand(x=[1]), "cannot be nested"),
    ],
)
def test_what_is_refused(build, message):
    with DAG("d"), pytest.raises(InvalidArgument, match=message):
        build()


def test_default_args_given_to_partial_reach_the_operator(runtime):
    """Airflow drops those that are not BaseOperator's own."""
    with DAG("d") as dag:
        BashOperator.partial(task_id="t", default_args={"env": {"WHO": "ana"}}).expand(bash_command=["echo $WHO"])
    runtime.execute_every_index(dag)
    assert runtime.returned("t", 0) == ["ana"]
