"""Uses every endpoint of /api/v2 through Apache's 3.x client, and prints each that it called."""

import json
import sys
from datetime import UTC, datetime, timedelta

import urllib3
from airflow_client import client
from common import status_of, until


class Client(client.ApiClient):
    def param_serialize(self, method, resource_path, **options):
        print(method, resource_path)
        return super().param_serialize(method, resource_path, **options)


url, password = sys.argv[1:]
token = urllib3.request("POST", f"{url}/auth/token", json={"username": "admin", "password": password}).json()
api = Client(client.Configuration(host=url, access_token=token["access_token"]))
dags, runs, instances = client.DAGApi(api), client.DagRunApi(api), client.TaskInstanceApi(api)
DAG, RUN, DAY = "flow_v2", "first", datetime(2024, 3, 1, tzinfo=UTC)


def ended(dag_id):
    return until(lambda: (state := runs.get_dag_run(dag_id, RUN).state) in ("success", "failed") and state)


def log(try_number):
    return json.dumps(instances.get_log(DAG, RUN, "greet", try_number).to_dict(), default=str, ensure_ascii=False)


assert client.MonitorApi(api).get_health().scheduler.status == "healthy"
assert client.VersionApi(api).get_version().version.startswith("3.3")

variables = client.VariableApi(api)
variables.post_variable(client.VariableBody(key="api_secret_v2", value="hunter2-hunter2"))
variables.post_variable(client.VariableBody(key="region", value="eu"))
assert status_of(client.ApiException, variables.post_variable, client.VariableBody(key="region", value="eu")) == 409
assert variables.patch_variable("region", client.VariableBody(key="region", value="us"), ["value"]).value == "us"
assert variables.get_variable("api_secret_v2").value == "***"
assert [each.key for each in variables.get_variables(variable_key_pattern="REG").variables] == ["region"]
variables.delete_variable("region")

assert {DAG, "daily", "waiting"} <= {each.dag_id for each in dags.get_dags().dags}
assert dags.get_dag("waiting").timetable_summary == "0 6 * * *"
assert dags.get_dag_details("daily").dag_run_timeout == "PT3600S"
assert dags.get_dag_details(DAG).params["who"]["value"] == "all"
assert dags.get_dag_tags().tags == ["v1", "v2"]
assert "def greet" in client.DagSourceApi(api).get_dag_source(DAG).content
assert [each.task_id for each in client.TaskApi(api).get_tasks(DAG).tasks] == ["double", "greet"]
assert client.TaskApi(api).get_task(DAG, "double").is_mapped
assert [each.is_paused for each in dags.patch_dags(client.DAGPatchBody(is_paused=True), dag_id_pattern=DAG).dags] == [
    True
]

made = runs.trigger_dag_run(DAG, client.TriggerDAGRunPostBody(dag_run_id=RUN, logical_date=None, conf={"who": "you"}))
assert made.state == "queued"
assert "paused" in str(instances.get_task_instance_dependencies(DAG, RUN, "greet").dependencies)
assert instances.get_task_instance_dependencies_by_map_index(DAG, RUN, "double", 0).dependencies
assert instances.get_task_instances(DAG, RUN).total_entries == 3
assert dags.patch_dag(DAG, client.DAGPatchBody(is_paused=False), ["is_paused"]).is_paused is False
runs.trigger_dag_run("blocked_v2", client.TriggerDAGRunPostBody(dag_run_id=RUN, logical_date=DAY))
assert ended(DAG) == "success"
assert [each.dag_run_id for each in runs.get_dag_runs(DAG, state=["success"]).dag_runs] == [RUN]
assert runs.get_list_dag_runs_batch("~", client.DAGRunsBatchBody(dag_ids=[DAG])).total_entries == 1
assert {each.state: each.count for each in client.DagStatsApi(api).get_dag_stats([DAG]).dags[0].stats}["success"] == 1

assert "hello you" in log(1)
assert "안녕" in log(1)
xcoms = client.XComApi(api)
assert [each.key for each in xcoms.get_xcom_entries(DAG, RUN, "greet").xcom_entries] == ["return_value"]
assert xcoms.get_xcom_entry(DAG, "greet", RUN, "return_value").actual_instance.value == {"rows": 3}
assert xcoms.create_xcom_entry(DAG, "greet", RUN, client.XComCreateBody(key="mine", value=[1])).value == [1]
assert xcoms.update_xcom_entry(DAG, "greet", RUN, "mine", client.XComUpdateBody(value=[2])).value == [2]
xcoms.delete_xcom_entry(DAG, "greet", RUN, "mine")

assert [each.map_index for each in instances.get_mapped_task_instances(DAG, RUN, "double").task_instances] == [0, 1]
assert instances.get_mapped_task_instance(DAG, RUN, "double", 1).state == "success"
assert instances.get_task_instances_batch("~", "~", client.TaskInstancesBatchBody(dag_ids=[DAG])).total_entries == 3
clear = client.ClearTaskInstancesBody.from_dict({"dry_run": False, "only_failed": False, "task_ids": ["greet"]})
assert [each.task_id for each in instances.post_clear_task_instances(DAG, clear).task_instances] == ["greet"]
assert ended(DAG) == "success"
assert "2 안녕" in log(2)
assert [each.state for each in instances.get_task_instance_tries(DAG, RUN, "greet").task_instances] == ["success"] * 2
assert instances.get_task_instance_try_details(DAG, RUN, "greet", 1).try_number == 1
assert instances.get_mapped_task_instance_tries(DAG, RUN, "double", 0).total_entries == 1
assert instances.get_mapped_task_instance_try_details(DAG, RUN, "double", 1, 0).state == "success"

