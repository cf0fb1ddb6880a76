"""The addresses of `serve DIR`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from starlette.routing import BaseRoute, Route

from sitewalk.web.workspace import alerts, projects, runs, settings, tools
from sitewalk.web.workspace.forms import posted

_PROJECT = "/projects/{project}"
_RUN = _PROJECT + "/runs/{run}"


def routes(crawl_views: Sequence[Route]) -> list[BaseRoute]:
    return [*_of_projects(), *_of_runs(crawl_views), *_of_tools()]


def _of_projects() -> list[Route]:
    return [
        Route("/", projects.home),
        posted("/", projects.create),
        Route(_PROJECT, projects.page),
        Route(_PROJECT + "/compare", projects.compare),
        Route(_PROJECT + "/history.json", projects.history),
        Route(_PROJECT + "/metrics", projects.metrics),
        posted(_PROJECT + "/runs", projects.start),
        posted(_RUN + "/stop", projects.stop),
        posted(_RUN + "/resume", projects.resume),
        Route(_PROJECT + "/settings", settings.page),
        posted(_PROJECT + "/settings", settings.save),
        posted(_PROJECT + "/delete", settings.delete),
        Route(_PROJECT + "/alerts", alerts.page),
        posted(_PROJECT + "/alerts", alerts.add),
        posted(_PROJECT + "/alerts/remove", alerts.remove),
        posted(_PROJECT + "/alerts/test", alerts.send_test),
    ]


def _of_runs(crawl_views: Sequence[Route]) -> Iterator[Route]:
    for prefix in (_RUN, _RUN + "/since/{since}"):
        for route in crawl_views:
            yield Route(prefix + route.path, runs.in_run(route.endpoint))
        yield posted(prefix + "/audit.html", runs.in_run(runs.client_report))
        yield posted(prefix + "/dismiss", runs.in_run(runs.dismiss))
        yield posted(prefix + "/restore", runs.in_run(runs.restore))
        yield posted(prefix + "/leave-out", runs.in_run(runs.leave_out))


def _of_tools() -> Iterator[Route]:
    for tool in (tools.TABLES, tools.MIRRORS, tools.REDIRECTS):
        yield Route(tool, tools.listing)
        yield posted(tool, tools.submit)
        yield posted(tool + "/{job}/stop", tools.stop)
        yield posted(tool + "/{job}/resume", tools.resume)
        yield posted(tool + "/{job}/delete", tools.delete)
    yield Route("/tables/{job}", tools.table)
    yield Route("/tables/{job}/rows.{format}", tools.table_file)
    yield posted("/tables/{job}/watch", tools.watch_table)
    yield Route("/mirrors/{job}", tools.mirror)
    yield Route("/mirrors/{job}/mirror.zip", tools.mirror_file)
    yield Route("/redirects/{job}", tools.redirects)
    yield Route("/redirects/{job}/redirects.csv", tools.redirects_file)
