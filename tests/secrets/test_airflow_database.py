import json

DAG = """
    import json, os
    from datetime import datetime, timedelta
    from airflow import DAG, settings
    from airflow.decorators import task
    from airflow.models import Connection, DagModel, DagRun, Log, TaskInstance, Variable, XCom
    from airflow.models.dag import get_last_dagrun
    from airflow.utils.session import create_session, provide_session

    def refusal(use):
        try:
            use()
        except Exception as error:
            return str(error)

    @provide_session
    def query(session=None):
        session.query(DagRun).all()

    def add():
        with create_session() as session:
            session.add(Connection("new"))

    with DAG("reads", schedule="@daily", start_date=datetime(2024, 1, 1), end_date=datetime(2024, 1, 2), catchup=True,
             max_active_runs=1, is_paused_upon_creation=False):
        @task
        def first(ds=None):
            return ds

        @task
        @provide_session
        def read(ti=None, dag_run=None, session=None):
            Variable.setdefault("days", [], description="Seen", deserialize_json=True)
            Variable.update("days", Variable.get("days", deserialize_json=True) + [dag_run.logical_date.day], True)
            before = ti.get_previous_ti()
            dag, date = dag_run.dag, dag_run.logical_date
            by_hand = TaskInstance(dag.get_task("first"), date)
            seen = {
                "by_hand": [by_hand.current_state(), TaskInstance(task=ti.task, run_id=ti.run_id).state],
                "any_dag": [run.dag_id for run in DagRun.find(state="running")],
                "dag": [
                    dag.get_last_dagrun().execution_date.day,
                    dag.get_dagrun(date - timedelta(days=1)) is not None,
                    [each.day for each in dag.get_active_runs()],
                    dag.get_num_active_runs(),
                    dag.get_is_paused(),
                    len(dag.get_task_instances(dag.start_date, date, ["success"])),
                    [each.state for each in ti.task.get_task_instances()],
                ],
                "weight": ti.priority_weight,
                "find": [run.logical_date.day for run in DagRun.find(dag_id="reads", state="success")],
                "instances": {each.task_id: each.state for each in dag_run.get_task_instances()},
                "previous": before and [before.execution_date.day, before.state],
                "xcom": [
                    XCom.get_one(run_id=ti.run_id, dag_id="reads", task_id="first", session=session),
                    XCom.get_one(datetime.fromisoformat("2024-01-01T00:00Z"), "return_value", "first", "reads"),
                    XCom.get_one(run_id=ti.run_id, dag_id="reads", key="absent"),
                ],
                "model": [DagModel.get_dagmodel("reads").is_paused, DagModel.get_dagmodel("absent")],
                "last": get_last_dagrun("reads", session).run_id == ti.run_id,
                "days": Variable.get("days", deserialize_json=True),
            }
            with open(os.environ["OUT"] + "/seen", "w") as file:
                json.dump(seen, file)

        @task
        def reach(ti=None):
            uses = [query, add, lambda: settings.Session().execute("select 1"), lambda: Log.dttm, lambda: XCom.dag_id]
            uses += [lambda: ti.set_state("skipped"), lambda: ti.task.dag.clear(), lambda: ti.dag_run.id]
            with open(os.environ["OUT"] + "/refusals", "w") as file:
                file.writelines(f"{refusal(use)}\\n" for use in uses)

        first() >> read() >> reach()
"""


def test_read_calls_work_and_the_rest_names_the_supported_way(home):
    home.set(core__airflow_version=2)
    home.write("reads.py", DAG)
    home.start_scheduler()
    assert [run.state for run in home.finished_runs("reads", 2)] == ["success", "success"]
    # As under Airflow 2.11.
    assert json.loads((home.out / "seen").read_text()) == {
        "by_hand": ["success", "running"],
        "any_dag": ["reads"],
        "dag": [2, True, [2], 1, False, 4, ["success", "running"]],
        "weight": 2,
        "find": [1],
        "instances": {"first": "success", "read": "running", "reach": None},
        "previous": [1, "success"],
        "xcom": ["2024-01-02", "2024-01-01", None],
        "model": [False, None],
        "last": True,
        "days": [1, 2],
    }
    refusals = home.lines("refusals")
    uses = ["session.query", "session.add", "session.execute", "Log.dttm", "XCom.dag_id"]
    uses += ["TaskInstance.set_state", "DAG.clear", "DagRun.id"]
    assert [each.split("`")[1] for each in refusals] == uses
    assert all("DagRun.find()" in each for each in refusals)
