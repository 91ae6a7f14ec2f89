"""Whose code a file holds."""

import os

_OUR_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_PACKAGE_FOLDERS = (f"{os.sep}site-packages{os.sep}", f"{os.sep}dist-packages{os.sep}")


def is_ours(path: str) -> bool:
    return path.startswith(_OUR_FOLDER)


def is_library(path: str) -> bool:
    """Whether it is part of Python, of Tradewind or of an installed package, rather than the user's own."""
    if path.startswith((_OUR_FOLDER, _STANDARD_LIBRARY, "<frozen ")):
        return True
    return any(folder in path for folder in _PACKAGE_FOLDERS)
