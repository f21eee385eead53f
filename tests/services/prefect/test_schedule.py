import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from lafs import InputError
from lafs.services.prefect.schedule import Schedule


@pytest.mark.parametrize(
    ("cron", "interval", "timezone", "message"),
    [
        (None, None, "UTC", "either --cron"),
        ("0 3 * * *", "1h", "UTC", "either --cron"),
        ("nightly", None, "UTC", "Cannot read the cron line"),
        ("0 3 * *", None, "UTC", "Cannot read the cron line"),
        ("0 0 3 * * *", None, "UTC", "too many fields"),
        ("0 0 3 * * * 2030", None, "UTC", "too many fields"),
        ("0 3 31 2 *", None, "UTC", "never fires"),
        ("0 3 31 apr,jun *", None, "Europe/Paris", "never fires"),
        (None, "0s", "UTC", "interval"),
        ("0 3 * * *", None, "Mars/Olympus", "time zone"),
    ],
)
def test_a_bad_schedule_is_refused(cron, interval, timezone, message):
    with pytest.raises(InputError, match=message):
        Schedule.checked(cron, interval, timezone)


@pytest.mark.parametrize(
    ("cron", "next_run"),
    [("0 3 29 2 *", "-02-29 at 03:00"), ("@daily", "at 00:00"), (" 30  4 * * sun ", "on Sunday")],
)
def test_rare_and_unusual_lines_are_accepted(cron, next_run):
    assert next_run in Schedule.checked(cron, None, "UTC").describe()


def test_the_next_run_is_given_in_the_schedules_time_zone():
    before = datetime.now(UTC)
    day = re.search(r"(\S+) at 03:00 JST", Schedule.checked("0 3 * * *", None, "Asia/Tokyo").describe())[1]
    next_run = datetime.fromisoformat(day).replace(hour=3, tzinfo=ZoneInfo("Asia/Tokyo"))
    assert before <= next_run <= datetime.now(UTC) + timedelta(days=1)
