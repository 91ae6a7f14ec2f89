"""Slack's webhook classes, taking an HTTP connection and a token as they did before release 8 of the provider."""

from functools import cached_property
from typing import Any

from tradewind.authoring.connections import Connection
from tradewind.authoring.exceptions import InvalidArgument
from tradewind.authoring.masking import mask_secret
from tradewind.operators.former import provided

_LOOKS = ("attachments", "blocks", "channel", "username", "icon_emoji", "icon_url")
_SLACK = "hooks.slack.com/services"


def _with_whole_address(stored: Connection, token: str | None) -> Connection:
    """The token may be an argument, an extra or the password, and either it or the host may be the whole address."""
    token = token or stored.extra_dejson.get("webhook_token") or stored.password or ""
    mask_secret(token)
    base = stored.host or _SLACK
    if "://" not in base:
        base = f"{stored.schema or 'https'}://{base}"
    if stored.port:
        base += f":{stored.port}"
    address = token if "://" in token else f"{base.rstrip('/')}/{token.lstrip('/')}".rstrip("/")
    return Connection(stored.conn_id, stored.conn_type, password=address, extra=stored.extra)


def _require_one(instance: object, *ways: object) -> None:
    if not any(ways):
        raise InvalidArgument(f"{type(instance).__name__} needs the argument `slack_webhook_conn_id`.")


def webhook_hook(base: Any) -> type:
    class SlackWebhookHook(base):  # type: ignore[misc]
        __module__, __qualname__ = base.__module__, base.__qualname__

        def __init__(
            self,
            http_conn_id: str | None = None,
            webhook_token: str | None = None,
            message: str = "",
            *,
            slack_webhook_conn_id: str | None = None,
            link_names: bool = False,
            **kwargs: Any,
        ) -> None:
            _require_one(self, slack_webhook_conn_id, http_conn_id, webhook_token)
            self.__dict__.update({name: kwargs.pop(name, None) for name in _LOOKS})
            super().__init__(slack_webhook_conn_id=slack_webhook_conn_id or http_conn_id, **kwargs)
            mask_secret(webhook_token)
            self.http_conn_id, self.webhook_token = http_conn_id, webhook_token
            self.message, self.link_names = message, link_names

        def _get_conn_params(self) -> Any:
            if not (self.http_conn_id or self.webhook_token):
                return super()._get_conn_params()
            conn_id = self.slack_webhook_conn_id
            stored = self.get_connection(conn_id) if conn_id else Connection("slack")
            return self._build_conn_params(_with_whole_address(stored, self.webhook_token))

        def send(self, **kwargs: Any) -> Any:
            return super().send(**({"link_names": 1} if self.link_names else {}) | kwargs)

        def execute(self) -> None:
            self.send(text=self.message, **{name: getattr(self, name) for name in _LOOKS})

    return SlackWebhookHook


def webhook_operator(base: Any) -> type:
    class SlackWebhookOperator(base):  # type: ignore[misc]
        __module__, __qualname__ = base.__module__, base.__qualname__
        template_fields = base.template_fields

        def __init__(
            self,
            *,
            slack_webhook_conn_id: str | None = None,
            http_conn_id: str | None = None,
            webhook_token: str | None = None,
            link_names: bool = False,
            **kwargs: Any,
        ) -> None:
            _require_one(self, slack_webhook_conn_id, http_conn_id, webhook_token)
            super().__init__(slack_webhook_conn_id=slack_webhook_conn_id or http_conn_id, **kwargs)
            # `http_conn_id` may be in default_args for the DAG's other tasks.
            self.http_conn_id = None if slack_webhook_conn_id else http_conn_id
            self.webhook_token, self.link_names = webhook_token, link_names
            if webhook_token:
                self.template_fields = (*self.template_fields, "webhook_token")

        @cached_property
        def hook(self) -> Any:
            return provided("slack.hooks.slack_webhook.SlackWebhookHook")(
                slack_webhook_conn_id=self.slack_webhook_conn_id,
                **{
                    name: getattr(self, name)
                    for name in ("http_conn_id", "webhook_token", "link_names", "proxy", "timeout", "retry_handlers")
                },
            )

    return SlackWebhookOperator
