"""What one complete run passes on to the next, so that each fault is told once."""

from __future__ import annotations

from msgspec import Struct

from sitewalk.projects.runs import Run
from sitewalk.projects.state_files import read_state

CHANGE = "change:"
_MAX_OLDER_BASES = 3
"""Each costs a diff in every run, and a page may fail for ever."""


class Memory(Struct):
    """A fault's key is `CHECK URL`, `change:CAUSE URL` or `host URL`."""

    known: dict[str, int] = {}
    """By fault, the runs in a row that found it gone."""
    returned: dict[str, int] = {}
    """The known faults that have just come back, each with the last run that was without it."""
    held: dict[str, int] = {}
    """By a page's URL or a row's name, the last run that read it."""
    checks: list[str] = []
    """Those whose every finding is among the `known`."""

    @classmethod
    def of(cls, run: Run) -> Memory:
        return read_state(run.memory_path, cls) or cls()

    def awaited(self) -> set[tuple[str, int]]:
        """Return each page or row that is yet to be compared with an older run, and that run."""
        changes = {
            (key.partition(" ")[2], number)
            for key, number in self.returned.items()
            if key.startswith(CHANGE)
        }
        return changes | self.held.items()

    def older_bases(self) -> list[int]:
        return sorted({number for _, number in self.awaited()})[-_MAX_OLDER_BASES:]
