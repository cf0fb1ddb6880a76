"""Trap detection: it ends the crawl of a site that makes up URLs for ever."""
