"""The table of tools, in the order in which a client lists them."""

from __future__ import annotations

from sitewalk.mcp.analyzing import AnalyzeHeadings, AnalyzeImages, AnalyzeMeta, AnalyzeSchema
from sitewalk.mcp.api import FetchApi
from sitewalk.mcp.comparing import CompareManifests, FindOrphans
from sitewalk.mcp.crawling import Crawl, ParseSitemap
from sitewalk.mcp.extracting import BatchExtract, ExtractLinks, ExtractPage, ExtractSeo
from sitewalk.mcp.fetching import FetchPage, ReadPage
from sitewalk.mcp.linking import AnalyzeLinks, CheckLinks
from sitewalk.mcp.searching import SearchManifest, SearchPages
from sitewalk.mcp.summarizing import SummarizeManifest
from sitewalk.mcp.tool import Tool

_ALL: tuple[type[Tool], ...] = (
    *(Crawl, FetchPage, ReadPage, FetchApi, ParseSitemap, CheckLinks),
    *(SummarizeManifest, SearchManifest, SearchPages),
    *(AnalyzeLinks, AnalyzeMeta, AnalyzeHeadings, AnalyzeImages, AnalyzeSchema),
    *(CompareManifests, FindOrphans),
    *(ExtractPage, ExtractSeo, ExtractLinks, BatchExtract),
)
TOOLS = {tool.name(): tool for tool in _ALL}
