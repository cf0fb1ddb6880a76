"""A run is a job that belongs to a project."""

from __future__ import annotations

from pathlib import Path

from sitewalk.projects.history import Summary
from sitewalk.projects.jobs import Job
from sitewalk.projects.state_files import read_state


class Run(Job):
    """One crawl of a project's site, in the folder `runs/NUMBER`."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.number = int(self.id)
        self.project_folder = folder.parent.parent
        self.recipe_path = self.project_folder / "recipe.toml"
        self.summary_path = folder / "summary.json"
        self.memory_path = folder / "memory.json"

    def summary(self) -> Summary | None:
        """Return its figures and its alert, once it has been judged."""
        return read_state(self.summary_path, Summary)
