"""Every feature, in the order in which its hooks are called."""

from __future__ import annotations

from sitewalk.features.accessibility.feature import Accessibility
from sitewalk.features.actions.feature import Actions
from sitewalk.features.cache.feature import Cache
from sitewalk.features.domain_limit import DomainLimit
from sitewalk.features.downloads.feature import Downloads
from sitewalk.features.downloads.large_files import LargeFiles
from sitewalk.features.item_hooks import ItemHooks
from sitewalk.features.javascript.feature import JavaScriptHints
from sitewalk.features.lastmod import TrustLastmod
from sitewalk.features.login.account import Account
from sitewalk.features.login.guest import Guest
from sitewalk.features.login.login import Login
from sitewalk.features.outages import Outages
from sitewalk.features.recipes.feature import Recipes
from sitewalk.features.recipes.focus import Focus
from sitewalk.features.request_headers import RequestHeaders
from sitewalk.features.robots_files import RobotsFiles
from sitewalk.features.scrapers import Scrapers
from sitewalk.features.since import Since
from sitewalk.features.sitemaps.feature import Sitemaps
from sitewalk.features.tokens import Tokens
from sitewalk.features.traps.feature import Traps
from sitewalk.features.walls.feature import Walls
from sitewalk.producer.core import Feature

FEATURES: tuple[type[Feature], ...] = (
    # First, so that nothing keeps a challenge page, or takes it for content or for a login form.
    Walls,
    # Before all that reads a queued task's URL, or keeps a response.
    Tokens,
    # These two go next: an outcome that they reject is no answer, and nothing may count it.
    # The cache also keeps a response as it came, before `Since` fills a 304 in.
    Cache,
    Since,
    TrustLastmod,
    # Before the login, since every answer of a host that may be down counts, a login's too.
    Outages,
    # One of these three is wanted. They come before all that reads a page, so that nothing takes
    # a login form for content, and before the limits, so that nothing is skipped during a login.
    Guest,
    Account,
    Login,
    # After those, so that a link that logs out has that as its reason.
    Actions,
    JavaScriptHints,
    # After the cache, so that a cached file is written to disk like any other.
    Downloads,
    LargeFiles,
    RequestHeaders,
    RobotsFiles,
    Accessibility,
    # Before traps, which must know that a seed has turned out to be a sitemap.
    Sitemaps,
    DomainLimit,
    Traps,
    Focus,
    # Last, so that a plug-in sees the items as they would be stored.
    ItemHooks,
    # They only count, and any other feature's gap is a likelier cause than their own.
    Scrapers,
    Recipes,
)
