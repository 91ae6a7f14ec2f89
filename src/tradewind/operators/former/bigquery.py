"""BigQuery's dropped operators. Each builds the resource that its successor takes, once its fields are rendered."""

from collections.abc import Mapping, Sequence
from typing import Any

from tradewind.authoring.exceptions import InvalidArgument
from tradewind.authoring.utilities import merge_dicts
from tradewind.operators.former import provided
from tradewind.operators.former.translation import Successors, successor_class

_MODULE = "google.cloud.operators.bigquery"
_CONNECTION: Successors = {"bigquery_conn_id": "gcp_conn_id", "delegate_to": None}


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None and value not in ((), [], {})}


def _table_named(name: str, task: Any) -> dict[str, str]:
    hook = provided("google.cloud.hooks.bigquery.BigQueryHook")(
        gcp_conn_id=task.gcp_conn_id, impersonation_chain=task.impersonation_chain
    )
    parts = hook.split_tablename(name, task.project_id or hook.project_id)
    return dict(zip(("projectId", "datasetId", "tableId"), parts, strict=True))


class _ExecuteQuery(provided(f"{_MODULE}.BigQueryInsertJobOperator")):  # type: ignore[misc]
    template_fields = ("sql", "destination_dataset_table", "labels", "query_params", "impersonation_chain")
    template_ext = (".sql",)

    def __init__(
        self,
        *,
        sql: str | Sequence[str],
        destination_dataset_table: str | None = None,
        write_disposition: str = "WRITE_EMPTY",
        create_disposition: str = "CREATE_IF_NEEDED",
        allow_large_results: bool = False,
        flatten_results: bool | None = None,
        udf_config: Sequence[Any] | None = None,
        use_legacy_sql: bool = True,
        maximum_billing_tier: int | None = None,
        maximum_bytes_billed: float | None = None,
        schema_update_options: Sequence[str] | None = None,
        query_params: Sequence[Any] | None = None,
        labels: Mapping[str, str] | None = None,
        priority: str = "INTERACTIVE",
        time_partitioning: Mapping[str, Any] | None = None,
        api_resource_configs: Mapping[str, Any] | None = None,
        cluster_fields: Sequence[str] | None = None,
        encryption_configuration: Mapping[str, str] | None = None,
        **kwargs: Any,
    ) -> None:
        # It never deferred, whatever default_args say, and several queries could not.
        super().__init__(configuration={}, deferrable=False, **kwargs)
        self.sql, self.destination_dataset_table = sql, destination_dataset_table
        self.labels, self.query_params, self.api_resource_configs = labels, query_params, api_resource_configs
        self.write_disposition, self.create_disposition = write_disposition, create_disposition
        self.allow_large_results, self.flatten_results = allow_large_results, flatten_results
        self.udf_config, self.use_legacy_sql, self.priority = udf_config, use_legacy_sql, priority
        self.maximum_billing_tier, self.maximum_bytes_billed = maximum_billing_tier, maximum_bytes_billed
        self.schema_update_options, self.time_partitioning = schema_update_options, time_partitioning
        self.cluster_fields, self.encryption_configuration = cluster_fields, encryption_configuration

    def execute(self, context: Any) -> Any:
        job_ids, chosen_id = [], self.job_id  # type: ignore[has-type]
        for sql in [self.sql] if isinstance(self.sql, str) else self.sql:
            self.configuration, self.job_id = self._configuration_of(sql), chosen_id
            job_ids.append(super().execute(context))
        return job_ids[0] if isinstance(self.sql, str) else job_ids

    def _configuration_of(self, sql: str) -> dict[str, Any]:
        query = _given(
            query=sql,
            priority=self.priority,
            useLegacySql=self.use_legacy_sql,
            queryParameters=self.query_params,
            userDefinedFunctionResources=self.udf_config,
            maximumBillingTier=self.maximum_billing_tier,
            maximumBytesBilled=self.maximum_bytes_billed and str(int(self.maximum_bytes_billed)),
            timePartitioning=self.time_partitioning,
            schemaUpdateOptions=list(self.schema_update_options or ()),
            clustering=_given(fields=self.cluster_fields),
            destinationEncryptionConfiguration=self.encryption_configuration,
        )
        if self.destination_dataset_table:
            query |= _given(
                destinationTable=_table_named(self.destination_dataset_table, self),
                allowLargeResults=self.allow_large_results,
                flattenResults=self.flatten_results,
                writeDisposition=self.write_disposition,
                createDisposition=self.create_disposition,
            )
        labels = dict(self.labels or {})
        return merge_dicts(self.api_resource_configs or {}, _given(query=query, labels=labels))


