"""A file goes up by SFTP, is changed by SSH, and comes back."""

import os
from datetime import datetime

from airflow import DAG
from airflow.contrib.hooks.ssh_hook import SSHHook
from airflow.contrib.operators.sftp_operator import SFTPOperation, SFTPOperator, _make_intermediate_dirs
from airflow.contrib.operators.ssh_operator import SSHOperator
from airflow.decorators import task
from airflow.providers.sftp.sensors.sftp import SFTPSensor

OUT = os.environ["OUT"]
FAR = f"{OUT}/far/{{{{ ds }}}}"

with DAG(
    "remote_files",
    schedule="@once",
    start_date=datetime(2024, 3, 1),
    is_paused_upon_creation=False,
    default_args={"ssh_conn_id": "far", "sftp_conn_id": "far"},
):
    put = SFTPOperator(
        task_id="put", local_filepath=f"{OUT}/near.txt", remote_filepath=f"{FAR}/in.txt", create_intermediate_dirs=True
    )
    shout = SSHOperator(task_id="shout", command=f"tr a-z A-Z < {FAR}/in.txt | tee {FAR}/out.txt", timeout=60)
    wait = SFTPSensor(task_id="wait", path=f"{FAR}/out.txt", deferrable=True, poke_interval=0.2)
    get = SFTPOperator(
        task_id="get",
        ssh_hook=SSHHook("far", timeout=60),
        ssh_conn_id=None,
        operation=SFTPOperation.GET,
        local_filepath=f"{OUT}/back.txt",
        remote_filepath=f"{FAR}/out.txt",
    )

    @task.sftp_sensor(path=f"{OUT}/back.txt")
    def make_folders(**found):
        with SSHHook("far").get_conn() as client:
            _make_intermediate_dirs(client.open_sftp(), f"{OUT}/far/a/b")
        return "made"

    put >> [shout, wait]
    [shout, wait] >> get >> make_folders()
