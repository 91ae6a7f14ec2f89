import pendulum

from tradewind import DAG, dag, task
from tradewind.schedules import business_days, cron, every, month_end


@dag(schedule="0 0 * * *", start_date=pendulum.datetime(2024, 1, 1, tz="Asia/Seoul"))
def native():
    @task
    def day(ds=None):
        return ds

    day()


native()

payday = DAG("payday", schedule=cron("0 9 25 * *", tz="Asia/Seoul").rolled("previous", holidays="KR"))
close = DAG("close", schedule=month_end(at="00:00", tz="Asia/Seoul"))
late = DAG("late", schedule=cron("0 9 31 * *", tz="UTC"))  # expect: skips-short-months
night = DAG("night", schedule=every(days=1, at="02:30", tz="America/New_York"))  # expect: clock-change
never = DAG("never", schedule="0 0 30 2 *")  # expect: never-fires
ancient = DAG(  # expect: holidays-unknown
    "ancient",
    schedule=business_days(at="09:00", tz="Asia/Tokyo", holidays="JP"),
    start_date=pendulum.datetime(1900, 1, 1),
    catchup=True,
)
