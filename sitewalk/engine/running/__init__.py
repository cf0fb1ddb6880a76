"""One run of a crawl: opening its store, wiring its parts, resuming it and writing its output."""
