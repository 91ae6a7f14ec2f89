"""The arguments that providers' classes have lost, and what takes their place."""

import re
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

from tradewind.authoring.base_operator import BaseOperator
from tradewind.authoring.connections import Connection, keep_in_process
from tradewind.authoring.hooks import BaseHook
from tradewind.model.provider_packages import PROVIDERS
from tradewind.operators.former import kubernetes, provided, slack
from tradewind.operators.former.translation import Successors, applicable, successor_class, teach


def _auto_remove(value: object) -> Mapping[str, Any]:
    return {"auto_remove": ("success" if value else "never") if isinstance(value, bool) else value}


def _mounts(volumes: list[str]) -> Mapping[str, Any]:
    return {"mounts": [import_module("docker.types").Mount.parse_mount_string(each) for each in volumes]}


def _sftp_hook(ssh_hook: Any) -> Mapping[str, Any]:
    hook = provided("sftp.hooks.sftp.SFTPHook")(ssh_conn_id=None, remote_host=ssh_hook.remote_host)
    vars(hook).update(vars(ssh_hook))
    return {"sftp_hook": hook}


def _ssh_timeouts(seconds: int) -> Mapping[str, Any]:
    """`timeout` never ended a command that was silent for long, as `cmd_timeout` does."""
    return {"conn_timeout": seconds, "cmd_timeout": None}


def _slack_token(token: str) -> Mapping[str, Any]:
    return {"slack_conn_id": keep_in_process(Connection(conn_type="slack", password=token))}


_GOOGLE: Successors = {"google_cloud_storage_conn_id": "gcp_conn_id", "delegate_to": None}

# From a pattern for the start of a class's path, less "airflow.providers.". All that match apply.
_EVERYWHERE: dict[str, Successors] = {
    r"amazon\.aws\.operators\.athena\.AthenaOperator$": {"max_tries": "max_polling_attempts"},
    r"amazon\.aws\.operators\.batch\.BatchOperator$": {"overrides": "container_overrides"},
    r"amazon\.aws\.transfers\.(s3_to_sftp|sftp_to_s3|mongo_to_s3|imap_attachment_to_s3)\.": {
        "s3_conn_id": "aws_conn_id"
    },
    r"amazon\.aws\.transfers\.gcs_to_s3\.": {**_GOOGLE, "bucket": "gcs_bucket"},
    r"cncf\.kubernetes\.operators\.pod\.KubernetesPodOperator$": {
        "node_selectors": "node_selector",
        "resources": kubernetes.resources_argument,
        "xcom_push": "do_xcom_push",
    },
    r"docker\.operators\.docker\.DockerOperator$": {
        "auto_remove": _auto_remove,
        "skip_exit_code": "skip_on_exit_code",
        "volumes": _mounts,
    },
    r"google\.cloud\.(transfers\.\w+|(operators|sensors|hooks)\.(bigquery|gcs))\.": _GOOGLE,
    r"google\.cloud\.(transfers|operators|sensors|hooks)\.\w*bigquery\w*\.": {"bigquery_conn_id": "gcp_conn_id"},
    r"google\.cloud\.(operators|sensors)\.pubsub\.": {"project": "project_id", "topic_project": "project_id"},
    r"google\.cloud\.transfers\.gcs_to_local\.": {"object": "object_name"},
    r"google\.cloud\.transfers\.s3_to_gcs\.": {"dest_gcs_conn_id": "gcp_conn_id"},
    r"sftp\.hooks\.sftp\.SFTPHook$": {"ftp_conn_id": "ssh_conn_id"},
    r"sftp\.operators\.sftp\.SFTPOperator$": {"ssh_hook": _sftp_hook},
    r"slack\.(operators\.slack\.SlackAPIOperator|hooks\.slack\.SlackHook)$": {"token": _slack_token},
    r"ssh\.hooks\.ssh\.SSHHook$": {"timeout": "conn_timeout"},
    r"ssh\.operators\.ssh\.SSHOperator$": {"timeout": _ssh_timeouts},
}
# For a class that is imported by a path that it no longer has.
_ON_OLD_PATHS: dict[str, Successors] = {
    r"cncf\.kubernetes\.operators\.pod\.KubernetesPodOperator$": {
        "is_delete_operator_pod": lambda deletes: {"on_finish_action": "delete_pod" if deletes else "keep_pod"}
    },
    r"google\.": {"google_cloud_conn_id": "gcp_conn_id", "datastore_conn_id": "gcp_conn_id", **_GOOGLE},
    r"slack\.operators\.slack\.": {"token": _slack_token},
}
_REPLACED = {
    "slack.hooks.slack_webhook.SlackWebhookHook": slack.webhook_hook,
    "slack.operators.slack_webhook.SlackWebhookOperator": slack.webhook_operator,
}
_PROVIDERS_TAUGHT = re.compile(
    rf"{PROVIDERS}\.(amazon|cncf|docker|google|sftp|slack|ssh)\.(\w+\.)?(operators|sensors|hooks|transfers)\."
)

# What each class was taught, since it then seems to take the old names itself.
_taught: dict[type, Successors] = {}


def _path_of(kind: object) -> str:
    """Empty for whatever is not an operator or a hook."""
    if isinstance(kind, type) and not {BaseOperator, BaseHook}.isdisjoint(kind.__mro__):
        return f"{kind.__module__}.{kind.__name__}".removeprefix(f"{PROVIDERS}.")
    return ""


def _successors_in(table: Mapping[str, Successors], kind: type) -> Successors:
    matching = (successors for pattern, successors in table.items() if re.match(pattern, _path_of(kind)))
    listed = {old: new for successors in matching for old, new in successors.items()}
    return listed and applicable(kind, listed)


def may_have_old_arguments(module: str) -> bool:
    return _PROVIDERS_TAUGHT.match(module) is not None


def teach_old_arguments(module: ModuleType) -> None:
    """To the classes of a provider's module that has just been executed."""
    own = {name: kind for name, kind in vars(module).items() if _path_of(kind) and kind.__module__ == module.__name__}
    # All are judged before any is changed, or a subclass would seem to take what its base was just taught.
    lessons = {kind: _successors_in(_EVERYWHERE, kind) for kind in own.values()}
    for kind, successors in lessons.items():
        if successors:
            teach(kind, successors)
            _taught[kind] = successors
    for name, kind in own.items():
        if subclass_of := _REPLACED.get(_path_of(kind)):
            setattr(module, name, subclass_of(kind))


@cache
def as_on_old_path(kind: type) -> type:
    if not _path_of(kind):
        return kind
    inherited = {old: new for base in reversed(kind.__mro__) for old, new in _taught.get(base, {}).items()}
    successors = inherited | {**_successors_in(_ON_OLD_PATHS, kind)}
    return successor_class(kind, successors) if successors else kind
