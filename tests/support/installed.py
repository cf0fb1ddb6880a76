"""Uses an installed sitewalk, from outside the checkout. scripts/check-package runs it."""

import re
import runpy
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

import crawler
import sitewalk

extras = sys.argv[1]
package, command = Path(sitewalk.__file__).parent, Path(sys.executable).with_name("sitewalk")
server = runpy.run_path(str(Path(__file__).parents[2] / "examples/shop.py"))["start"]()
shop, store = f"http://localhost:{server.server_port}", f"{extras}.db"


def run(*args, code=0):
    done = subprocess.run([command, *args], capture_output=True, text=True)
    assert done.returncode == code, done.stderr
    return done.stdout + done.stderr


assert package.is_relative_to(sys.prefix)
assert (package / "py.typed").exists() and (package / "__init__.pyi").exists()
assert crawler.crawl(shop, handler=lambda ctx: ctx.push_data(1), store=":memory:").run().items == 1
assert len(run("-l", "-s", shop, "--store", store).split()) == 13
assert "Kettle" in run("search", store, "kettle")
run("scrape", shop, "-o", "products.csv")
assert "Kettle" in Path("products.csv").read_text(encoding="utf-8")
run("watch", shop, "--project", f"{extras}-project")
run("audit", store, "-o", "report.html")
assert "<svg" in Path("report.html").read_text(encoding="utf-8")

if extras == "core":
    assert "sitewalk[curl]" in run(shop, "--transport", "curl", "--store", ":memory:", code=2)
    assert "sitewalk[web]" in run("serve", store, code=2)
    assert "sitewalk[mcp]" in run("mcp", code=2)
else:
    assert len(run("-l", "-s", shop, "--transport", "curl", "--store", ":memory:").split()) == 13
    serve = [command, "serve", store, "--port", "0", "--no-token"]
    with subprocess.Popen(serve, stderr=subprocess.PIPE) as app:
        try:
            origin = re.findall(r"http://127[\d.:]+", app.stderr.readline().decode())[0]
            assert b"/p/1" in urlopen(origin + "/pages").read()
            assert b"--ink" in urlopen(origin + "/static/app.css").read()
        finally:
            app.terminate()
print(f"The package works, installed with {extras}.")
