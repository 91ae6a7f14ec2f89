"""The old names, arguments and defaults are those of Airflow 1.10.15 and of the providers' releases for Airflow 2."""

import importlib.util

import pytest

from tradewind.airflow_names import hook
from tradewind.airflow_names.old_paths import old_paths
from tradewind.authoring.connections import Connection
from tradewind.authoring.exceptions import AirflowException
from tradewind.authoring.task_decorator import task
from tradewind.model.provider_packages import provider_of_module
from tradewind.model.states import Dialect


@pytest.mark.parametrize(
    ("statement", "package"),
    [
        ("from airflow.providers.snowflake.operators.snowflake import SnowflakeOperator", "snowflake"),
        ("import airflow.providers.microsoft.azure.hooks.wasb", "microsoft-azure"),
        ("from airflow.providers.common.messaging import triggers", "common-messaging"),
        ("from airflow.providers.cncf import kubernetes", "cncf-kubernetes"),
        ("from airflow.providers import amazon", "amazon"),
        ("from airflow.hooks.postgres_hook import PostgresHook", "postgres"),
        ("from airflow.operators.hive_operator import HiveOperator", "apache-hive"),
        ("from airflow.operators.postgres_operator import PostgresOperator", "postgres"),
        ("from airflow.operators import SimpleHttpOperator", "http"),
    ],
)
def test_a_missing_provider_gives_its_install_command(statement, package):
    hook.install()
    with pytest.raises(ImportError, match=f"`pip install apache-airflow-providers-{package}`"):
        exec(statement)


def test_a_missing_provider_is_named_for_its_decorator_and_its_connection_type():
    with pytest.raises(AttributeError, match="`pip install apache-airflow-providers-cncf-kubernetes`"):
        task.kubernetes()
    with pytest.raises(AirflowException, match="`pip install apache-airflow-providers-amazon`"):
        Connection("lake", "aws").get_hook()


def test_asking_whether_a_provider_is_installed_raises_nothing():
    hook.install()
    assert [importlib.util.find_spec(f"airflow.providers.{name}") for name in ("google", "microsoft.azure")] == [
        None
    ] * 2


def test_every_successor_is_defined_in_its_installed_provider(providers):
    """By its source, since the libraries of most of Google's services are not installed."""
    checked = 0
    for path in {path for names in old_paths().values() for path in names.values()}:
        module, _, name = path.rpartition(".")
        if (provider := provider_of_module(module)) and providers.joinpath(
            "airflow/providers", *provider.split(".")
        ).exists():
            assert name in providers.joinpath(*module.split(".")).with_suffix(".py").read_text(), path
            checked += 1
    assert checked > 300


def test_old_arguments_reach_their_successors(python, connect):
    connect("google_cloud_default", "google_cloud_platform", extra={"is_anonymous": True, "project": "shop"})
    seen = python("""
        from airflow import DAG
        from airflow.contrib.operators.dataproc_operator import DataProcPySparkOperator
        from airflow.contrib.operators.gcs_to_bq import GoogleCloudStorageToBigQueryOperator as OldLoad
        from airflow.operators.postgres_operator import PostgresOperator
        from airflow.providers.google.cloud.transfers.gcs_to_bigquery import GCSToBigQueryOperator as Load
        from airflow.providers.slack.operators.slack_webhook import SlackWebhookOperator

        class Mine(PostgresOperator):
            template_fields = ("sql", "postgres_conn_id")

        def error_of(work):
            try:
                work()
            except Exception as error:
                return str(error)

        table = dict(bucket="b", source_objects=["o"], destination_project_dataset_table="d.t")
        dataproc = "airflow.providers.google.cloud.operators.dataproc"
        shared = {"conn_id": "other", "bigquery_conn_id": "shared", "http_conn_id": "api", "delegate_to": "me"}
        with DAG("d", default_args=shared):
            plain = PostgresOperator(task_id="plain", sql="", runtime_parameters={"search_path": "a, b"})
            mine = Mine(task_id="mine", sql=plain.output, postgres_conn_id="{{ 'east' }}")
            upstream, mine.sql = list(mine.upstream_task_ids), ""
            mine.render_template_fields({})
            spark = DataProcPySparkOperator(task_id="spark", main="gs://b/m.py", dataproc_pyspark_jars=["gs://b/j"])
            print(json.dumps({
                "plain": [plain.task_type, plain.conn_id, plain.hook_params],
                "mine": [mine.conn_id, upstream],
                "loads": [
                    OldLoad(task_id="a", **table).gcp_conn_id,
                    OldLoad(task_id="b", gcp_conn_id="own", **table).gcp_conn_id,
                    Load(task_id="c", **table).gcp_conn_id,
                    Load(task_id="d", bigquery_conn_id="own", **table).gcp_conn_id,
                ],
                "slack": SlackWebhookOperator(task_id="slack", slack_webhook_conn_id="slack").hook.http_conn_id,
                "spark": [spark.region, spark.generate_job()["pyspark_job"]],
                "refused": error_of(lambda: OldLoad(task_id="e", delegate_to="me", **table)),
                "gone": error_of(lambda: exec(f"from {dataproc} import DataprocScaleClusterOperator")),
            }))
    """)
    assert seen["plain"] == ["PostgresOperator", "postgres_default", {"options": r"-c search_path=a,\ b"}]
    assert seen["mine"] == ["east", ["plain"]]
    assert seen["loads"] == ["shared", "own", "google_cloud_default", "own"], "today's path ignores old default_args"
    assert seen["slack"] is None
    assert seen["spark"] == ["global", {"jar_file_uris": ["gs://b/j"], "main_python_file_uri": "gs://b/m.py"}]
    assert "no longer has `delegate_to`" in seen["refused"]
    assert "Use DataprocUpdateClusterOperator" in seen["gone"]


def test_a_path_of_airflow_1_shows_the_dialect_and_a_providers_old_path_does_not(site):
    imports = {"one": "airflow.operators.sqlite_operator", "any": "airflow.providers.sqlite.operators.sqlite"}
    for name, module in imports.items():
        site.write(f"{name}.py", f"from airflow import DAG\nfrom {module} import SqliteOperator\ndag = DAG({name!r})")
    site.run("dags", "list")
    with site.store.read() as transaction:
        shown = {record.dag_id: spec.file_dialect for record, spec in transaction.dags.with_specs()}
    assert shown == {"one": Dialect.AIRFLOW_2, "any": None}
