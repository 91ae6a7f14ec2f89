"""What differs between the kinds of database."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError

# How long a writer waits for its turn.
BUSY_SECONDS = 30
# After this long a peer that says nothing is taken for dead: a server by us, and a writer by the server.
SILENCE_SECONDS = 10
KEEPALIVE_SECONDS = 2

CHECK_PASSWORD = "Check the user and the password in the URL, and percent-encode any of @ % : / in them."
ASK_LESS = "Use shorter names, or fewer at once."
GRANT_RIGHTS = "Give its user the right to create, change and use tables there."


class Backend(ABC):
    """Made from a URL and its name. It connects only when it is first used."""

    engine: Engine
    # The size of the largest text that can be stored, where a setting of the server limits it.
    most_value_bytes: int | None = None
    # How long a writer waits for an SQLite file. On a server, whoever holds the head in silence loses it sooner.
    busy_seconds: float = BUSY_SECONDS

    @abstractmethod
    def begin_reading(self, connection: Connection) -> None:
        """All that is then read is of one instant."""

    @abstractmethod
    def writing(self, connection: Connection) -> AbstractContextManager[None]:
        """Waits to be the only writer, and commits if the block ends well."""

    @abstractmethod
    def migrating(self, connection: Connection) -> AbstractContextManager[None]:
        """The same for a change of the schema, which can be made again if it is killed."""

    @abstractmethod
    def remedy(self, error: DBAPIError) -> str | None:
        """What the user has to do about an error that waiting will not cure."""

    def advice(self, error: DBAPIError) -> str | None:
        """What lies behind an outage, and how the user can end it."""
        return None

    def is_outage(self, error: DBAPIError) -> bool:
        """Beyond those that the driver calls operational."""
        return False
