"""Crawling as someone who has logged in, and noticing when that is needed."""
