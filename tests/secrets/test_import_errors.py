def test_an_import_error_does_not_hold_a_secret_that_the_file_read(home):
    home.env["AIRFLOW_VAR_API_TOKEN"] = "hunter2hunter2"
    home.write("leaky.py", "from airflow.models import DAG, Variable\nint(Variable.get('api_token'))\n")
    [row] = home.rows("dags", "list-import-errors", exits=1)
    assert row["error"].endswith("invalid literal for int() with base 10: '***'")
