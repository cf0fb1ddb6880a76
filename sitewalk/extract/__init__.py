"""Reading a fetched page. An extractor is a function from a `Document` to anything JSON holds."""
