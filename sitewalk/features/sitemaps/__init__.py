"""`--sitemaps`, and seeds that are sitemaps."""
