"""The tools, and the worker process in which they run."""

from __future__ import annotations

import traceback

import msgspec

from sitewalk import privacy
from sitewalk.errors import SitewalkError
from sitewalk.formats.manifest import Json
from sitewalk.mcp import (
    analyzing,
    api,
    auditing,
    comparing,
    crawling,
    extracting,
    fetching,
    linking,
    scraping,
    searching,
)
from sitewalk.mcp.budget import fitted
from sitewalk.mcp.call import Call, Policy
from sitewalk.mcp.tool import Tool
from sitewalk.mcp.wording import reworded
from sitewalk.run.worker import Line
from sitewalk.safetext import printable, redact

_ALL: tuple[type[Tool], ...] = (
    crawling.CrawlSite,
    fetching.FetchPage,
    fetching.ReadPage,
    scraping.Scrape,
    api.FetchApi,
    crawling.ParseSitemap,
    linking.CheckLinks,
    auditing.Audit,
    comparing.Diff,
    searching.SummarizeManifest,
    searching.SearchManifest,
    searching.SearchPages,
    analyzing.AnalyzeLinks,
    analyzing.AnalyzeMeta,
    analyzing.AnalyzeHeadings,
    analyzing.AnalyzeImages,
    analyzing.AnalyzeSchema,
    comparing.CompareManifests,
    comparing.FindOrphans,
    extracting.ExtractPage,
    extracting.ExtractSeo,
    extracting.ExtractLinks,
    extracting.BatchExtract,
)
TOOLS = {tool.name(): tool for tool in _ALL}


class ToolCall(msgspec.Struct):
    policy: Policy
    tool: str
    arguments: Json


def main() -> None:
    line = Line()
    line.serve(ToolCall, lambda job: _answer(job, Call(job.policy, line.report, line.ended)))


@privacy.tracking()
def _answer(job: ToolCall, call: Call) -> Json:
    try:
        tool = TOOLS[job.tool].parse(job.arguments)
        return {"result": fitted(tool.run(call), tool.budget)}
    except (SitewalkError, OSError) as error:
        message = call.folder.hide(reworded(str(error)))
        return {"error": printable(redact(message))[:2000]}
    except Exception as error:
        traceback.print_exc()
        return {"error": f"{job.tool} failed with {type(error).__name__}: see the server's log"}
