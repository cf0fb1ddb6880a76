"""Build the sample docs with their real generators, which must be on PATH, and check the builds."""

import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import urljoin

from turbohtml import parse

from sitewalk import check
from tests.support.docs_sources import SITES, write_site

BUILDS = {
    "vitepress": ("vitepress build docs", "docs/.vitepress/dist", "/project/"),
    "docusaurus": ("docusaurus build --no-minify", "build", "/project/"),
    "mdbook": ("mdbook build", "book", "/"),
    "mkdocs": ("mkdocs build -q", "site", "/project/"),
    "hugo": ("hugo --quiet", "public", "/project/"),
    "multilingual-hugo": ("hugo --quiet", "public", "/"),
}


def disagreements(name, top):
    command, output, base = BUILDS[name]
    write_site(SITES[name], top)
    (top / "package.json").write_text("{}")
    subprocess.run(command.split(), cwd=top, check=True)
    (top / output / "print.html").write_text("")  # mdBook's copy of all its pages
    report = check(top / output, base=f"https://docs.test{base}", offline=True, workers=1)
    broken = [(x.url, source) for x in report.targets for source in x.sources]
    for url, source in broken:
        if source.text in ("ok", "later"):
            yield f"{source.file}: {url} is broken"
    for page in (top / output).rglob("*.html"):
        url = f"https://docs.test{base}{page.relative_to(top / output)}"
        links = parse(page.read_text()).select("a")
        dead = {urljoin(url, x.attr("href")) for x in links if x.text == "dead"}
        found = {url for url, x in broken if x.text == "dead" and Path(x.file).resolve() == page}
        if len(found) != len(dead):
            yield f"{page}: of {sorted(dead)}, only {found} are broken"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=".") as folder:  # Node looks upwards for its packages
        wrong = list(disagreements(sys.argv[1], Path(folder).resolve()))
    print("\n".join(wrong) or "The build agrees.")
    sys.exit(bool(wrong))
