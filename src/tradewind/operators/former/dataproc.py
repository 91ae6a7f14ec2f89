"""The operator that each kind of Dataproc job had. The provider still has their base, and its builder of jobs."""

import os
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from tradewind.authoring.exceptions import AirflowFailException
from tradewind.operators.former import provided
from tradewind.operators.former.translation import Successors, successor_class

_Base = provided("google.cloud.operators.dataproc.DataprocJobBaseOperator")

# Each argument, and the builder's method that takes it.
_QUERY = {"query": "add_query", "query_uri": "add_query_uri", "variables": "add_variables"}
_PROGRAM = {"arguments": "add_args", "archives": "add_archive_uris", "files": "add_file_uris"}
_JAR = {**_PROGRAM, "main_jar": "", "main_class": ""}
_PYTHON = {**_PROGRAM, "main": "set_python_main", "pyfiles": "add_python_file_uris"}
_TEMPLATED = ("query", "variables", "main", "arguments")
_OF_ALL = (
    "job_name",
    "cluster_name",
    "region",
    "dataproc_jars",
    "dataproc_properties",
    "impersonation_chain",
)


class _Job(NamedTuple):
    job_type: str
    arguments: Mapping[str, str]
    # Airflow 1.10 has it in the names of two arguments, as in dataproc_pig_jars.
    word: str
    template_ext: Sequence[str] = ()


_JOBS = {
    "DataprocSubmitHadoopJobOperator": _Job("hadoop_job", _JAR, "hadoop"),
    "DataprocSubmitHiveJobOperator": _Job("hive_job", _QUERY, "hive", (".q", ".hql")),
    "DataprocSubmitPigJobOperator": _Job("pig_job", _QUERY, "pig", (".pg", ".pig")),
    "DataprocSubmitPySparkJobOperator": _Job("pyspark_job", _PYTHON, "pyspark"),
    "DataprocSubmitSparkJobOperator": _Job("spark_job", _JAR, "spark"),
    "DataprocSubmitSparkSqlJobOperator": _Job("spark_sql_job", _QUERY, "spark", (".q",)),
}


class _Submit(_Base):  # type: ignore[misc, valid-type]
    job_arguments: Mapping[str, str]

    def __init__(self, **kwargs: Any) -> None:
        self.__dict__.update({name: kwargs.pop(name, None) for name in self.job_arguments})
        super().__init__(**kwargs)

    def generate_job(self) -> Any:
        self.job_template = builder = self.create_job_template()
        for name, method in self.job_arguments.items():
            if method and (value := getattr(self, name)) is not None:
                getattr(builder, method)(value)
        if "main_jar" in self.job_arguments:
            builder.set_main(self.main_jar, self.main_class)
        return builder.build()["job"]

    def execute(self, context: Any) -> Any:
        if os.path.isfile(main := vars(self).get("main") or ""):
            raise AirflowFailException(f"`main` is the local file {main}. Upload it, and give its gs:// address.")
        self.generate_job()
        return super().execute(context)


@cache
def __getattr__(name: str) -> Any:
    if name not in _JOBS:
        raise AttributeError(name)
    job = _JOBS[name]
    successors: Successors = {
        **{each: partial(_as_it_is, each) for each in job.arguments},
        f"dataproc_{job.word}_properties": "dataproc_properties",
        f"dataproc_{job.word}_jars": "dataproc_jars",
        "delegate_to": None,
    }
    return successor_class(
        _Submit,
        successors,
        {"region": "global"},
        name,
        job_type=job.job_type,
        job_arguments=job.arguments,
        template_ext=job.template_ext,
        template_fields=(*(each for each in _TEMPLATED if each in job.arguments), *_OF_ALL),
    )


def _as_it_is(name: str, value: object) -> Mapping[str, Any]:
    """Listing an argument is what lets `default_args` and `partial` give it."""
    return {name: value}
