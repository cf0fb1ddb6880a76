"""Noticing the pages that need a browser."""
