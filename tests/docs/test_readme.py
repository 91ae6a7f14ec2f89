import re
import shlex
from pathlib import Path

README = (Path(__file__).parents[2] / "README.md").read_text()


def test_its_dag_gives_the_output_that_it_shows(home):
    home.write("close.py", re.search(r"```python\n(.*?)```", README, re.DOTALL)[1])
    examples = re.search(r"```console\n(.*?)```", README, re.DOTALL)[1].split("$ tradewind ")[1:]
    assert examples
    for command, *shown in map(str.splitlines, examples):
        done = home.run(*shlex.split(command))
        assert set(shown) - set((done.stdout + done.stderr).splitlines()) == set()
