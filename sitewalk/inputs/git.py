"""What git says about a folder. Without git, or outside a work tree, it says nothing."""

from __future__ import annotations

import os
import subprocess


def work_tree(folder: str) -> str | None:
    top = _git(folder, "rev-parse", "--show-toplevel")
    return os.path.realpath(top.removesuffix("\n")) if top else None


def files_not_ignored(folder: str) -> list[str] | None:
    listed = _git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return None if listed is None else listed.split("\0")


def ignored_paths(folder: str) -> list[str]:
    """List the files that git ignores. A folder stands for all that is in it."""
    words = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    listed = _git(folder, *words) or ""
    return [path.removesuffix("/") for path in listed.split("\0") if path]


def would_ignore(folder: str, paths: list[str]) -> bool:
    """Say whether git would ignore any of some paths, which need not exist."""
    return bool(_git(folder, "check-ignore", "--", *(f"./{path}" for path in paths)))


def _git(folder: str, *words: str) -> str | None:
    command = ["git", "-c", "core.fsmonitor=false", "-C", folder, *words]
    # In a hook these name the repository, and git would take `folder` for its top.
    variables = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_INDEX_FILE")}
    try:
        done = subprocess.run(command, capture_output=True, check=True, env=variables)
    except (OSError, ValueError, subprocess.CalledProcessError):
        return None
    return os.fsdecode(done.stdout)
