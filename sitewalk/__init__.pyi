# Written by scripts/generate.py: do not edit.
from sitewalk.run.crawl import crawl as crawl
from sitewalk.run.crawl import Crawl as Crawl
from sitewalk.run.api_walk import walk_api as walk_api
from sitewalk.run.one_page import run_handler as run_handler
from sitewalk.run.one_page import HandlerResult as HandlerResult
from sitewalk.run.one_page import fetch_page as fetch_page
from sitewalk.captures import SavedFile as SavedFile
from sitewalk.consumer.context import Context as Context
from sitewalk.consumer.router import Router as Router
from sitewalk.errors import SitewalkError as SitewalkError
from sitewalk.errors import UsageError as UsageError
from sitewalk.errors import StoreError as StoreError
from sitewalk.errors import CrawlError as CrawlError
from sitewalk.errors import FetchError as FetchError
from sitewalk.extract.document import Document as Document
from sitewalk.extract.document import extract_links as extract_links
from sitewalk.fetch.protocol import Transport as Transport
from sitewalk.fetch.protocol import FetchRequest as FetchRequest
from sitewalk.fetch.protocol import FetchResponse as FetchResponse
from sitewalk.headers import Headers as Headers
from sitewalk.records import Page as Page
from sitewalk.records import PageError as PageError
from sitewalk.records import Link as Link
from sitewalk.records import Request as Request
from sitewalk.records import Failure as Failure
from sitewalk.records import Stats as Stats
from sitewalk.records import Load as Load
from sitewalk.reports.links import check as check
from sitewalk.reports.audit import audit as audit
from sitewalk.reports.search import search as search
from sitewalk.reports.diff import diff as diff
from sitewalk.reports.redirects import redirects as redirects
from sitewalk.reports.explain import explain as explain
from sitewalk.reports.export import export as export
from sitewalk.importers import import_crawl as import_crawl
from sitewalk.standards.domains import registered_domain as registered_domain
from sitewalk.standards.robots import Robots as Robots
from sitewalk.standards.sitemaps import parse_sitemap as parse_sitemap
from sitewalk.standards.sitemaps import Sitemap as Sitemap
from sitewalk.standards.sitemaps import SitemapEntry as SitemapEntry
from sitewalk.standards.urls import resolve_url as resolve_url
from sitewalk.standards.urls import normalize_url as normalize_url
from sitewalk.store import open_store as open_store
from sitewalk.store import Store as Store

__version__: str
HOMES: dict[str, tuple[str, ...]]
