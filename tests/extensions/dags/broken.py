from airflow import DAG

raise KeyError(DAG)
