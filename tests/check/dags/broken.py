from airflow import DAG

import a_library_that_is_missing  # expect: import-error

print(DAG, a_library_that_is_missing)
