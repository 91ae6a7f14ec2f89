"""Which of Apache's packages a module or a connection type comes with."""

PROVIDERS = "airflow.providers"

# Apache's providers are named by one word, or by two if the first is one of these.
_FAMILIES = {
    "apache": "beam cassandra drill druid flink hdfs hive iceberg impala kafka kylin livy pig pinot spark tinkerpop",
    "atlassian": "jira",
    "cncf": "kubernetes",
    "common": "ai compat io messaging sql",
    "dbt": "cloud",
    "microsoft": "azure mssql psrp winrm",
}
_BY_ONE_WORD = """airbyte akeyless alibaba amazon apprise arangodb asana celery clickhousedb cloudant cohere databricks
    datadog dingding discord docker edge3 elasticsearch exasol fab facebook ftp git github google grpc hashicorp http
    imap influxdb informatica jdbc jenkins keycloak mongo mysql neo4j odbc openai openfaas openlineage opensearch
    opsgenie oracle pagerduty papermill pgvector pinecone postgres presto qdrant redis salesforce samba segment sendgrid
    sftp singularity slack smtp snowflake sqlite ssh tableau telegram teradata trino vertica vespa weaviate yandex ydb
    zendesk"""
APACHE_PROVIDERS = frozenset(
    [*_BY_ONE_WORD.split(), *(f"{family}.{name}" for family, names in _FAMILIES.items() for name in names.split())]
)
# The types that are not simply their provider's last word.
_CONNECTION_TYPES = {
    "amazon": "athena aws chime emr redshift",
    "apache.hdfs": "webhdfs",
    "apache.hive": "hive_cli hive_metastore hiveserver2",
    "apache.spark": "spark_connect spark_jdbc spark_sql",
    "dbt.cloud": "dbt_cloud",
    "google": "dataprep gcpbigquery gcpcloudsql gcpcloudsqldb gcpspanner gcpssh google_ads google_cloud_platform",
    "hashicorp": "vault",
    "microsoft.azure": "adls azure_cosmos azure_data_factory azure_data_lake wasb",
    "slack": "slackwebhook",
}


def provider_of_module(module: str) -> str | None:
    """As it is named in imports, such as "cncf.kubernetes". None for a module that is in none of Apache's."""
    if not module.startswith(f"{PROVIDERS}."):
        return None
    words = module.split(".")[2:]
    return next((name for name in (words[0], ".".join(words[:2])) if name in APACHE_PROVIDERS), None)


def provider_of_connection_type(conn_type: str) -> str | None:
    listed = (provider for provider, types in _CONNECTION_TYPES.items() if conn_type in types.split())
    return next(listed, None) or next((each for each in APACHE_PROVIDERS if each.split(".")[-1] == conn_type), None)


def is_family(module: str) -> bool:
    """Whether it only holds providers, as `airflow.providers.microsoft` does."""
    parent, _, name = module.rpartition(".")
    return parent == PROVIDERS and name in _FAMILIES


def install_advice(provider: str) -> str:
    return f"Run `pip install apache-airflow-providers-{provider.replace('.', '-')}`."
