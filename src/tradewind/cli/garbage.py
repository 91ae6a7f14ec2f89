"""When Python looks for garbage. Starting up makes many objects and next to none of it."""

import atexit
import gc

# More than any command makes by importing, so that a short one never looks.
_OBJECTS_BEFORE_FIRST_COLLECTION = 250_000
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def put_off_collecting() -> None:
    gc.set_threshold(_OBJECTS_BEFORE_FIRST_COLLECTION)
    gc.callbacks.append(_collect_as_usual)
    # Spares the collections that Python makes as it exits.
    atexit.register(gc.freeze)


def settle() -> None:
    """For a command that stays up, once it has imported its parts: no collection will pause to go through them."""
    gc.freeze()
    _collect_as_usual()


def _collect_as_usual(*_: object) -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
