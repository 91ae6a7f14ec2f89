"""Writing a file so that readers find all of it or none of it."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PRIVATE = 0o600


@contextmanager
def drafting(
    path: Path, *, mode: int | None, is_durable: bool = True, is_only_writer: bool = False, replaces: bool = True
) -> Iterator[Path]:
    """Gives an empty draft, which takes the name once the block has ended well. With no mode, the umask decides.

    An only writer always has the same draft, so what a killed one left is removed by the next.
    """
    draft = path.with_name(f".{path.name}.{'draft' if is_only_writer else os.urandom(4).hex()}")
    draft.unlink(missing_ok=True)
    draft.touch(mode=0o666 if mode is None else PRIVATE, exist_ok=False)
    try:
        yield draft
        if is_durable:
            _sync(draft)
        if mode is not None:
            draft.chmod(mode)
        if replaces:
            draft.replace(path)
        else:
            # A link fails if another process was first, where a rename would replace what is already in use.
            with suppress(FileExistsError):
                os.link(draft, path)
        if is_durable:
            _sync(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        # Some network and FUSE file systems cannot sync a folder.
        if error.errno != errno.EINVAL or not path.is_dir():
            raise
    finally:
        os.close(descriptor)
