"""One run of a crawl: `crawl()`, its spec, wiring its parts, resuming it and writing its output."""
