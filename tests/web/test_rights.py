"""Who may do what, by role and by a DAG's access_control."""

import pytest

from tradewind.model.access import Action, Resource, Role
from tradewind.services.access.rights import BUILT_IN_ROLES, Rights
from tradewind.services.access.roles import permissions_named

READ, CREATE, EDIT, DELETE = Action
FROM_FILES = {
    "run": {"team": ("can_edit", "can_read"), "Viewer": ("can_edit",)},
    "look": {"team": ("can_read",)},
    "exact": {"team": ("can_edit", "can_read", "DAG Runs:can_read")},
    "tidy": {"team": ("can_edit", "can_read", "DAG Runs:can_delete")},
    "odd": {"team": ("can_fly", "Variables:can_read")},
    "theirs": {"others": ("can_edit", "can_read")},
}


def rights(*roles):
    return Rights([BUILT_IN_ROLES.get(role, role) for role in roles], lambda: FROM_FILES)


@pytest.mark.parametrize(
    ("action", "resource", "dag_ids"),
    [
        (READ, Resource.DAG, {"run", "look", "exact", "tidy"}),
        (READ, Resource.TASK_LOG, {"run", "look", "exact", "tidy"}),
        (EDIT, Resource.DAG, {"run", "exact", "tidy"}),
        (CREATE, Resource.DAG_RUN, {"run"}),
        (EDIT, Resource.TASK_INSTANCE, {"run"}),
        (DELETE, Resource.DAG_RUN, {"tidy"}),
        (DELETE, Resource.DAG, set()),
        (CREATE, Resource.BACKFILL, set()),
    ],
)
def test_an_empty_role_has_what_files_grant_it(action, resource, dag_ids):
    team = rights(Role("team"))
    assert team.dag_ids(action, resource) == dag_ids
    assert {each for each in [*FROM_FILES, "unnamed"] if team.may(action, resource, each)} == dag_ids
    assert team.may(action, resource) == bool(dag_ids)


def test_a_file_grants_nothing_beyond_its_dag():
    assert not rights(Role("team")).may(READ, Resource.VARIABLE)
    assert not rights(Role("team")).may(READ, Resource.VARIABLE, "odd")
    assert rights(Role("team")).may(READ, Resource.WEBSITE)
    assert not rights(Role("unnamed")).may(READ, Resource.WEBSITE)


def test_a_role_that_names_parts_of_dags_gets_no_others():
    team = rights(Role("team", permissions_named(["can_read"], ["DAG Runs", "Task Instances"])))
    assert team.dag_ids(READ, Resource.DAG_RUN) == {"run", "look", "exact", "tidy"}
    assert not team.may(READ, Resource.TASK_LOG, "run")
    assert rights("Viewer").may(EDIT, Resource.DAG, "run")
    assert not rights("Viewer").may(CREATE, Resource.DAG_RUN, "run")


def test_roles_add_up():
    both = rights("Viewer", Role("team"))
    assert both.dag_ids(READ, Resource.DAG) is None
    assert both.dag_ids(CREATE, Resource.DAG_RUN) == {"run"}


def test_a_file_with_access_control_has_the_last_word_on_its_dag():
    given = rights(Role("given", permissions_named(["can_read"], ["DAG:theirs", "DAG:unnamed"])))
    assert given.dag_ids(READ, Resource.TASK_LOG) == {"unnamed"}
