"""Fills in an operator's template fields: Jinja strings, template files, and values known only when it runs."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import jinja2
from jinja2.nativetypes import native_concat

from tradewind.authoring.context import CONTEXT_KEYS
from tradewind.authoring.jinja_environment import SandboxedEnvironment, render
from tradewind.authoring.logging_mixin import LoggingMixin

if TYPE_CHECKING:
    from tradewind.authoring.base_operator import BaseOperator
    from tradewind.authoring.dag import DAG

_BARE_NAME = re.compile(r"\{\{ *(\w+) *\}\}")


class ResolveMixin:
    """A value that is known only when a task runs."""

    def resolve(self, context: Mapping[str, Any]) -> Any:
        raise NotImplementedError

    def iter_references(self) -> Iterator[tuple[BaseOperator, str]]:
        """The tasks, and the keys of their XComs, that the value comes from."""
        return iter(())


class LiteralValue(ResolveMixin):
    def __init__(self, value: Any) -> None:
        self.value = value

    def resolve(self, context: Mapping[str, Any]) -> Any:
        return self.value


def literal(value: Any) -> Any:
    """Keep a value in a template field from being rendered or taken for a file name."""
    return LiteralValue(value)


class Templater(LoggingMixin):
    """Providers override the private methods too, so those keep Airflow's names and arguments.

    A `jinja_env` of None stands for the DAG's, which is not built until a string needs it.
    """

    template_fields: Collection[str] = ()
    template_ext: Sequence[str] = ()
    render_template_as_native_obj: bool | None = None
    _dag: DAG | None = None
    # By id. The values are held so that their ids stay theirs.
    _unrendered: Mapping[int, object] = {}

    def keep_unrendered(self, values: Iterable[object]) -> None:
        """These are data and no templates, whichever field they or their parts end up in."""
        kept: dict[int, object] = {}
        pending = list(values)
        for each in pending:
            if id(each) not in kept:
                kept[id(each)] = each
                if isinstance(each, dict | list | tuple | set):
                    pending.extend(each.values() if isinstance(each, dict) else each)
        self._unrendered = kept

    def get_template_env(self, dag: DAG | None = None) -> jinja2.Environment:
        dag = dag or self._dag
        if dag is None:
            return SandboxedEnvironment(cache_size=0)
        return dag.get_template_env(native=self.render_template_as_native_obj)

    def prepare_template(self) -> None:
        """Override to edit the fields after their files are read and before they are rendered."""

    def resolve_template_files(self) -> None:
        """Replace the name of each template file with its text. A missing one is reported when it is rendered."""
        for name in self.template_fields if self.template_ext else ():
            value = getattr(self, name, None)
            if isinstance(value, list):
                setattr(self, name, [self._source_of(each) for each in value])
            elif isinstance(value, str):
                setattr(self, name, self._source_of(value))
        self.prepare_template()

    def _source_of(self, value: object) -> object:
        if isinstance(value, str) and self._names_a_file(value) and id(value) not in self._unrendered:
            environment = self.get_template_env()
            with suppress(jinja2.TemplateNotFound):
                return environment.loader.get_source(environment, value)[0] if environment.loader else value
        return value

    def _names_a_file(self, text: str) -> bool:
        endings = self.template_ext
        # `(".sql")`, with the comma forgotten, is a common slip.
        return text.endswith(endings if isinstance(endings, str) else tuple(endings))

    def render_template_fields(self, context: Mapping[str, Any], jinja_env: jinja2.Environment | None = None) -> None:
        self._do_render_template_fields(self, self.template_fields, context, jinja_env, set())

    def _do_render_template_fields(
        self,
        parent: Any,
        template_fields: Iterable[str],
        context: Mapping[str, Any],
        jinja_env: jinja2.Environment | None,
        seen_oids: set[int],
    ) -> None:
        for name in template_fields:
            if not hasattr(parent, name):
                raise AttributeError(
                    f"{type(parent).__name__} lists {name!r} in template_fields but has no such attribute. "
                    "Set it in __init__."
                )
            value = getattr(parent, name)
            if value is None or (isinstance(value, str | list | tuple | dict) and not value):
                continue
            try:
                if callable(value) and id(value) not in self._unrendered:
                    rendered = value(context=context, jinja_env=jinja_env or self.get_template_env())
                else:
                    rendered = self.render_template(value, context, jinja_env, seen_oids)
            except Exception as error:
                error.add_note(f"While rendering the field {name!r} of {type(parent).__name__}.")
                raise
            if rendered is not value:
                setattr(parent, name, rendered)

    def render_template(
        self,
        content: Any,
        context: Mapping[str, Any],
        jinja_env: jinja2.Environment | None = None,
        seen_oids: set[int] | None = None,
    ) -> Any:
        if id(content) in self._unrendered:
            return content
        if isinstance(content, str):
            return self._render_text(content, context, jinja_env)
        if isinstance(content, ResolveMixin):
            return content.resolve(context)
        seen = set() if seen_oids is None else seen_oids
        if isinstance(content, dict):
            return {key: self.render_template(each, context, jinja_env, seen) for key, each in content.items()}
        if isinstance(content, list | tuple | set):
            items = [self.render_template(each, context, jinja_env, seen) for each in content]
            if isinstance(content, tuple):
                return type(content)(*items) if hasattr(content, "_fields") else tuple(items)
            return items if isinstance(content, list) else set(items)
        self._render_nested_template_fields(content, context, jinja_env, seen)
        return content

    def _render_nested_template_fields(
        self, value: Any, context: Mapping[str, Any], jinja_env: jinja2.Environment | None, seen_oids: set[int]
    ) -> None:
        if id(value) not in seen_oids and (fields := nested_template_fields(value)):
            seen_oids.add(id(value))
            self._do_render_template_fields(value, fields, context, jinja_env, seen_oids)

    def _render_text(self, text: str, context: Mapping[str, Any], jinja_env: jinja2.Environment | None) -> Any:
        if self.template_ext and self._names_a_file(text):
            return render(_template_file(jinja_env or self.get_template_env(), text), context)
        if jinja_env is None and self._is_plain(text):
            # All that Jinja would do to it.
            text = str.removesuffix(text, "\n")
            return native_concat([text] if text else []) if self._renders_native() else text
        if jinja_env is None and (filled := self._with_names_filled(text, context)) is not None:
            return filled
        return render((jinja_env or self.get_template_env()).from_string(text), context)

    def _with_names_filled(self, text: str, context: Mapping[str, Any]) -> str | None:
        """Renders a template that only names strings, as in "day={{ ds }}". Compiling takes as long as a whole task."""
        parts = _BARE_NAME.split(text.removesuffix("\n"))
        # A brace just before a name would join its marker.
        if self._renders_native() or not all(self._is_plain(part) and not part.endswith("{") for part in parts[::2]):
            return None
        values: list[Any] = [context.get(name) if name in CONTEXT_KEYS else None for name in parts[1::2]]
        if not all(type(value) is str for value in values):
            return None
        parts[1::2] = values
        return "".join(parts)

    def _is_plain(self, text: str) -> bool:
        if "{{" in text or "{%" in text or "{#" in text or "\r" in text:
            return False
        # Either of these may have changed Jinja's markers.
        own_environment = type(self).get_template_env is not Templater.get_template_env
        return not own_environment and not (self._dag and self._dag.jinja_environment_kwargs)

    def _renders_native(self) -> bool:
        if self._dag is None:
            return False
        own = self.render_template_as_native_obj
        return self._dag.render_template_as_native_obj if own is None else own


def nested_template_fields(value: object) -> Collection[str]:
    """The template fields of an object that is held in a template field."""
    fields = None if isinstance(value, type) else getattr(value, "template_fields", None)
    return fields if isinstance(fields, list | tuple | set | frozenset) else ()


def _template_file(environment: jinja2.Environment, name: str) -> jinja2.Template:
    try:
        return environment.get_template(name)
    except jinja2.TemplateNotFound:
        folders = ", ".join(getattr(environment.loader, "searchpath", ())) or "the template loader"
        raise jinja2.TemplateNotFound(
            name,
            f"{name!r} ends like a template file, but there is none by that name in {folders}. Add its folder to "
            "template_searchpath or, if it is not a template, end it with a space or wrap it in literal().",
        ) from None
