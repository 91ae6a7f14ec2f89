"""Uses every endpoint of /api/v1 through Apache's 2.x client, and prints each that it called."""

import ast
import sys
from datetime import UTC, datetime

from airflow_client import client
from airflow_client.client import apis, models
from common import status_of, until


class Client(client.ApiClient):
    def call_api(self, path, method, *arguments, **options):
        print(method, "/api/v1" + path)
        return super().call_api(path, method, *arguments, **options)


url, password = sys.argv[1:]
api = Client(client.Configuration(host=f"{url}/api/v1", username="admin", password=password))
dags, runs, instances = apis.DAGApi(api), apis.DAGRunApi(api), apis.TaskInstanceApi(api)
DAG, RUN, DAY = "flow_v1", "first", datetime(2024, 3, 1, tzinfo=UTC)


def ended(dag_id):
    return until(lambda: (state := runs.get_dag_run(dag_id, RUN).state.value) in ("success", "failed") and state)


assert apis.MonitoringApi(api).get_health().scheduler.status.value == "healthy"
assert apis.MonitoringApi(api).get_version().version.startswith("2.11")

variables = apis.VariableApi(api)
variables.post_variables(models.Variable(key="api_secret_v1", value="hunter2-hunter2"))
variables.post_variables(models.Variable(key="region", value="eu"))
assert (
    variables.patch_variable("region", models.Variable(key="region", value="us"), update_mask=["value"]).value == "us"
)
assert variables.get_variable("api_secret_v1").value == "***"
assert "region" in [each.key for each in variables.get_variables().variables]
variables.delete_variable("region")
assert status_of(client.ApiException, variables.get_variable, "region") == 404

assert {DAG, "daily", "waiting"} <= {each.dag_id for each in dags.get_dags().dags}
assert dags.get_dag("daily").schedule_interval.days == 1
assert dags.get_dag("waiting").schedule_interval.value == "0 6 * * *"
assert dags.get_dag_details("daily").to_dict()["dag_run_timeout"]["seconds"] == 3600
assert dags.get_dag_details("reader_v1").dataset_expression == {"all": ["s3://reports/v1"]}
assert "def greet" in dags.get_dag_source(dags.get_dag(DAG).file_token).content
assert [each.task_id for each in dags.get_tasks(DAG).tasks] == ["double", "greet"]
assert dags.get_task(DAG, "greet").downstream_task_ids == ["double"]
assert [each.is_paused for each in dags.patch_dags(DAG, models.DAG(is_paused=True)).dags] == [True]

made = runs.post_dag_run(DAG, models.DAGRun(dag_run_id=RUN, logical_date=DAY, conf={"who": "you"}))
assert (made.state.value, made.logical_date) == ("queued", DAY)
assert status_of(client.ApiException, runs.post_dag_run, DAG, models.DAGRun(dag_run_id=RUN)) == 409
assert "paused" in str(instances.get_task_instance_dependencies(DAG, RUN, "greet").dependencies)
assert instances.get_mapped_task_instance_dependencies(DAG, RUN, "double", 0).dependencies
assert instances.get_task_instances(DAG, RUN).total_entries == 3
assert dags.patch_dag(DAG, models.DAG(is_paused=False), update_mask=["is_paused"]).is_paused is False
runs.post_dag_run("blocked_v1", models.DAGRun(dag_run_id=RUN, logical_date=DAY))
assert ended(DAG) == "success"
assert [each.dag_run_id for each in runs.get_dag_runs(DAG, state=["success"]).dag_runs] == [RUN]
assert runs.get_dag_runs_batch(models.ListDagRunsForm(dag_ids=[DAG])).total_entries == 1
assert {each.state: each.count for each in apis.DagStatsApi(api).get_dag_stats(DAG).dags[0].stats}["success"] == 1

log = instances.get_log(DAG, RUN, "greet", 1)
[(_, text)] = ast.literal_eval(log.content)
assert 'hello you, it\'s "try" 1 안녕\n' in text
assert ast.literal_eval(instances.get_log(DAG, RUN, "greet", 1, token=log.continuation_token).content)[0][1] == ""
xcoms = apis.XComApi(api)
assert [each.key for each in xcoms.get_xcom_entries(DAG, RUN, "greet").xcom_entries] == ["return_value"]
assert xcoms.get_xcom_entry(DAG, RUN, "greet", "return_value").value == "{'rows': 3}"

