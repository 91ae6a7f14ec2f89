import sizes
from dagster import Definitions, In, Nothing, OpExecutionContext, job, multiprocess_executor, op
from stamps import Work

WORK = {name: Work(name) for name in ("once", "chain", "fan_out")}
# The default executor, but forking its steps from a warm process and not starting an interpreter for each.
FORKING = multiprocess_executor.configured({"start_method": {"forkserver": {"preload_modules": ["dagster"]}}})


@op(ins={"after": In(Nothing)})
def step(context: OpExecutionContext) -> None:
    WORK[context.job_name].step(context.op.name)


@job(executor_def=FORKING)
def once():
    step.alias("t0")()


@job(executor_def=FORKING)
def chain():
    last = step.alias("gate")()
    for number in range(sizes.chain):
        last = step.alias(f"t{number}")(last)


@job(executor_def=FORKING)
def fan_out():
    gate = step.alias("gate")()
    for number in range(sizes.fan_out):
        step.alias(f"t{number}")(gate)


definitions = Definitions(jobs=[once, chain, fan_out])
