from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
from airflow.sdk import DAG, TaskGroup

with DAG("stock"), TaskGroup("shelves"):
    EmptyOperator(task_id="count")

with DAG("restock"):
    ExternalTaskSensor(task_id="task", external_dag_id="stock", external_task_id="shelves.count")
    ExternalTaskSensor(task_id="group", external_dag_id="stock", external_task_group_id="shelves")
    ExternalTaskSensor(task_id="template", external_dag_id="stock", external_task_id="{{ params.task }}")
    ExternalTaskSensor(task_id="elsewhere", external_dag_id="not_in_this_folder", external_task_id="count")
    ExternalTaskSensor(  # expect: sensor-unknown-task
        task_id="misspelt_task", external_dag_id="stock", external_task_id="shelves.cuont"
    )
    ExternalTaskSensor(  # expect: sensor-unknown-task
        task_id="misspelt_group", external_dag_id="stock", external_task_group_id="shelfs"
    )