assert [each.map_index for each in instances.get_mapped_task_instances(DAG, RUN, "double").task_instances] == [0, 1]
assert instances.get_mapped_task_instance(DAG, RUN, "double", 1).state.value == "success"
assert instances.get_task_instances_batch(models.ListTaskInstanceForm(dag_ids=[DAG])).total_entries == 3
assert len(runs.clear_dag_run(DAG, RUN, models.ClearDagRun(dry_run=True))["task_instances"]) == 3
clear = models.ClearTaskInstances(dry_run=False, only_failed=False, task_ids=["greet"], dag_run_id=RUN)
assert [each.task_id for each in dags.post_clear_task_instances(DAG, clear).task_instances] == ["greet"]
assert ended(DAG) == "success"
assert '"try" 2' in instances.get_log(DAG, RUN, "greet", 2, full_content=True).content
assert instances.get_task_instance_tries(DAG, RUN, "greet").total_entries == 2
assert instances.get_task_instance_try_details(DAG, RUN, "greet", 1).try_number == 1
assert instances.get_mapped_task_instance_tries(DAG, RUN, "double", 0).total_entries == 1
assert instances.get_mapped_task_instance_try_details(DAG, RUN, "double", 0, 1).state.value == "success"

assert ended("blocked_v1") == "failed"
blocked = instances.get_task_instance("blocked_v1", RUN, "call")
assert (blocked.state.value, blocked.rendered_fields["bash_command"]) == ("upstream_failed", "curl -u *** 2024-03-01")
skip = models.UpdateTaskInstance(dry_run=False, new_state=models.UpdateTaskState("skipped"))
assert instances.patch_task_instance("blocked_v1", RUN, "call", skip).task_id == "call"
instances.patch_mapped_task_instance(DAG, RUN, "double", 1, update_task_instance=skip)
assert [each.map_index for each in instances.get_task_instances(DAG, RUN, state=["skipped"]).task_instances] == [1]
mark = models.UpdateTaskInstancesState(task_id="fail", dag_run_id=RUN, new_state=models.UpdateTaskState("success"))
assert [each.task_id for each in dags.post_set_task_instances_state("blocked_v1", mark).task_instances] == ["fail"]
assert runs.update_dag_run_state("blocked_v1", RUN, models.UpdateDagRunState(state="success")).state.value == "success"
runs.delete_dag_run("blocked_v1", RUN)
dags.delete_dag("blocked_v1")

datasets = apis.DatasetApi(api)
[dataset] = datasets.get_datasets(uri_pattern="reports/v1").datasets
assert [each.dag_id for each in datasets.get_dataset(dataset.uri).consuming_dags] == ["reader_v1"]
datasets.create_dataset_event(models.CreateDatasetEvent(dataset_uri=dataset.uri, extra={"by": "hand"}))
[made] = until(lambda: datasets.get_dataset_events(dataset_id=dataset.id).dataset_events[2].created_dagruns)
assert runs.get_upstream_dataset_events("reader_v1", made.run_id).dataset_events[-1].extra == {"by": "hand"}

pools = apis.PoolApi(api)
pools.post_pool(models.Pool(name="small", slots=2))
assert pools.patch_pool("small", models.Pool(slots=3), update_mask=["slots"]).open_slots == 3
assert pools.get_pool("small").slots == 3
assert "small" in [each.name for each in pools.get_pools().pools]
pools.delete_pool("small")

connections = apis.ConnectionApi(api)
connections.post_connection(models.Connection(connection_id="db", conn_type="postgres", password="hunter2"))
assert connections.patch_connection("db", models.Connection(port=5432), update_mask=["port"]).port == 5432
assert "hunter2" not in str(connections.get_connection("db"))
assert [each.connection_id for each in connections.get_connections().connections] == ["db"]
connections.delete_connection("db")

[broken] = apis.ImportErrorApi(api).get_import_errors().import_errors
assert "ZeroDivisionError" in apis.ImportErrorApi(api).get_import_error(broken.import_error_id).stack_trace
[entry] = apis.EventLogApi(api).get_event_logs(dag_id=DAG, event="clear task instances").event_logs
assert apis.EventLogApi(api).get_event_log(entry.event_log_id).owner == "admin"
