"""`DAG` and `dag` as `tradewind` exports them. Using either is what makes a DAG native."""

from tradewind.authoring.dag import DAG as AnyDAG
from tradewind.authoring.dag_decorator import DagDecorator


class DAG(AnyDAG):
    """A DAG whose runs are dated at their tick, in its own zone, and cover the time since the tick before."""

    is_native = True


dag = DagDecorator(DAG)
