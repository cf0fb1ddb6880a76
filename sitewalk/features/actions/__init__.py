"""Links that change something when they are requested, which a crawl with credentials skips."""
