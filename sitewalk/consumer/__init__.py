"""A consumer: it fetches and parses pages. Start reading at `loop.py`."""
