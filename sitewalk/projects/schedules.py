"""When a project's next run is due. Runs that were missed are due once, at once."""

from __future__ import annotations

from contextlib import suppress
from datetime import datetime, timedelta

from cronsim import CronSim, CronSimError

from sitewalk.config.values import POSITIVE_DURATION
from sitewalk.errors import UsageError
from sitewalk.safetext import printable


def next_after(every: str, last: datetime) -> datetime:
    """Return the time that follows a run. A cron expression is in the machine's time zone."""
    with suppress(ValueError):
        if every.strip()[-1:].isalpha():  # a bare 5 could mean anything
            return last + timedelta(seconds=POSITIVE_DURATION.parse(every))
    with suppress(CronSimError, StopIteration):
        for moment in CronSim(every, last.astimezone().replace(tzinfo=None)):
            if moment.astimezone() > last:  # an hour comes twice when the clocks go back
                return moment.astimezone()
    raise UsageError(
        "a schedule is a time such as 6h or 1d, or a cron expression such as '0 7 * * mon', "
        f"not {printable(every)[:80]!r}"
    )
