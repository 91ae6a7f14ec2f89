"""What the pages tell someone whose run has stopped."""

import re

from tests.support.home import wait_until

DAGS = """
    from tradewind import DAG, BashOperator
    with DAG("orders", is_paused_upon_creation=False):
        load = BashOperator(task_id="load", bash_command="false", pool="gpu")
        load >> BashOperator(task_id="send", bash_command="true")
"""


def test_a_missing_pool_is_offered_and_a_blocked_task_has_no_start(web):
    home, admin = web.home, web.client()
    home.write("orders.py", DAGS)
    home.run("dags", "trigger", "orders", "-r", "one")
    home.start_scheduler()
    link = wait_until(lambda: re.search(r'href="([^"]+)">Add it', admin.get("/pools").text))[1]
    assert "does not exist" not in web.client("viewer").get("/pools").text
    assert 'value="gpu"' in admin.get(link).text
    admin.post("/pools/new", data={"name": "gpu", "slots": 1})
    assert "does not exist" not in admin.get("/pools").text
    home.finished_runs("orders")
    rows = dict(re.findall(r'<tr id="task-(\w+)">(.*?)</tr>', admin.get("/dags/orders/runs/one").text, re.DOTALL))
    assert ("<time" in rows["load"], "<time" in rows["send"]) == (True, False)
