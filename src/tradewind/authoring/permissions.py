"""The words of a DAG's `access_control`."""

ACTION_CAN_CREATE = "can_create"
ACTION_CAN_DELETE = "can_delete"
ACTION_CAN_EDIT = "can_edit"
ACTION_CAN_READ = "can_read"
RESOURCE_DAG = "DAGs"
RESOURCE_DAG_RUN = "DAG Runs"
