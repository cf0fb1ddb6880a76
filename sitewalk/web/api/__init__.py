"""Firecrawl's v2 API, over warm workers and the job runner."""
