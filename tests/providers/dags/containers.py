"""Docker and Kubernetes, with today's arguments and with those of Airflow 1.10."""

import os
from datetime import datetime

from airflow import DAG
from airflow.contrib.operators.kubernetes_pod_operator import KubernetesPodOperator as OldPodOperator
from airflow.decorators import task
from airflow.kubernetes.secret import Secret
from airflow.kubernetes.volume import Volume
from airflow.kubernetes.volume_mount import VolumeMount
from airflow.operators.docker_operator import DockerOperator
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator

with DAG(
    "containers",
    schedule="@once",
    start_date=datetime(2024, 3, 1),
    is_paused_upon_creation=False,
    default_args={
        "image": "shop:1",
        "docker_url": os.environ["STAND_IN"],
        "api_version": "1.43",
        "mount_tmp_dir": False,
        "namespace": "jobs",
        "random_name_suffix": False,
    },
):
    DockerOperator(task_id="container", command="load {{ ds }}", volumes=["/data:/in:ro"], auto_remove=True)

    @task.docker
    def doubled(number):
        return {"doubled": number * 2}

    doubled(21)

    KubernetesPodOperator(task_id="pod", name="pod", arguments=["{{ ds }}"], env_vars={"RUN": "{{ task.task_id }}"})
    KubernetesPodOperator(task_id="deferred", name="deferred", deferrable=True, poll_interval=0.1)
    OldPodOperator(
        task_id="old",
        name="old",
        resources={"request_memory": "1Gi", "limit_cpu": 2},
        node_selectors={"disk": "ssd"},
        secrets=[Secret("env", "TOKEN", "shop", "token")],
        volumes=[Volume("data", {"persistentVolumeClaim": {"claimName": "data"}})],
        volume_mounts=[VolumeMount("data", "/in", None, True)],
        is_delete_operator_pod=False,
    )

    @task.kubernetes(name="function", random_name_suffix=False)
    def shout(text):
        print(text.upper())

    shout("{{ task.task_id }}")
