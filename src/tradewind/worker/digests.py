"""Source files are known by their content, since a quick edit can keep both size and time."""

import hashlib

from tradewind.config.archives import archive_of, entries_of


def digest_of(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=16).hexdigest()


def digest_of_file(path: str) -> str:
    """Empty for a file that cannot be read. A file in a zip stands for all of the zip, from which it may import."""
    if archive := archive_of(path):
        return digest_of(
            ascii([(entry.filename, entry.CRC, entry.file_size) for entry in entries_of(archive)]).encode()
        )
    try:
        with open(path, "rb", buffering=0) as file:
            return digest_of(file.read())
    except OSError:
        return ""
