from tests.processes.building import write_dag


def test_twenty_commands_at_once_on_an_empty_home(home):
    write_dag(home, "work", "task(lambda: None, task_id='one')()", arguments="schedule=None")
    kinds = (
        lambda n: ("variables", "set", f"key{n}", f"value{n}"),
        lambda n: ("connections", "add", f"conn{n}", "--conn-uri", f"http://user:secret{n}@host"),
        lambda n: ("pools", "set", f"pool{n}", n + 1, ""),
        lambda n: ("dags", "trigger", "work", "-r", f"run{n}", "-e", f"2024-01-0{n + 1}"),
    )
    commands = [home.start(*kind(number)) for number in range(5) for kind in kinds]

    assert [(each.wait(), each.output.read_text()) for each in commands if each.wait()] == []
    assert [run.run_id for run in home.runs("work")] == [f"run{n}" for n in range(5)]
    # All were encrypted with the one key that is left.
    home.run("variables", "export", "variables.json")
    assert (home.out / "variables.json").read_text().count("value") == 5
    assert [row["password"] for row in home.rows("connections", "list", "--show-values")] == [
        f"secret{n}" for n in range(5)
    ]
    assert len(home.rows("pools", "list")) == 6
