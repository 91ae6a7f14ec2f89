"""S3, SQS and Step Functions. The connection `lake` and the variable `bucket` are in a secrets backend."""

from datetime import datetime

from airflow import DAG
from airflow.contrib.hooks.aws_hook import AwsHook
from airflow.contrib.sensors.aws_sqs_sensor import SQSSensor
from airflow.decorators import task
from airflow.hooks.S3_hook import S3Hook
from airflow.io.path import ObjectStoragePath
from airflow.models import Variable
from airflow.providers.amazon.aws.operators.s3 import S3CreateObjectOperator
from airflow.providers.amazon.aws.operators.s3_copy_object import S3CopyObjectOperator
from airflow.providers.amazon.aws.operators.sqs import SQSPublishOperator
from airflow.providers.amazon.aws.operators.step_function import StepFunctionStartExecutionOperator
from airflow.providers.amazon.aws.secrets.systems_manager import SystemsManagerParameterStoreBackend
from airflow.providers.amazon.aws.transfers.mysql_to_s3 import MySQLToS3Operator
from airflow.sensors.s3_key_sensor import S3KeySensor
from airflow.sensors.s3_prefix_sensor import S3PrefixSensor
from airflow.configuration import conf
from airflow.utils.email import send_email

ROOT = "s3://{{ var.value.bucket }}"

with DAG(
    "amazon",
    schedule="@once",
    start_date=datetime(2024, 3, 1),
    is_paused_upon_creation=False,
    default_args={"aws_conn_id": "lake"},
):
    create = S3CreateObjectOperator(task_id="create", s3_key=ROOT + "/in/{{ ds }}.txt", data="12 sold")
    wait = S3KeySensor(task_id="wait", bucket_key=ROOT + "/in/*.txt", wildcard_match=True)
    folder = S3PrefixSensor(task_id="folder", bucket_name="{{ var.value.bucket }}", prefix="in")
    copy = S3CopyObjectOperator(task_id="copy", source_bucket_key=ROOT + "/in/{{ ds }}.txt", dest_bucket_key=ROOT + "/out")
    export = MySQLToS3Operator(
        task_id="export", mysql_conn_id="local", query="select 1 as a, 'x' as b", s3_bucket="shop", s3_key="rows.csv"
    )

    @task
    def read():
        bucket = Variable.get("bucket")
        (ObjectStoragePath(f"s3://lake@{bucket}") / "by-path").write_text("written")
        send_email("boss@example.com", "Report", "<b>12</b> sold")
        parameters = SystemsManagerParameterStoreBackend(**conf.getjson("secrets", "backend_kwargs"))
        return {
            "by_hook": S3Hook("lake").read_key("out", bucket),
            "buckets": [each["Name"] for each in AwsHook("lake").get_client_type("s3").list_buckets()["Buckets"]],
            "parameter": parameters.get_variable("region"),
        }

    create >> [wait, folder] >> copy >> read()
    SQSPublishOperator(task_id="publish", sqs_queue="orders", message_content="{{ ds }}") >> SQSSensor(
        task_id="receive", sqs_queue="orders"
    )
    StepFunctionStartExecutionOperator(
        task_id="machine", state_machine_arn="arn:aws:states:us-east-1:123456789012:stateMachine:steps"
    )
