import pendulum

from tradewind import dag, task


@dag(schedule="0 0 * * *", start_date=pendulum.datetime(2024, 1, 1, tz="Asia/Seoul"))
def native():
    @task
    def day(ds=None):
        return ds

    day()


native()
