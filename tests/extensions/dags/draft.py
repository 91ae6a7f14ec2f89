from airflow import DAG

dag = DAG("draft", schedule=None, tags=["draft"])
