"""The text of any setting, as DAG files and `config` are given it."""

from tradewind.config.secret_settings import SECRET_SETTINGS
from tradewind.config.settings import READ_WHERE_USED, Settings
from tradewind.config.sources import Found

# Quotes and # may belong to these, as in "Team #1" <team@example.com>.
_FREE_TEXT = SECRET_SETTINGS | {"email.from_email", "smtp.smtp_mail_from"}


def text_of(name: str, found: Found, settings: Settings) -> str:
    """A key of the user's own is read as Airflow reads it, with any quotes and # in its value."""
    is_ours = name in READ_WHERE_USED or name in settings.given
    return found.bare if is_ours and name.removesuffix("_cmd") not in _FREE_TEXT else found.text
