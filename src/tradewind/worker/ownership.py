"""Which files are the user's own, rather than Python's, a library's or Tradewind's."""

import os
import site
import sysconfig

_LIBRARY_FOLDERS = tuple(
    os.path.join(folder, "")
    for folder in (
        sysconfig.get_path("stdlib"),
        *site.getsitepackages(),
        site.getusersitepackages(),
        os.path.dirname(os.path.dirname(__file__)),
    )
)


def is_users(path: str) -> bool:
    return not os.path.join(path, "").startswith(_LIBRARY_FOLDERS) and not path.startswith("<")
