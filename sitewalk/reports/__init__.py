"""Questions that a crawl can answer. Each reads a store, and some run a crawl to fill one."""
