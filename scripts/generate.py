"""Writes the files that follow from the option declarations and the table of public names.

Run `python scripts/generate.py` after changing either. A test fails while they are out of date.
"""

from __future__ import annotations

import sys
from dataclasses import fields
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from sitewalk import HOMES  # noqa: E402
from sitewalk.cli.flags import default_in_words  # noqa: E402
from sitewalk.config.options import DECLARED, GROUPS, PUBLIC, flag_of  # noqa: E402

_NOTICE = "Written by scripts/generate.py: do not edit."
_REFERENCE = f"""<!-- {_NOTICE} -->
# Options

Each option has four spellings, and the first of these that is given wins:

| Where | Spelling |
|---|---|
| Command line | `--max-depth 2`. A switch has a `--no-` form, such as `--no-sitemaps` |
| Variable | `SITEWALK_MAX_DEPTH=2`. Several values go on separate lines |
| `--config` file | `max_depth = 2`. Seeds go in `urls = [...]` ([examples](../examples/config)) |
| Python | `crawl(url, max_depth=2)`. The library reads no `SITEWALK_*` option variables |

`--plugin` is `plugins` in the other three. `-l` is short for `--scope domain`.
Times take units (`500ms`, `1m30s`; a bare number is seconds),
and so do sizes (`500KB`, `5MiB`). The value `none` lifts a limit that a resumed crawl had saved.
Options marked … may repeat. `--help` lists every flag of a command, `-h` the main ones, and
`--version` prints the version.
"""


def keywords() -> str:
    lines = [f"    {name}: {option.type.annotation} | None" for name, option in PUBLIC.items()]
    return f'''"""The types of the keywords of `crawl()`. {_NOTICE}"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping
from datetime import timedelta
from os import PathLike
from typing import Any, Literal, TypedDict

from sitewalk.consumer.context import Context
from sitewalk.extract.registry import Extractor
from sitewalk.fetch.protocol import Transport
from sitewalk.records import Failure, Link


class Keywords(TypedDict, total=False):
{chr(10).join(lines)}
'''


def stub() -> str:
    lines = [
        f"from sitewalk.{module} import {name} as {name}"
        for module, names in HOMES.items()
        for name in names
    ]
    return "\n".join(
        [f"# {_NOTICE}", *lines, "", "__version__: str", "HOMES: dict[str, tuple[str, ...]]", ""]
    )


def reference() -> str:
    parts = [_REFERENCE]
    for group in GROUPS.values():
        parts.append(f"## {group.__doc__}\n\n| Option | Default | Meaning |\n|---|---|---|")
        for each in fields(group):
            option = DECLARED[each.name]
            if option.internal:
                continue
            flags = ", ".join(filter(None, (option.short, flag_of(each.name))))
            spelt = f"{flags} {option.type.metavar}".strip() if option.flag else f"{each.name}="
            cells = (
                f"`{spelt}`" + " …" * option.type.repeats + " (Python only)" * (not option.flag),
                default_in_words(option) or "",
                option.help,
            )
            parts.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
        parts.append("")
    return "\n".join(parts)


def generated() -> dict[Path, str]:
    return {
        ROOT / "sitewalk/run/keywords.py": keywords(),
        ROOT / "sitewalk/__init__.pyi": stub(),
        ROOT / "docs/options.md": reference(),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
