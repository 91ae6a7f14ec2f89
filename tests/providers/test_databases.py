import pytest
from sqlalchemy import make_url


@pytest.mark.parametrize(("kind", "scheme"), [("Postgres", "postgresql"), ("MySql", "mysql")])
def test_queries_move_rows_through_a_real_server(kind, scheme, site, connect, schedule, new_database):
    url = make_url(new_database(scheme))
    # The default client for MySQL has to be compiled.
    extra = {"client": "mysql-connector-python"} if scheme == "mysql" else {}
    login = {"login": url.username, "password": url.password}
    connect("shop", kind.lower(), host=url.host, port=url.port, schema=url.database, extra=extra, **login)
    connect("sqlite_default", "sqlite", host=str(site.out / "copy.db"))
    site.env["KIND"] = kind
    results = {task: xcoms["return_value"] for task, xcoms in schedule("databases").items() if "return_value" in xcoms}
    assert results == {
        "select": [["2024-03-01", 5], ["2024-03-01", 7]],
        "largest": [[7]],
        "by_hook": [f"{kind}Hook", True, 2],
        "copied": [[12]],
    }
