"""A seeded sample of what tools/survey_providers.py does in full. Google's needs libraries that are not installed."""

from tools.survey_providers import PROVIDERS, run_side

# One refuses the survey's dummy arguments, and the others need providers that are not installed.
FAIL_UNDER_AIRFLOW_TOO = {
    "airflow.providers.amazon.aws.operators.glue_crawler:GlueCrawlerOperator",
    "airflow.providers.mysql.transfers.presto_to_mysql",
    "airflow.providers.mysql.transfers.vertica_to_mysql",
}


def test_modules_import_and_operators_are_made_without_airflow_being_loaded(site):
    sampled = [each for each in PROVIDERS if each != "google"]
    faults = run_side("tradewind", "--sample", "8", "--providers", *sampled, env=site.env)
    assert sum(":" not in name for name in faults) > 80 and sum(":" in name for name in faults) > 5
    assert {name: fault for name, fault in faults.items() if fault}.keys() == FAIL_UNDER_AIRFLOW_TOO
