"""HTTP, Slack and mail, by today's classes and by those of Airflow 1.10."""

import os
from datetime import datetime

from airflow import DAG
from airflow.contrib.hooks.slack_webhook_hook import SlackWebhookHook
from airflow.operators.http_operator import SimpleHttpOperator
from airflow.operators.python import PythonOperator
from airflow.providers.http.operators.http import HttpOperator
from airflow.providers.http.sensors.http import HttpSensor
from airflow.providers.slack.notifications.slack_webhook import send_slack_webhook_notification
from airflow.providers.slack.operators.slack import SlackAPIPostOperator
from airflow.providers.slack.operators.slack_webhook import SlackWebhookOperator
from airflow.providers.smtp.notifications.smtp import SmtpNotifier
from airflow.providers.smtp.operators.smtp import EmailOperator


def tell_slack():
    SlackWebhookHook(http_conn_id="old_slack", message="by the hook", channel="#data").execute()


with DAG("messages", schedule="@once", start_date=datetime(2024, 3, 1), is_paused_upon_creation=False):
    order = HttpOperator(
        task_id="order",
        http_conn_id="api",
        endpoint="orders",
        data='{"day": "{{ ds }}"}',
        response_filter=lambda response: response.json()["id"],
    )
    ready = HttpSensor(task_id="ready", http_conn_id="api", endpoint="ready/{{ ds }}", deferrable=True, poke_interval=0.1)
    fetch = SimpleHttpOperator(task_id="fetch", http_conn_id="api", method="GET", endpoint=order.output, xcom_push=True)
    order >> ready >> fetch

    SlackWebhookOperator(task_id="slack", slack_webhook_conn_id="slack", message="today, {{ ds }}")
    SlackWebhookOperator(
        task_id="old_slack", http_conn_id="old_slack", webhook_token="/T2/{{ ds_nodash }}", message="old", link_names=True
    )
    SlackAPIPostOperator(task_id="post", token="xoxb-fake-token", base_url=os.environ["SLACK_API"], text="posted")
    PythonOperator(
        task_id="notified",
        python_callable=tell_slack,
        on_success_callback=[
            send_slack_webhook_notification(slack_webhook_conn_id="slack", text="{{ ti.task_id }} is done"),
            SmtpNotifier(to="team@example.com", subject="{{ ti.task_id }} is done", html_content="All is well."),
        ],
    )
    EmailOperator(task_id="mail", to="boss@example.com", subject="Report {{ ds }}", html_content="<b>12</b> sold")
