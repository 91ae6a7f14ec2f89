from airflow import DAG
from airflow.operators.bash import BashOperator
from shelf import NAME

with DAG(NAME, schedule=None):
    BashOperator(task_id="say", bash_command=f"echo {NAME} {{{{ word }}}}")
