from airflow import DAG

dag = DAG("forbidden", schedule=None, tags=["forbidden"])
