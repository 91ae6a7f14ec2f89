import time


def until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)
    return result


def status_of(refusal, call, *arguments):
    try:
        call(*arguments)
    except refusal as error:
        return error.status
    raise AssertionError("it was not refused")
