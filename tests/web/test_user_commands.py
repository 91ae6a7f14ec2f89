"""`users` and `roles`."""

import json

from tests.support.home import error_of


def test_users_with_airflows_flags(web):
    home, nobody = web.home, web.client(None)
    ann = "-u", "ann", "-f", "Ann", "-l", "김", "-e", "ann@example.org"
    home.run("create_user", *ann, "-r", "Viewer", "-p", "first")
    assert "already exists" in home.run("users", "create", *ann, "-r", "Admin", "-p", "second").stderr
    assert nobody.get("/variables", auth=("ann", "first")).status_code == 403
    home.run("users", "add-role", "-e", "Ann@example.org", "-r", "Op")
    home.run("users", "remove-role", "-u", "ann", "-r", "Viewer")
    assert nobody.get("/variables", auth=("ann", "first")).status_code == 200
    [listed] = [user for user in home.rows("list_users") if user["username"] == "ann"]
    assert listed == {
        "id": "7",
        "username": "ann",
        "email": "ann@example.org",
        "first_name": "Ann",
        "last_name": "김",
        "roles": ["Op"],
    }
    password = home.run("users", "reset-password", "-u", "ann", "--use-random-password").stdout.strip()
    assert nobody.get("/variables", auth=("ann", password)).status_code == 200
    exported = home.run("users", "export", "-").stdout
    assert "argon2" not in exported
    home.run("delete_user", "-u", "ann")
    (home.out / "users.json").write_text(exported)
    assert "a password: ann." in home.run("users", "import", "users.json").stderr
    assert nobody.post("/variables/new", auth=("ann", "")).status_code == 401
    home.run("users", "reset-password", "-u", "ann", answer="from stdin\n")
    assert nobody.get("/variables", auth=("ann", "from stdin")).status_code == 200


def test_what_is_refused(web):
    def refusal(*words, exits=1):
        return error_of(web.home.run(*words, exits=exits))

    assert "Did you mean 'Admin'?" in refusal("users", "create", "-u", "ann", "-r", "admin", "-p", "x")
    assert "no password on stdin" in refusal("users", "create", "-u", "ann", "-r", "Admin", exits=2)
    assert "either --username or --email" in refusal("users", "delete", "-e", "", exits=2)
    assert "built in" in refusal("roles", "add-perms", "Public", "-a", "can_read", "-r", "DAGs")
    assert "'Variables'?" in refusal("roles", "add-perms", "finance-bi", "-a", "can_read", "-r", "Variable", exits=2)


def test_a_custom_role(web):
    home = web.home
    home.run("roles", "create", "keys", "spare")
    home.run(
        "roles", "add-perms", "keys", "-a", "can_read", "can_create", "menu_access", "-r", "Variables", "DAG:sales"
    )
    home.run("roles", "del-perms", "keys", "-r", "DAG:sales")
    web.add_user("ann", "keys")
    ann = web.client("ann")
    assert [ann.get(path).status_code for path in ("/variables", "/variables/new", "/pools")] == [200, 200, 403]
    row = {"name": "keys", "resource": "Variables", "action": "can_create,can_read"}
    assert [each for each in home.rows("roles", "list", "-p") if each["name"] == "keys"] == [row]
    exported = json.loads(home.run("roles", "export", "-").stdout)
    home.run("roles", "delete", "keys")
    airflows = [
        {"name": "Viewer", "resource": "Anything", "action": "can_read"},
        {"name": "keys", "resource": "My Password", "action": "can_read"},
        {"name": "keys", "resource": "Datasets", "action": "can_read,menu_access"},
    ]
    (home.out / "roles.json").write_text(json.dumps(exported + airflows))
    assert "1 new role" in home.run("roles", "import", "roles.json").stderr
    web.add_user("bob", "keys")
    assert [web.client("bob").get(path).status_code for path in ("/variables", "/assets")] == [200, 200]
    assert ann.get("/variables").status_code == 403
