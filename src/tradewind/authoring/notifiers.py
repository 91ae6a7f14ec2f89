"""The base of callbacks that send a templated message."""

import copy
from collections.abc import Generator, Mapping
from typing import Any, Self

from tradewind.authoring.context import Context
from tradewind.authoring.dag import DAG
from tradewind.authoring.templater import Templater

_SLA_ARGUMENTS = ("dag", "task_list", "blocking_task_list", "slas", "blocking_tis")


class BaseNotifier(Templater):
    """A subclass overrides `notify`, and lists in `template_fields` the attributes to render first."""

    context: Mapping[str, Any] = {}

    def __init__(self, context: Mapping[str, Any] | None = None) -> None:
        super().__init__()
        self.context = context or {}

    def notify(self, context: Context) -> None:
        raise NotImplementedError(f"{type(self).__name__} needs a notify(self, context) method.")

    async def async_notify(self, context: Context) -> None:
        self.notify(context)

    def __call__(self, *args: Any) -> None:
        """Takes a context, or the five arguments of an `sla_miss_callback`."""
        notifier, context = self._rendered(args[0] if len(args) == 1 else dict(zip(_SLA_ARGUMENTS, args, strict=True)))
        notifier.notify(context)

    def __await__(self) -> Generator[Any, None, None]:
        notifier, context = self._rendered(self.context)
        return notifier.async_notify(context).__await__()

    def _rendered(self, given: Mapping[str, Any]) -> tuple[Self, Context]:
        """A copy, so that a notifier that is called twice does not send its first text again."""
        notifier = copy.copy(self)
        context = given.copy() if isinstance(given, Context) else Context(given)
        context.update({name: getattr(self, name) for name in self.template_fields})
        if isinstance(dag := context.get("dag"), DAG):
            notifier._dag = dag
        notifier.render_template_fields(context)
        return notifier, context
