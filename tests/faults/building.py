from tests.support.home import wait_until


def wait_for_line(process, text):
    """Gives the first line of its output that has the text."""

    def line():
        assert process.poll() is None, process.output.read_text()
        return next((each for each in process.output.read_text().splitlines() if text in each), None)

    return wait_until(line, f"a line with {text!r} in {process.output}")


def assert_calm(*processes):
    """Each is still up, has shown no traceback, and has told of no trouble twice."""
    for process in processes:
        output = process.output.read_text()
        assert process.poll() is None and "Traceback" not in output, output
        errors = [line.partition("ERROR")[2] for line in output.splitlines() if "will keep trying" in line]
        assert len(errors) == len(set(errors)), output


def tries(home, dag_id, run_id=None):
    return {name: (each.state, each.try_number) for name, each in home.instances(dag_id, run_id).items()}
