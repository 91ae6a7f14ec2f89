"""Builds an email, in which what users wrote cannot become a header or a recipient of its own."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from email.mime.multipart import MIMEMultipart

Addresses = str | Iterable[str]

# Up to a comma or semicolon that is not in a quoted name.
_ONE_ADDRESS = re.compile(r'(?:"[^"]*"|[^,;])+')
_HEADER_NAME = re.compile(r"[!-9;-~]+")


def get_email_address_list(addresses: Addresses) -> list[str]:
    """From a list, or from text in which commas or semicolons part them."""
    texts = list(addresses) if isinstance(addresses, Iterable) and not isinstance(addresses, str) else [addresses]
    if not all(isinstance(text, str) for text in texts):
        raise TypeError(f"Email addresses must be a string or a list of strings, not {addresses!r}.")
    return [each.strip() for text in texts for each in _ONE_ADDRESS.findall(text) if each.strip()]


def build_mime_message(
    mail_from: str | None,
    to: Addresses,
    subject: str,
    html_content: str,
    files: Iterable[str | os.PathLike[str]] | None = None,
    cc: Addresses | None = None,
    bcc: Addresses | None = None,
    mime_subtype: str = "mixed",
    mime_charset: str = "utf-8",
    custom_headers: Mapping[str, Any] | None = None,
) -> tuple[MIMEMultipart, list[str]]:
    """The message, and everyone that it goes to."""
    from email.mime.application import MIMEApplication
    from email.mime.multipart import MIMEMultipart
    from email.mime.text import MIMEText
    from email.utils import formatdate, make_msgid

    shown, copied, hidden = (_mailboxes(each or ()) for each in (to, cc, bcc))
    message = MIMEMultipart(_one_line(mime_subtype, "mime_subtype"))
    headers = {
        "Subject": subject,
        "From": ", ".join(_mailboxes(mail_from or ())),
        "To": ", ".join(shown),
        "CC": ", ".join(copied),
        "Date": formatdate(localtime=True),
        # With no domain given, it would look up this machine's name, which can take seconds.
        "Message-ID": make_msgid(domain="tradewind.invalid"),
    }
    for name, value in [*headers.items(), *(custom_headers or {}).items()]:
        if not _HEADER_NAME.fullmatch(name):
            raise ValueError(f"{name!r} cannot be the name of an email's header. Use letters, digits and '-'.")
        if value != "":
            del message[name]
            message[name] = _one_line(str(value), f"The header {name}")
    message.attach(MIMEText(html_content, "html", mime_charset))
    for path in map(Path, [files] if isinstance(files, str) else files or ()):
        name = _one_line(path.name, "An attachment's name")
        part = MIMEApplication(path.read_bytes())
        part.set_param("name", name)
        part.add_header("Content-Disposition", "attachment", filename=name)
        # By this the HTML refers to an image.
        part["Content-ID"] = f"<{name}>"
        message.attach(part)
    return message, [*shown, *copied, *hidden]


def _mailboxes(addresses: Addresses) -> list[str]:
    from email.utils import formataddr, getaddresses

    mailboxes = []
    for text in get_email_address_list(addresses):
        parsed = getaddresses([_one_line(text, "An address")])
        if len(parsed) != 1 or not parsed[0][1] or not parsed[0][1].isascii() or " " in parsed[0][1]:
            raise ValueError(f"{text!r} is not one email address. Write it as a@example.com or Ann <a@example.com>.")
        mailboxes.append(formataddr(parsed[0]))
    return mailboxes


def _one_line(text: str, what: str) -> str:
    lines = text.strip().splitlines()
    if len(lines) > 1 or "\0" in text:
        raise ValueError(f"{what} must be one line of text, as a second line would be read as another header.")
    return "".join(lines)
