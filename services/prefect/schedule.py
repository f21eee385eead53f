"""When to retrain: reading a cron line or an interval, and finding the next run."""

import asyncio
import re
from datetime import datetime, timedelta
from typing import Any, Self
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from ...errors import InputError

MIN_INTERVAL_SECONDS = 1
MAX_INTERVAL_SECONDS = 366 * 86_400
MAX_CRON_FIELDS = 5
_UNIT_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}
_CRON_REMEDY = 'Give five fields (minute, hour, day, month, weekday), such as "0 3 * * *".'


class Schedule(BaseModel, frozen=True):
    """When to retrain: by a cron line or at an interval."""

    cron: str | None
    interval: str | None
    timezone: str

    @classmethod
    def checked(cls, cron: str | None, interval: str | None, timezone: str) -> Self:
        """The schedule, or an InputError that names what is wrong with it."""
        if (cron is None) == (interval is None):
            raise InputError('Give either --cron, such as "0 3 * * *", or --interval, such as 6h.')
        try:
            ZoneInfo(timezone)
        except (KeyError, ValueError, OSError):
            raise InputError(f"Unknown time zone {timezone!r}. Give a name such as Europe/Paris.") from None
        schedule = cls(cron=cron, interval=interval, timezone=timezone)
        schedule.to_prefect()
        if cron is not None:
            _next_cron_run(cron, timezone)
        return schedule

    def to_prefect(self) -> Any:
        from prefect.client.schemas.schedules import CronSchedule, IntervalSchedule

        if self.cron is None:
            interval = timedelta(seconds=_parse_seconds(self.interval or ""))
            return IntervalSchedule(interval=interval, timezone=self.timezone)
        if len(self.cron.split()) > MAX_CRON_FIELDS:
            raise InputError(
                f"The cron line {self.cron!r} has too many fields, and Prefect would read the sixth as "
                f"seconds. {_CRON_REMEDY}"
            )
        try:
            return CronSchedule(cron=self.cron, timezone=self.timezone)
        except ValueError:
            raise InputError(f"Cannot read the cron line {self.cron!r}. {_CRON_REMEDY}") from None

    def describe(self) -> str:
        """When it fires, and when it does so next."""
        if self.cron is None:
            return f"every {self.interval}. The next run is in {self.interval}"
        next_run = _next_cron_run(self.cron, self.timezone)
        return f"at {self.cron!r} ({self.timezone}). The next run is on {next_run:%A %Y-%m-%d at %H:%M %Z}"


def _next_cron_run(cron: str, timezone: str) -> datetime:
    """The next time that Prefect's server would schedule, or an InputError if there is none."""
    from prefect.server.schemas.schedules import CronSchedule

    try:
        return asyncio.run(CronSchedule(cron=cron, timezone=timezone).get_dates(n=1))[0]
    except ValueError:
        raise InputError(
            f"The cron line {cron!r} never fires, since Prefect finds no date for it. "
            "Check the day and the month."
        ) from None


def _parse_seconds(interval: str) -> float:
    """
    >>> _parse_seconds("90"), _parse_seconds("1.5h")
    (90.0, 5400.0)
    """
    match = re.fullmatch(r"(\d{1,8}(?:\.\d+)?) ?([smhd]?)", interval.strip().lower())
    seconds = float(match[1]) * _UNIT_SECONDS[match[2]] if match else 0
    if not MIN_INTERVAL_SECONDS <= seconds <= MAX_INTERVAL_SECONDS:
        raise InputError(f"Cannot use the interval {interval!r}. Give 1s to 366d, such as 30m, 6h or 1d.")
    return seconds
