"""The Celery broker. A message is only a hint that an attempt can be claimed: the database decides who runs it.

So messages are not acknowledged, and the broker's visibility timeout plays no part. Kombu's acknowledgements on Redis
would not spare us publishing again, since it takes a message from its queue before it notes it as unacknowledged.
"""

import contextlib
import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from tradewind.config.celery import BrokerAddress
from tradewind.config.sensitive import STARS
from tradewind.model.assignments import is_attempt_id
from tradewind.model.errors import ConfigError, UnavailableError

_CALLS_BACK_FIRST = "calls_back_first"
TASK_NAME = "tradewind.claim_attempt"
_TIMEOUT_SECONDS = 5

log = logging.getLogger(__name__)


class Ticket(NamedTuple):
    attempt_id: str
    token: str
    # See TaskSpec. It comes this way, as the web server would have to read the whole DAG to put it in the order.
    calls_back_first: bool = False


class BrokerError(UnavailableError):
    pass


class BrokerRefusal(BrokerError):
    """It answers, and turns down the login or the database's number."""


class Broker:
    """For one thread. It connects when it is used, and again after an error."""

    def __init__(self, address: BrokerAddress, namespace: str) -> None:
        try:
            import redis  # noqa: F401
            from celery import Celery
        except ImportError as error:
            raise ConfigError(
                f"Celery needs the package {error.name}. Install Tradewind with its `celery` extra."
            ) from None
        self._address = address
        self._app: Any = Celery("tradewind", set_as_current=False, fixups=[])
        # Otherwise it would load the module that $CELERY_CONFIG_MODULE names.
        self._app.config_from_object({"task_publish_retry": False})
        self._options = {
            "global_keyprefix": f"tradewind:{namespace}:",
            "ack_emulation": False,
            "priority_steps": [0],
            "socket_timeout": _TIMEOUT_SECONDS,
            "socket_connect_timeout": _TIMEOUT_SECONDS,
            "socket_keepalive": True,
            "health_check_interval": _TIMEOUT_SECONDS,
            # Its own retries would hide an outage from the log.
            "max_retries": 0,
        }
        self._connection: Any = None
        self._producer: Any = None
        self._consumer: Any = None

    @contextlib.contextmanager
    def _connected(self) -> Iterator[Any]:
        try:
            if self._connection is None:
                url = url_for_kombu(self._address)
                self._connection = self._app.connection_for_write(url, transport_options=self._options)
                self._connection.connect()
            yield self._connection
        # Kombu passes on those of redis-py, the socket and its own parsing, with no base in common.
        except Exception as error:
            self.close()
            raise self._explained(error) from None

    def _explained(self, error: Exception) -> BrokerError:
        import redis

        cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        for secret in self._address.secrets:
            cause = cause.replace(secret, STARS)
        name, origin = self._address.name, error.__cause__ or error
        if isinstance(origin, redis.AuthenticationError | redis.exceptions.AuthenticationWrongNumberOfArgsError):
            return BrokerRefusal(f"The broker {name} refused the login. Correct the password in [celery] broker_url.")
        if isinstance(origin, TypeError | ValueError) or "DB index" in cause:
            return BrokerRefusal(f"The broker {name} cannot be used: {cause}. Correct [celery] broker_url.")
        return BrokerError(f"The broker {name} cannot be used: {cause}. Check that it is up, and [celery] broker_url.")

    def check(self) -> None:
        with self._connected() as connection:
            connection.default_channel.client.ping()

    def publish(self, queue: str, ticket: Ticket) -> None:
        amqp = self._app.amqp
        with self._connected() as connection:
            self._producer = self._producer or amqp.Producer(connection, auto_declare=False)
            message = amqp.create_task_message(
                ticket.attempt_id,
                TASK_NAME,
                ticket[:2],
                {_CALLS_BACK_FIRST: True} if ticket.calls_back_first else {},
                argsrepr="(...)",
                ignore_result=True,
            )
            amqp.send_task_message(self._producer, TASK_NAME, message, queue=queue, declare=[])

    def length(self, queue: str) -> int:
        with self._connected() as connection:
            return int(connection.default_channel.queue_declare(queue).message_count)

    def receive(self, queues: Sequence[str], deliver: Callable[[Ticket | None], None], seconds: float) -> None:
        """Deliver one message at most, or None for one that is not ours. The arguments must be the same each time."""
        with self._connected() as connection:
            if self._consumer is None:
                amqp = self._app.amqp
                self._consumer = amqp.TaskConsumer(
                    connection.default_channel,
                    queues=[amqp.queues[name] for name in queues],
                    no_ack=True,
                    on_message=lambda message: deliver(_ticket_in(message)),
                )
                self._consumer.consume()
            with contextlib.suppress(TimeoutError):
                connection.drain_events(timeout=seconds)

    def close(self, *, gently: bool = False) -> None:
        """Gently, a message that is already on its way is still delivered."""
        connection, self._connection, self._producer, self._consumer = self._connection, None, None, None
        if connection is not None:
            with contextlib.suppress(Exception):
                connection.release() if gently else connection.collect()


def url_for_kombu(address: BrokerAddress) -> str:
    # To Kombu a semicolon divides the URLs of several brokers.
    url = address.url.replace(";", "%3B")
    parts = urlsplit(url)
    if parts.scheme != "rediss":
        return url
    # Kombu would take any certificate, and redis-py before 6 one of any host.
    options = {"ssl_cert_reqs": "required"} | dict(parse_qsl(parts.query))
    if not options["ssl_cert_reqs"].lower().endswith("none"):
        options.setdefault("ssl_check_hostname", "true")
    return parts._replace(query=urlencode(options)).geturl()


def check_broker(address: BrokerAddress) -> None:
    """Raises for what the user has to put right. An outage is left for whoever uses the broker to wait out."""
    broker = Broker(address, "")
    try:
        broker.check()
    except BrokerRefusal as error:
        raise ConfigError(str(error)) from None
    except BrokerError as error:
        log.error("%s (will keep trying)", error)
    finally:
        broker.close()


def _ticket_in(message: Any) -> Ticket | None:
    with contextlib.suppress(Exception):
        (attempt_id, token), options, *_ = message.decode()
        if message.headers["task"] == TASK_NAME and is_attempt_id(attempt_id) and isinstance(token, str):
            return Ticket(attempt_id, token, _CALLS_BACK_FIRST in options)
    return None