assert ended("blocked_v2") == "failed"
blocked = instances.get_task_instance("blocked_v2", RUN, "call")
assert (blocked.state, blocked.rendered_fields["bash_command"]) == ("upstream_failed", "curl -u *** 2024-03-01")
# Not a dry run, whose answer this client cannot read: a task instance fits both models that it has for one.
again = runs.clear_dag_run("blocked_v2", RUN, client.DAGRunClearBody(dry_run=False)).actual_instance
assert again.dag_run_id == RUN
assert ended("blocked_v2") == "failed"
assert instances.get_task_instance("blocked_v2", RUN, "fail").try_number == 2
skip = client.PatchTaskInstanceBody(new_state="skipped")
assert instances.patch_task_instance_dry_run(DAG, RUN, "double", skip).total_entries == 2
assert instances.patch_task_instance_dry_run_by_map_index(DAG, RUN, "double", 1, skip).total_entries == 1
assert instances.patch_task_instance_by_map_index(DAG, RUN, "double", 1, skip).task_instances[0].state == "skipped"
assert instances.patch_task_instance("blocked_v2", RUN, "call", skip).task_instances[0].state == "skipped"
assert runs.patch_dag_run("blocked_v2", RUN, client.DAGRunPatchBody(state="success")).state == "success"
runs.delete_dag_run("blocked_v2", RUN)
dags.delete_dag("blocked_v2")

assets = client.AssetApi(api)
[asset] = assets.get_assets(uri_pattern="reports/v2").assets
assert [each.dag_id for each in assets.get_asset(asset.id).scheduled_dags] == ["reader_v2"]
assert [each.name for each in assets.get_asset_aliases().asset_aliases] == ["reports"]
assets.create_asset_event(client.CreateAssetEventsBody(asset_id=asset.id, extra={"by": "hand"}))
[made] = until(lambda: assets.get_asset_events(asset_id=asset.id).asset_events[2].created_dagruns)
assert runs.get_upstream_asset_events("reader_v2", made.run_id).asset_events[-1].extra == {"by": "hand"}

backfills = client.BackfillApi(api)
days = {"from_date": DAY, "to_date": DAY + timedelta(days=2), "max_active_runs": 1}
assert backfills.create_backfill_dry_run(client.BackfillPostBody(dag_id="daily", **days)).total_entries == 3
quick = backfills.create_backfill(client.BackfillPostBody(dag_id="daily", **days))
until(lambda: backfills.get_backfill(quick.id).completed_at)
assert runs.get_dag_runs("daily", run_type=["backfill"], state=["success"]).total_entries == 3
slow = backfills.create_backfill(client.BackfillPostBody(dag_id="waiting", **days))
assert (
    status_of(client.ApiException, backfills.create_backfill, client.BackfillPostBody(dag_id="waiting", **days)) == 409
)
[first] = until(lambda: instances.get_task_instances("waiting", "~", state=["running"]).task_instances)
assert client.PoolApi(api).get_pool("default_pool").running_slots >= 1
assert status_of(client.ApiException, runs.delete_dag_run, "waiting", first.dag_run_id) == 409
assert runs.patch_dag_run("waiting", first.dag_run_id, client.DAGRunPatchBody(state="failed")).state == "failed"
# The backfill goes on to its next date.
until(lambda: runs.get_dag_runs("waiting", state=["running"]).dag_runs)
assert backfills.pause_backfill(slow.id).is_paused
assert not backfills.unpause_backfill(slow.id).is_paused
assert backfills.cancel_backfill(slow.id).completed_at
assert [each.id for each in backfills.list_backfills("waiting").backfills] == [slow.id]

pools = client.PoolApi(api)
pools.post_pool(client.PoolBody(name="small", slots=2))
assert pools.patch_pool("small", client.PoolPatchBody(slots=3), ["slots"]).open_slots == 3
assert "small" in [each.name for each in pools.get_pools().pools]
pools.delete_pool("small")

connections = client.ConnectionApi(api)
connections.post_connection(client.ConnectionBody(connection_id="db", conn_type="postgres", password="hunter2"))
change = client.ConnectionBody(connection_id="db", conn_type="postgres", port=5432)
assert connections.patch_connection("db", change, ["port"]).port == 5432
assert connections.get_connection("db").password == "***"
assert [each.connection_id for each in connections.get_connections().connections] == ["db"]
connections.delete_connection("db")

[broken] = client.ImportErrorApi(api).get_import_errors().import_errors
assert "ZeroDivisionError" in client.ImportErrorApi(api).get_import_error(broken.import_error_id).stack_trace
[entry] = client.EventLogApi(api).get_event_logs(dag_id=DAG, event="clear task instances").event_logs
assert client.EventLogApi(api).get_event_log(entry.event_log_id).owner == "admin"
