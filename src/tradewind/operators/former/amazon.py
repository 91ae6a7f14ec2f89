"""What the amazon provider has dropped. Each class is made on first use, as its base is slow to import."""

import copy
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

from tradewind.operators.former import provided
from tradewind.operators.former.translation import successor_class


def _aws_hook() -> type:
    base = provided("amazon.aws.hooks.base_aws.AwsBaseHook")

    class AwsHook(base):  # type: ignore[misc, valid-type]
        """It is told its service at each call, where its successor is told when it is made."""

        def get_client_type(
            self, client_type: str = "", region_name: str | None = None, *args: Any, **kwargs: Any
        ) -> Any:
            hook = self._for(client_type, None) if client_type else self
            return base.get_client_type(hook, region_name or self.region_name, *args, **kwargs)

        def get_resource_type(
            self, resource_type: str = "", region_name: str | None = None, *args: Any, **kwargs: Any
        ) -> Any:
            hook = self._for(None, resource_type) if resource_type else self
            return base.get_resource_type(hook, region_name or self.region_name, *args, **kwargs)

        def _for(self, client_type: str | None, resource_type: str | None) -> Any:
            hook = copy.copy(self)
            hook.client_type, hook.resource_type = client_type, resource_type
            return hook

    return AwsHook


def _prefix_sensor() -> type:
    class S3PrefixSensor(provided("amazon.aws.sensors.base_aws.AwsBaseSensor")):  # type: ignore[misc]
        aws_hook_class = provided("amazon.aws.hooks.s3.S3Hook")
        template_fields = ("prefix", "bucket_name")

        def __init__(self, *, bucket_name: str, prefix: str | list[str], delimiter: str = "/", **kwargs: Any) -> None:
            super().__init__(**kwargs)
            self.bucket_name, self.prefix, self.delimiter = bucket_name, prefix, delimiter

        def poke(self, context: object) -> bool:
            prefixes = [self.prefix] if isinstance(self.prefix, str) else self.prefix
            exists = partial(self.hook.check_for_prefix, delimiter=self.delimiter, bucket_name=self.bucket_name)
            return all(exists(prefix=each) for each in prefixes)

    return S3PrefixSensor


def _to_pandas(name: str, value: object) -> Mapping[str, Any]:
    return {"df_kwargs": {name: value}}


def _mysql_to_s3() -> Any:
    successors: dict[str, Any] = {
        "mysql_conn_id": "sql_conn_id",
        "index": partial(_to_pandas, "index"),
        "header": partial(_to_pandas, "header"),
        **dict.fromkeys(("pd_csv_kwargs", "pd_kwargs"), lambda options: {"df_kwargs": options}),
    }
    base = provided("amazon.aws.transfers.sql_to_s3.SqlToS3Operator")

    def execute(self: Any, context: object) -> Any:
        if self.file_format.name != "CSV":
            self.df_kwargs = {name: value for name, value in self.df_kwargs.items() if name != "header"}
        return base.execute(self, context)

    defaults = {"mysql_conn_id": "mysql_default", "index": False, "header": False}
    return successor_class(base, successors, defaults, "MySQLToS3Operator", execute=execute)


_MAKERS: dict[str, Callable[[], Any]] = {
    "AwsHook": _aws_hook,
    "MySQLToS3Operator": _mysql_to_s3,
    "S3PrefixSensor": _prefix_sensor,
}


@cache
def __getattr__(name: str) -> Any:
    if name not in _MAKERS:
        raise AttributeError(name)
    return _MAKERS[name]()
