"""What goes wrong with the storage of logs."""

from tradewind.model.errors import UnavailableError


class LogStorageError(UnavailableError):
    """The storage cannot be used just now, or not as it is set up. An append that raised this may have been stored."""
