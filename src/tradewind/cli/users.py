"""`users`."""

import sys
from getpass import getpass
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tradewind.cli import common
from tradewind.cli.common import Output, Verbose
from tradewind.cli.output import Format, say, show
from tradewind.model.errors import TradewindError, UsageError
from tradewind.model.words import counted

if TYPE_CHECKING:
    from tradewind.services.installation import Installation

app = common.group("Manage who may log in to the web UI and the API.")

_Username = Annotated[str | None, Option("-u", "--username", help="The user's name.")]
_Email = Annotated[str | None, Option("-e", "--email", help="The user's address, in place of the name.")]
_Role = Annotated[str, Option("-r", "--role", help="Admin, Op, User, Viewer, Public, or one of your own.")]
_Password = Annotated[str | None, Option("-p", "--password", help="If left out, it is asked for or read from stdin.")]
_Random = Annotated[bool, Option("--use-random-password", help="Make a password, and print it.")]


@app.command("list")
def list_users(output: Output = Format.TABLE, verbose: Verbose = False) -> None:
    """List the users."""
    from tradewind.services.access import users

    columns = ("id", "username", "email", "first_name", "last_name", "roles")
    found = users.list_users(common.open_installation(verbose))
    show(({column: getattr(user, column) for column in columns} for user in found), output)


@app.command()
def create(
    username: Annotated[str, Option("-u", "--username", help="The name to log in with.")],
    role: _Role,
    email: Annotated[str, Option("-e", "--email", help="The user's address.")] = "",
    firstname: Annotated[str, Option("-f", "--firstname", help="The user's first name.")] = "",
    lastname: Annotated[str, Option("-l", "--lastname", help="The user's last name.")] = "",
    password: _Password = None,
    use_random_password: _Random = False,
    verbose: Verbose = False,
) -> None:
    """Make a user. One that exists stays as it is."""
    from tradewind.services.access import audit, users

    installation = common.open_installation(verbose)
    password = _chosen_password(password, use_random_password)
    if not users.create_user(installation, users.Profile(username, (role,), email, firstname, lastname), password):
        say(f"{username} already exists, and is unchanged. To set its password, use `tradewind users reset-password`.")
        return
    audit.record_command(installation, "users create", username, role)
    say(f'User "{username}" created with role "{role}".')
    if use_random_password:
        print(password)


@app.command()
def reset_password(
    username: _Username = None,
    email: _Email = None,
    password: _Password = None,
    use_random_password: _Random = False,
    verbose: Verbose = False,
) -> None:
    """Set a user's password, and end the user's sessions and tokens."""
    from tradewind.services.access import audit, users

    installation = common.open_installation(verbose)
    username = _chosen_user(installation, username, email)
    password = _chosen_password(password, use_random_password)
    users.set_password(installation, username, password)
    audit.record_command(installation, "users reset-password", username)
    say(f'User "{username}" has a new password.')
    if use_random_password:
        print(password)


@app.command()
def delete(username: _Username = None, email: _Email = None, verbose: Verbose = False) -> None:
    """Delete a user, with the user's sessions and tokens."""
    from tradewind.services.access import audit, users

    installation = common.open_installation(verbose)
    username = _chosen_user(installation, username, email)
    users.delete_user(installation, username)
    audit.record_command(installation, "users delete", username)
    say(f'User "{username}" deleted.')


@app.command()
def add_role(role: _Role, username: _Username = None, email: _Email = None, verbose: Verbose = False) -> None:
    """Give a user a role."""
    from tradewind.services.access import audit, users

    installation = common.open_installation(verbose)
    username = _chosen_user(installation, username, email)
    users.add_role(installation, username, role)
    audit.record_command(installation, "users add-role", username, role)
    say(f'User "{username}" added to role "{role}".')


@app.command()
def remove_role(role: _Role, username: _Username = None, email: _Email = None, verbose: Verbose = False) -> None:
    """Take a role from a user."""
    from tradewind.services.access import audit, users

    installation = common.open_installation(verbose)
    username = _chosen_user(installation, username, email)
    users.remove_role(installation, username, role)
    audit.record_command(installation, "users remove-role", username, role)
    say(f'User "{username}" removed from role "{role}".')


@app.command("import")
def import_users(
    file: Annotated[str, Argument(metavar="FILE", help="JSON, as `users export` writes it.")], verbose: Verbose = False
) -> None:
    """Make or change the users that a file names: all of them, or none."""
    from tradewind.services.access import audit, users

    installation = common.open_installation(verbose)
    profiles = users.read_profiles(file)
    new = users.save_profiles(installation, profiles)
    audit.record_command(installation, "users import", ", ".join(each.username for each in profiles))
    say(f"Imported {counted(len(profiles), 'user')}.")
    if new:
        say(f"These cannot log in until `tradewind users reset-password` gives them a password: {', '.join(new)}.")


@app.command()
def export(
    file: Annotated[str, Argument(metavar="FILE", help="Where to write them, or - for stdout.")],
    verbose: Verbose = False,
) -> None:
    """Write the users to a file, as JSON and without their passwords."""
    from tradewind.config.secret_files import write_private
    from tradewind.services.access import users

    found = users.list_users(common.open_installation(verbose))
    if file == "-":
        print(users.as_json(found), end="")
    else:
        write_private(file, users.as_json(found))
        say(f"Exported {counted(len(found), 'user')} to {file}.")


def _chosen_user(installation: "Installation", username: str | None, email: str | None) -> str:
    from tradewind.services.access import users

    if username and not email:
        return users.find_user(installation, username).username
    if email and not username:
        return users.user_with_email(installation, email).username
    raise UsageError("Give either --username or --email.")


def _chosen_password(given: str | None, use_random: bool) -> str:
    from tradewind.services.access.passwords import random_password

    if use_random and given is not None:
        raise UsageError("Give either --password or --use-random-password.")
    if use_random:
        return random_password()
    if given is not None:
        return given
    if not sys.stdin.isatty():
        if typed := sys.stdin.readline().rstrip("\r\n"):
            return typed
        raise UsageError("There is no password on stdin. Give --password or --use-random-password.")
    typed = getpass("Password: ")
    if typed != getpass("The same again: "):
        raise TradewindError("The two passwords differ, so nothing was changed.")
    return typed
