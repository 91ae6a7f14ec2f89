def answer(response, status=200):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def trigger(client, dag_id, day, **fields):
    """The run is named dayN. Gives its path below the version."""
    body = {"dag_run_id": f"day{day}", "logical_date": f"2024-02-{day:02}T00:00:00Z", **fields}
    answer(client.post(f"/api/v2/dags/{dag_id}/dagRuns", json=body))
    return f"/dags/{dag_id}/dagRuns/day{day}"


def column(response, name, field):
    return [row[field] for row in answer(response)[name]]
