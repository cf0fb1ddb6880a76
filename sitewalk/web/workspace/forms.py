"""Reading a form that was posted, and answering it."""

from __future__ import annotations

from collections.abc import Callable

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from sitewalk.errors import UsageError
from sitewalk.projects.runner import Runner

MAX_BYTES = 20 * 10**6

View = Callable[[Request], Response]


def posted(path: str, view: View) -> Route:
    """Return a route whose view may ask for `form_of(request)`."""

    async def endpoint(request: Request) -> Response:
        if "transfer-encoding" in request.headers:
            raise HTTPException(411, "a form must state its length")
        if int(request.headers.get("content-length", 0)) > MAX_BYTES:
            raise HTTPException(413, f"a form and its file may hold {MAX_BYTES // 10**6} MB")
        async with request.form(max_files=1, max_fields=200) as form:
            request.state.form = form
            return await run_in_threadpool(view, request)

    return Route(path, endpoint, methods=["POST"])


def form_of(request: Request) -> dict[str, str]:
    """Return the fields that hold text. A request that posted nothing has none."""
    form: FormData = getattr(request.state, "form", FormData())
    return {name: value.strip() for name, value in form.items() if isinstance(value, str)}


def upload_of(request: Request) -> UploadFile | None:
    files = (each for each in request.state.form.values() if isinstance(each, UploadFile))
    return next((each for each in files if each.filename), None)


def runner_of(request: Request) -> Runner:
    runner: Runner = request.app.state.runner
    return runner


def see(address: str) -> Response:
    """Send the browser on, so that a reload does not post the form again."""
    return RedirectResponse(address, 303)


def typed_url(request: Request, typed: str) -> str:
    """Return a web address that may be crawled. Unlike a seed, it is never a path."""
    if not typed:
        raise UsageError("type a site’s address, such as example.com")
    return runner_of(request).check_url(typed)


def example_in(form: dict[str, str]) -> dict[str, str]:
    """Return the pairs `column1` and `value1`, `column2` and `value2`, and so on."""
    example: dict[str, str] = {}
    for key in [key for key in form if key.startswith("column")]:
        name = form[key]
        value = form.get(key.replace("column", "value"), "")
        if not name and not value:
            continue
        if not name or not value:
            raise UsageError(f"“{name or value}” needs both a column’s name and a value")
        if name in example:
            raise UsageError(f"the column “{name}” is given twice: give the values of one record")
        example[name] = value
    return example


def example_fields(example: dict[str, str]) -> dict[str, str]:
    """Return the fields from which `example_in` would read an example."""
    fields = {}
    for number, (name, value) in enumerate(example.items(), 1):
        fields[f"column{number}"] = name
        fields[f"value{number}"] = value
    return fields
