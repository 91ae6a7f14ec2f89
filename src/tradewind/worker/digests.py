"""Source files are known by their content, since a quick edit can keep both size and time."""

import hashlib


def digest_of(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=16).hexdigest()


def digest_of_file(path: str) -> str:
    """Empty for a file that cannot be read."""
    try:
        with open(path, "rb") as file:
            return digest_of(file.read())
    except OSError:
        return ""