class _CreateEmptyTable(provided(f"{_MODULE}.BigQueryCreateTableOperator")):  # type: ignore[misc]
    template_fields = (
        *("dataset_id", "table_id", "table_resource", "project_id", "gcs_schema_object"),
        *("labels", "view", "materialized_view", "impersonation_chain"),
    )

    def __init__(
        self,
        *,
        table_resource: Mapping[str, Any] | None = None,
        schema_fields: Sequence[Any] | None = None,
        time_partitioning: Mapping[str, Any] | None = None,
        labels: Mapping[str, str] | None = None,
        view: Mapping[str, Any] | None = None,
        materialized_view: Mapping[str, Any] | None = None,
        encryption_configuration: Mapping[str, str] | None = None,
        cluster_fields: Sequence[str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(table_resource=table_resource, **kwargs)
        self.schema_fields, self.time_partitioning, self.labels = schema_fields, time_partitioning, labels
        self.view, self.materialized_view = view, materialized_view
        self.encryption_configuration, self.cluster_fields = encryption_configuration, cluster_fields

    def execute(self, context: Any) -> Any:
        self.table_resource: Any = self.table_resource or _given(
            schema=_given(fields=self.schema_fields),
            timePartitioning=self.time_partitioning,
            clustering=_given(fields=self.cluster_fields),
            labels=self.labels,
            view=self.view,
            materializedView=self.materialized_view,
            encryptionConfiguration=self.encryption_configuration,
        )
        return super().execute(context)


class _CreateExternalTable(provided(f"{_MODULE}.BigQueryCreateTableOperator")):  # type: ignore[misc]
    template_fields = (
        *("bucket", "source_objects", "schema_object", "gcs_schema_bucket", "destination_project_dataset_table"),
        *("labels", "table_resource", "impersonation_chain"),
    )

    def __init__(
        self,
        *,
        table_resource: Mapping[str, Any] | None = None,
        bucket: str | None = None,
        source_objects: Sequence[str] | None = None,
        destination_project_dataset_table: str | None = None,
        schema_fields: Sequence[Any] | None = None,
        schema_object: str | None = None,
        gcs_schema_bucket: str | None = None,
        source_format: str | None = None,
        autodetect: bool = False,
        compression: str | None = None,
        skip_leading_rows: int | None = None,
        field_delimiter: str | None = None,
        max_bad_records: int = 0,
        quote_character: str | None = None,
        allow_quoted_newlines: bool = False,
        allow_jagged_rows: bool = False,
        src_fmt_configs: Mapping[str, Any] | None = None,
        labels: Mapping[str, str] | None = None,
        encryption_configuration: Mapping[str, str] | None = None,
        **kwargs: Any,
    ) -> None:
        if not (table_resource or (bucket and source_objects and destination_project_dataset_table)):
            raise InvalidArgument(
                "BigQueryCreateExternalTableOperator needs `table_resource`, or else `bucket`, `source_objects` and "
                "`destination_project_dataset_table`."
            )
        super().__init__(dataset_id=None, table_id=None, table_resource=table_resource, **kwargs)
        self.bucket, self.source_objects, self.labels = bucket, source_objects, labels
        self.destination_project_dataset_table = destination_project_dataset_table
        self.schema_object, self.gcs_schema_bucket = schema_object, gcs_schema_bucket
        self.schema_fields, self.encryption_configuration = schema_fields, encryption_configuration
        source_format = (source_format or "CSV").upper()
        self._source = _given(
            sourceFormat=source_format, autodetect=autodetect, compression=compression, maxBadRecords=max_bad_records
        )
        options = _given(skipLeadingRows=skip_leading_rows)
        if source_format == "CSV":
            options |= _given(fieldDelimiter=field_delimiter, quote=quote_character)
            options |= _given(allowQuotedNewlines=allow_quoted_newlines, allowJaggedRows=allow_jagged_rows)
        if section := _FORMAT_OPTIONS.get(source_format):
            self._source[section] = {**options, **(src_fmt_configs or {})}

    def execute(self, context: Any) -> Any:
        if self.schema_object and not self.schema_fields:
            self.gcs_schema_object = f"gs://{self.gcs_schema_bucket or self.bucket}/{self.schema_object}"
        self.table_resource: Any = self.table_resource or _given(
            tableReference=_table_named(self.destination_project_dataset_table or "", self),
            schema=_given(fields=self.schema_fields),
            labels=self.labels,
            encryptionConfiguration=self.encryption_configuration,
            externalDataConfiguration=self._source
            | {"sourceUris": [f"gs://{self.bucket}/{each}" for each in self.source_objects or ()]},
        )
        table = self.table_resource["tableReference"]
        self.dataset_id, self.table_id = table["datasetId"], table["tableId"]
        self.project_id: str = table.get("projectId") or self.project_id
        return super().execute(context)


_FORMAT_OPTIONS = {"CSV": "csvOptions", "GOOGLE_SHEETS": "googleSheetsOptions", "PARQUET": "parquetOptions"}

BigQueryExecuteQueryOperator = successor_class(
    _ExecuteQuery, {**_CONNECTION, "bql": "sql"}, name="BigQueryExecuteQueryOperator"
)
BigQueryCreateEmptyTableOperator = successor_class(
    _CreateEmptyTable,
    {**_CONNECTION, "exists_ok": lambda is_ok: {"if_exists": "ignore" if is_ok else "log"}},
    name="BigQueryCreateEmptyTableOperator",
)
BigQueryCreateExternalTableOperator = successor_class(
    _CreateExternalTable, _CONNECTION, name="BigQueryCreateExternalTableOperator"
)
