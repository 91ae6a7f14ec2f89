import json

import boto3
import pytest
from moto.server import ThreadedMotoServer
from moto.ses.models import ses_backends


@pytest.fixture
def aws():
    """What a client needs to reach moto."""
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    keys = {"aws_access_key_id": "fake-key", "aws_secret_access_key": "fake-secret"}
    yield {"endpoint_url": f"http://127.0.0.1:{server.get_host_and_port()[1]}", "region_name": "us-east-1", **keys}
    server.stop()


def test_objects_and_messages_move_with_credentials_from_a_secrets_backend(site, connect, schedule, aws):
    s3, secrets = boto3.client("s3", **aws), boto3.client("secretsmanager", **aws)
    s3.create_bucket(Bucket="shop")
    secrets.create_secret(Name="airflow/variables/bucket", SecretString="shop")
    secrets.create_secret(Name="airflow/connections/lake", SecretString=json.dumps({"conn_type": "aws", "extra": aws}))
    boto3.client("ssm", **aws).put_parameter(Name="/airflow/variables/region", Value="north", Type="String")
    boto3.client("sqs", **aws).create_queue(QueueName="orders")
    role = "arn:aws:iam::123456789012:role/steps"
    boto3.client("stepfunctions", **aws).create_state_machine(name="steps", definition="{}", roleArn=role)
    backend = "airflow.contrib.secrets.aws_secrets_manager.SecretsManagerBackend"
    site.set(secrets__backend=backend, secrets__backend_kwargs=json.dumps(aws))
    ses = boto3.client("ses", **aws)
    ses.verify_email_identity(EmailAddress="dags@example.com")
    site.set(email__email_backend="airflow.providers.amazon.aws.utils.emailer.send_email")
    site.set(email__email_conn_id="lake", email__from_email="dags@example.com")
    connect("local", "sqlite", host=str(site.out / "local.db"))

    xcoms = schedule("amazon")
    read = xcoms["read"]["return_value"]
    assert (read["by_hook"], read["parameter"]) == ("12 sold", "north") and "shop" in read["buckets"]
    stored = {key: s3.get_object(Bucket="shop", Key=key)["Body"].read() for key in ("by-path", "rows.csv")}
    assert stored == {"by-path": b"written", "rows.csv": b"1,x\n"}
    assert [each["Body"] for each in xcoms["receive"]["messages"]] == ["2024-03-01"]
    [mail] = ses_backends["123456789012"]["us-east-1"].sent_messages
    assert "Subject: Report" in mail.raw_data and "boss@example.com" in mail.destinations
    link = xcoms["machine"]["_links"]["State Machine Details"]
    assert link.startswith("https://console.aws.amazon.com/states/") and link.endswith("stateMachine%3Asteps")
