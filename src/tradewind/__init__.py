"""A workflow scheduler that runs Apache Airflow DAG files unchanged.

The names that DAG files use are imported when first asked for, since every command imports this package.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tradewind.authoring.assets import Asset as Asset
    from tradewind.authoring.assets import AssetAlias as AssetAlias
    from tradewind.authoring.assets import AssetAll as AssetAll
    from tradewind.authoring.assets import AssetAny as AssetAny
    from tradewind.authoring.assets import Metadata as Metadata
    from tradewind.authoring.base_operator import BaseOperator as BaseOperator
    from tradewind.authoring.connections import Connection as Connection
    from tradewind.authoring.context import Context as Context
    from tradewind.authoring.context import get_current_context as get_current_context
    from tradewind.authoring.dag_bag import DagBag as DagBag
    from tradewind.authoring.deadlines import AsyncCallback as AsyncCallback
    from tradewind.authoring.deadlines import DeadlineAlert as DeadlineAlert
    from tradewind.authoring.deadlines import DeadlineReference as DeadlineReference
    from tradewind.authoring.deadlines import SyncCallback as SyncCallback
    from tradewind.authoring.dependencies import Label as Label
    from tradewind.authoring.dependencies import chain as chain
    from tradewind.authoring.dependencies import chain_linear as chain_linear
    from tradewind.authoring.dependencies import cross_downstream as cross_downstream
    from tradewind.authoring.exceptions import AirflowException as AirflowException
    from tradewind.authoring.exceptions import AirflowFailException as AirflowFailException
    from tradewind.authoring.exceptions import AirflowSkipException as AirflowSkipException
    from tradewind.authoring.hooks import BaseHook as BaseHook
    from tradewind.authoring.native import DAG as DAG
    from tradewind.authoring.native import dag as dag
    from tradewind.authoring.notifiers import BaseNotifier as BaseNotifier
    from tradewind.authoring.params import Param as Param
    from tradewind.authoring.task_decorator import task as task
    from tradewind.authoring.task_group import TaskGroup as TaskGroup
    from tradewind.authoring.task_group import task_group as task_group
    from tradewind.authoring.task_marks import setup as setup
    from tradewind.authoring.task_marks import teardown as teardown
    from tradewind.authoring.templater import literal as literal
    from tradewind.authoring.timetables import AssetOrTimeSchedule as AssetOrTimeSchedule
    from tradewind.authoring.triggers import BaseTrigger as BaseTrigger
    from tradewind.authoring.triggers import TriggerEvent as TriggerEvent
    from tradewind.authoring.variables import Variable as Variable
    from tradewind.authoring.xcom_arg import XComArg as XComArg
    from tradewind.model.states import TriggerRule as TriggerRule
    from tradewind.operators.bash import BashOperator as BashOperator
    from tradewind.operators.cron_job import CronJobOperator as CronJobOperator
    from tradewind.operators.empty import EmptyOperator as EmptyOperator
    from tradewind.operators.python import PythonOperator as PythonOperator
    from tradewind.version import __version__ as __version__
else:
    _MODULE_OF = {
        "AirflowException": "authoring.exceptions",
        "AirflowFailException": "authoring.exceptions",
        "AirflowSkipException": "authoring.exceptions",
        "Asset": "authoring.assets",
        "AssetAlias": "authoring.assets",
        "AssetAll": "authoring.assets",
        "AssetAny": "authoring.assets",
        "AssetOrTimeSchedule": "authoring.timetables",
        "AsyncCallback": "authoring.deadlines",
        "BaseHook": "authoring.hooks",
        "BaseNotifier": "authoring.notifiers",
        "BaseOperator": "authoring.base_operator",
        "BaseTrigger": "authoring.triggers",
        "BashOperator": "operators.bash",
        "Connection": "authoring.connections",
        "Context": "authoring.context",
        "CronJobOperator": "operators.cron_job",
        "DAG": "authoring.native",
        "DagBag": "authoring.dag_bag",
        "DeadlineAlert": "authoring.deadlines",
        "DeadlineReference": "authoring.deadlines",
        "EmptyOperator": "operators.empty",
        "Label": "authoring.dependencies",
        "Metadata": "authoring.assets",
        "Param": "authoring.params",
        "PythonOperator": "operators.python",
        "SyncCallback": "authoring.deadlines",
        "TaskGroup": "authoring.task_group",
        "TriggerEvent": "authoring.triggers",
        "TriggerRule": "model.states",
        "Variable": "authoring.variables",
        "XComArg": "authoring.xcom_arg",
        "__version__": "version",
        "chain": "authoring.dependencies",
        "chain_linear": "authoring.dependencies",
        "cross_downstream": "authoring.dependencies",
        "dag": "authoring.native",
        "get_current_context": "authoring.context",
        "literal": "authoring.templater",
        "setup": "authoring.task_marks",
        "task": "authoring.task_decorator",
        "task_group": "authoring.task_group",
        "teardown": "authoring.task_marks",
    }
    __all__ = [name for name in _MODULE_OF if not name.startswith("_")]

    # Hidden from type checkers, which would otherwise accept any misspelt name.
    def __getattr__(name):
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'tradewind' has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"tradewind.{_MODULE_OF[name]}"), name)
        return value

    def __dir__():
        return sorted({*globals(), *_MODULE_OF})
