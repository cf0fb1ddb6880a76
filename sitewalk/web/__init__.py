"""`serve`: a read-only web app over a store, rendered on the server."""
