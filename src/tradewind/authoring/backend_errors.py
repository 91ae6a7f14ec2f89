"""Tells a secrets backend that has nothing to give under one name from one that is out of order.

Errors are known by their shape, so that no client library has to be imported. One that is not known is an outage.
"""

import os
import re
from urllib.parse import unquote, urlsplit

# A malformed name, a name outside the caller's policy, and an absent one. Bad credentials are 401.
_STATUSES = (400, 403, 404)
_VAULT_ERRORS = ("InvalidRequest", "Forbidden", "InvalidPath")
# AWS answers 400 to throttling and expired credentials too, and denies the assuming of a role in the same words.
_AWS_READS = ("GetSecretValue", "GetParameter")
_AWS_CODES = (
    *("AccessDenied", "AccessDeniedException", "ValidationException", "InvalidParameterException"),
    *("ResourceNotFoundException", "ParameterNotFound"),
)


def is_about_name(error: Exception, name: str) -> bool:
    """Whether the backend was reached, and said that this very name is absent, malformed or not for us."""
    response = getattr(error, "response", None)
    if isinstance(response, dict):
        code = response.get("Error", {}).get("Code")
        return getattr(error, "operation_name", None) in _AWS_READS and code in _AWS_CODES
    if isinstance(error, FileNotFoundError):
        path = str(error.filename)
        return _has_name(os.path.basename(path), name) and os.path.isdir(os.path.dirname(path) or ".")
    if isinstance(error, KeyError):
        return any(_has_name(str(each), name) for each in error.args)
    package, kind = type(error).__module__.partition(".")[0], type(error).__name__
    if kind == "AirflowNotFoundException":
        return _has_name(str(error), name)
    if package == "google" and getattr(error, "code", None) in _STATUSES:
        return _has_name(str(error), name)
    # urllib's errors have their own status and URL. Those of requests, httpx and Azure hold the response.
    status = getattr(response, "status_code", None) or getattr(error, "status", None)
    url = getattr(error, "url", None) or getattr(getattr(response, "request", None), "url", "")
    is_refusal = status in _STATUSES or (package == "hvac" and kind in _VAULT_ERRORS)
    # A login is refused with the same statuses, at another address.
    address = urlsplit(str(url))
    return is_refusal and _has_name(unquote(f"{address.path}?{address.query}"), name) and not _is_login(address.path)


def _is_login(path: str) -> bool:
    return path.startswith("/v1/auth/")


def _has_name(text: str, name: str) -> bool:
    """Backends change a name's case and separators, and put a prefix before it."""
    return _words(name) in _words(text)


def _words(text: str) -> str:
    return re.sub(r"[\W_]+", " ", f" {text} ").lower()
