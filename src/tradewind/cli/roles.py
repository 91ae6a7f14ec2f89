"""`roles` and `sync-perm`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tradewind.cli import common
from tradewind.cli.common import Output, Verbose
from tradewind.cli.output import Format, say, show
from tradewind.model.access import Action, Role
from tradewind.model.words import counted

app = common.group("Manage what users may do.")

_Names = Annotated[list[str], Argument(metavar="ROLE...", help="The names of roles.")]
_Resources = Annotated[list[str], Option("-r", "--resource", help="One or more, such as Variables or DAG:sales.")]
_ACTIONS = f"One or more of {', '.join(Action)}."


@app.command("list")
def list_roles(
    permission: Annotated[bool, Option("-p", "--permission", help="Show what each may do.")] = False,
    output: Output = Format.TABLE,
    verbose: Verbose = False,
) -> None:
    """List the roles."""
    from tradewind.services.access import roles

    found = sorted(roles.list_roles(common.open_installation(verbose)), key=lambda role: role.name)
    if not permission:
        show(({"name": role.name} for role in found), output)
        return
    rows = (
        {"name": role.name, "resource": resource, "action": ",".join(actions)}
        for role in found
        for resource, actions in roles.actions_by_resource(role).items()
    )
    show(rows, output)


@app.command()
def create(names: _Names, verbose: Verbose = False) -> None:
    """Make roles, with no permissions but those that a DAG's `access_control` gives them."""
    from tradewind.services.access import audit, roles

    installation = common.open_installation(verbose)
    if new := roles.create_roles(installation, map(Role, names)):
        audit.record_command(installation, "roles create", ", ".join(new))
    say(f"Added {counted(len(new), 'role')}.")


@app.command()
def delete(names: _Names, verbose: Verbose = False) -> None:
    """Delete roles, and take them from their users."""
    from tradewind.services.access import audit, roles

    installation = common.open_installation(verbose)
    roles.delete_roles(installation, names)
    audit.record_command(installation, "roles delete", ", ".join(names))
    say(f"Deleted {counted(len(names), 'role')}.")


@app.command()
def add_perms(
    names: _Names,
    resources: _Resources,
    actions: Annotated[list[str], Option("-a", "--action", help=_ACTIONS)],
    verbose: Verbose = False,
) -> None:
    """Let roles take each action on each resource."""
    from tradewind.services.access import audit, roles

    installation = common.open_installation(verbose)
    permissions = roles.permissions_named(actions, resources)
    roles.change_permissions(installation, names, add=permissions)
    audit.record_command(installation, "roles add-perms", ", ".join(names), _in_words(actions, resources))
    say(f"Added {counted(len(permissions), 'permission')} to {', '.join(names)}.")


@app.command()
def del_perms(
    names: _Names,
    resources: _Resources,
    actions: Annotated[list[str] | None, Option("-a", "--action", help=f"{_ACTIONS} Default: all.")] = None,
    verbose: Verbose = False,
) -> None:
    """Take permissions from roles."""
    from tradewind.services.access import audit, roles

    installation = common.open_installation(verbose)
    actions = actions or list(Action)
    roles.change_permissions(installation, names, remove=roles.permissions_named(actions, resources))
    audit.record_command(installation, "roles del-perms", ", ".join(names), _in_words(actions, resources))
    say(f"Took {_in_words(actions, resources)} from {', '.join(names)}.")


@app.command("import")
def import_roles(
    file: Annotated[str, Argument(metavar="FILE", help="JSON, as `roles export` writes it.")], verbose: Verbose = False
) -> None:
    """Make the roles that a file names. One that exists stays as it is."""
    from tradewind.services.access import audit, roles

    installation = common.open_installation(verbose)
    if new := roles.create_roles(installation, roles.read_roles(file)):
        audit.record_command(installation, "roles import", ", ".join(new))
    say(f"Imported {counted(len(new), 'new role')}.")


@app.command()
def export(
    file: Annotated[str, Argument(metavar="FILE", help="Where to write them, or - for stdout.")],
    pretty: Annotated[bool, Option("-p", "--pretty", help="Indent the JSON.")] = False,
    verbose: Verbose = False,
) -> None:
    """Write your own roles and their permissions to a file, as JSON."""
    from tradewind.services.access import roles
    from tradewind.services.access.rights import BUILT_IN_ROLES

    found = [role for role in roles.list_roles(common.open_installation(verbose)) if role.name not in BUILT_IN_ROLES]
    if file == "-":
        print(roles.as_json(found, pretty=pretty), end="")
    else:
        Path(file).write_text(roles.as_json(found, pretty=pretty), encoding="utf-8")
        say(f"Exported {counted(len(found), 'role')} to {file}.")


def sync_perm(
    include_dags: Annotated[bool, Option("--include-dags", help="No effect.")] = False, verbose: Verbose = False
) -> None:
    """Not needed: a DAG's `access_control` holds as soon as its file is read."""
    say("There is nothing to bring up to date: permissions are read where they are set.")


def _in_words(actions: list[str], resources: list[str]) -> str:
    return f"{', '.join(actions)} on {', '.join(resources)}"
