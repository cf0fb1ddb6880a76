"""The forms in which a crawl is written out, and read in from other tools."""
