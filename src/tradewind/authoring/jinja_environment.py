"""Jinja as DAG files know it: sandboxed, with the date filters."""

from collections import ChainMap
from collections.abc import Callable, Mapping
from datetime import date
from typing import Any, cast

import jinja2
import jinja2.nativetypes
import jinja2.sandbox


def _date_filter(spell: Callable[[Any], str]) -> Callable[[date | None], str | None]:
    return lambda moment: None if moment is None else spell(moment)


# Each is also a context variable, which holds the logical date in that spelling.
DATE_FILTERS = {
    "ds": _date_filter(lambda moment: moment.strftime("%Y-%m-%d")),
    "ds_nodash": _date_filter(lambda moment: moment.strftime("%Y%m%d")),
    "ts": _date_filter(lambda moment: moment.isoformat()),
    "ts_nodash": _date_filter(lambda moment: moment.strftime("%Y%m%dT%H%M%S")),
    "ts_nodash_with_tz": _date_filter(lambda moment: moment.isoformat().replace("-", "").replace(":", "")),
}


class SandboxedEnvironment(jinja2.sandbox.SandboxedEnvironment):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.filters.update(DATE_FILTERS)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        # Jinja also hides names with one leading underscore, which Airflow's templates may read.
        return not jinja2.sandbox.is_internal_attribute(obj, attr)


class NativeEnvironment(SandboxedEnvironment, jinja2.nativetypes.NativeEnvironment):
    """Renders to Python values rather than text."""


def render(template: jinja2.Template, context: Mapping[str, Any]) -> Any:
    # `Template.render` would copy the context, and so compute all its lazy entries.
    names = cast(dict[str, Any], ChainMap(cast(dict[str, Any], context), template.globals))
    environment = template.environment
    try:
        return environment.concat(template.root_render_func(template.new_context(names, shared=True)))
    except Exception:
        environment.handle_exception()
