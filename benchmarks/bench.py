"""Running contenders side by side, and checking that they all did the same work."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.measure import Cost, measure
from benchmarks.server import Server
from sitewalk import open_store


@dataclass
class Bench:
    runs: int
    peer_runs: int
    peers: Sequence[str]
    scale: float

    def scaled(self, size: int) -> int:
        return max(1, round(size * self.scale))

    def compare(
        self,
        server: Server,
        commands: dict[str, list[str]],
        pages: int | None = None,
        watch_memory: bool = False,
    ) -> dict[str, Cost]:
        """The median cost of each. They take turns, so that a noisy minute is shared."""
        costs: dict[str, list[Cost]] = {name: [] for name in commands}
        first_work = None
        for turn in range(max(self.runs, self.peer_runs)):
            for name, command in commands.items():
                if turn >= (self.peer_runs if name in self.peers else self.runs):
                    continue
                server.reset()
                with scratch() as folder:
                    costs[name].append(cost := measure(command, folder, watch_memory))
                    work = set(server.served), _items_digest(folder)
                count, first_work = len(server.served), first_work or work
                progress(name, count, cost)
                if work != first_work or count != (pages or count):
                    sys.exit(f"{name} did not fetch the same pages, or scrape the same items")
                if repeats := server.served.total() - count:
                    sys.exit(f"{name} fetched {repeats} pages twice")
        return {name: _median(each) for name, each in costs.items()}


@contextmanager
def scratch() -> Iterator[Path]:
    with TemporaryDirectory(prefix="sitewalk-benchmark-") as name:
        yield Path(name)


def progress(name: str, pages: int, cost: Cost) -> None:
    print(f"  {name}: {pages:,} pages, {cost.wall:.2f} s, {cost.cpu:.2f} s of CPU", file=sys.stderr)


def _items_digest(folder: Path) -> bytes | None:
    """None unless the shop's products were scraped."""
    items = []
    if (folder / "shop.db").exists():
        with open_store(str(folder / "shop.db")) as store:
            items = list(store.items())
    elif (folder / "items.json").exists():
        items = json.loads((folder / "items.json").read_bytes())
    lines = sorted(json.dumps(item, sort_keys=True) for item in items if "products" in item)
    return sha256("".join(lines).encode()).digest() if lines else None


def _median(costs: list[Cost]) -> Cost:
    return Cost(**{name: median(vars(cost)[name] for cost in costs) for name in vars(costs[0])})
