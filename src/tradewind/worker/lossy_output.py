"""Standard output and error that lose what a full disk does not take, so that a `print` fails no task."""

import errno
import io
import sys
from typing import Any


class _LossyFile(io.FileIO):
    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            return len(data)


def install() -> None:
    for name, descriptor in (("stdout", 1), ("stderr", 2)):
        file = _LossyFile(descriptor, "w", closefd=False)
        file.name = f"<{name}>"
        # PYTHONUNBUFFERED keeps its effect.
        is_direct = getattr(getattr(sys, name), "write_through", False)
        buffer = file if is_direct else io.BufferedWriter(file)
        stream = io.TextIOWrapper(buffer, "utf-8", "backslashreplace", line_buffering=True, write_through=is_direct)
        vars(stream)["mode"] = "w"
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)
