from airflow.exceptions import AirflowClusterPolicySkipDag, AirflowClusterPolicyViolation


def dag_policy(dag):
    if "draft" in dag.tags:
        raise AirflowClusterPolicySkipDag("a draft")
    if "forbidden" in dag.tags:
        raise AirflowClusterPolicyViolation("no forbidden DAGs")


def task_policy(task):
    task.queue = "policy"


def get_airflow_context_vars(context):
    return {"cluster": "blue"}
