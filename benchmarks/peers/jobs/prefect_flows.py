import sizes
from prefect import flow, serve, task
from stamps import Work

WORK = {job: Work(job) for job in ("once", "chain", "fan_out")}


@task
def step(job, name):
    WORK[job].step(name)


@flow(name="once")
def once():
    step("once", "t0")


@flow(name="chain")
def chain():
    step("chain", "gate")
    for number in range(sizes.chain):
        step("chain", f"t{number}")


@flow(name="fan_out")
def fan_out():
    step("fan_out", "gate")
    step.map("fan_out", [f"t{number}" for number in range(sizes.fan_out)]).result()


if __name__ == "__main__":
    serve(*(each.to_deployment("race") for each in (once, chain, fan_out)))
