"""BigQuery and Cloud Storage, by today's classes and by those that the provider has dropped."""

from datetime import datetime

from airflow import DAG
from airflow.contrib.hooks.gcs_hook import GoogleCloudStorageHook
from airflow.contrib.operators.bigquery_operator import BigQueryOperator
from airflow.contrib.operators.gcs_to_bq import GoogleCloudStorageToBigQueryOperator
from airflow.decorators import task
from airflow.providers.google.cloud.operators.bigquery import (
    BigQueryCreateEmptyTableOperator,
    BigQueryCreateExternalTableOperator,
    BigQueryInsertJobOperator,
)
from airflow.providers.google.cloud.sensors.gcs import GCSObjectExistenceSensor

FIELDS = [{"name": "total", "type": "INTEGER"}]

with DAG(
    "google_cloud",
    schedule="@once",
    start_date=datetime(2024, 3, 1),
    is_paused_upon_creation=False,
    default_args={"bigquery_conn_id": "cloud", "location": "EU"},
):
    BigQueryInsertJobOperator(
        task_id="job", gcp_conn_id="cloud", configuration={"query": {"query": "select '{{ ds }}'", "useLegacySql": False}}
    )
    BigQueryOperator(
        task_id="old",
        sql=["select 1", "select {{ ds_nodash }}"],
        destination_dataset_table="sales.day_{{ ds_nodash }}",
        write_disposition="WRITE_TRUNCATE",
    )
    GoogleCloudStorageToBigQueryOperator(
        task_id="load",
        bucket="lake",
        source_objects=["{{ ds }}.csv"],
        destination_project_dataset_table="sales.raw",
        schema_fields=FIELDS,
    )
    BigQueryCreateEmptyTableOperator(
        task_id="empty", dataset_id="sales", table_id="empty", schema_fields=FIELDS, labels={"day": "{{ ds }}"}
    )
    BigQueryCreateExternalTableOperator(
        task_id="external",
        bucket="lake",
        source_objects=["{{ ds }}.csv"],
        destination_project_dataset_table="sales.external",
        schema_fields=FIELDS,
        skip_leading_rows=1,
    )
    GCSObjectExistenceSensor(task_id="wait", google_cloud_conn_id="cloud", bucket="lake", object="{{ ds }}.csv")

    @task
    def listed():
        return GoogleCloudStorageHook(google_cloud_storage_conn_id="cloud").list("lake")

    listed()
